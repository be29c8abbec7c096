"""Finding a file's format from its content and its name."""

import json
import re

from dask_sk.errors import InputError
from dask_sk.readers.delimited import is_table
from dask_sk.readers.plain import FASTTEXT_PREFIX
from dask_sk.readers.records import Request
from dask_sk.readers.sources import Source, content_suffix, open_bytes, read_head
from dask_sk.registry import READERS

SUFFIX_FORMATS = {suffix: name for name, each in READERS.items() for suffix in each.suffixes}
_SIGNATURES = {each.signature: name for name, each in READERS.items() if each.signature}
_UNREAD_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office file. Save it as .xlsx or CSV",
    b"%PDF-": "a PDF file. Save its text as a plain file",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first",
    b"ARROW1": "an Arrow file. Save it as Parquet",
    b"SQLite format": "a database. Export its table as CSV",
}
_TAR_SIGNATURE = slice(257, 263)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*"\s*:')
_REVIEW_START = re.compile(r"\s*(<data>\s*)?<review>")


def find_format(source: Source, request: Request) -> str:
    if request.options.input_format is not None:
        return request.options.input_format
    named = SUFFIX_FORMATS.get(content_suffix(source))
    binary = _binary_format(source)
    if binary or named not in (None, "json", "jsonl"):
        return binary or str(named)
    head = read_head(source, request.options.encoding)
    if named or _JSON_START.match(head):
        return _json_format(head, named or "json")
    return _text_format(head, request)


def _binary_format(source: Source) -> str | None:
    with open_bytes(source) as stream:
        start = stream.read(_TAR_SIGNATURE.stop)
    if start[_TAR_SIGNATURE] in (b"ustar\0", b"ustar "):
        raise InputError(f"{source.name} is a tar archive. Unpack it and give the folder.")
    for signature, what in _UNREAD_SIGNATURES.items():
        if start.startswith(signature) and signature not in _SIGNATURES:
            raise InputError(f"{source.name} is {what}.")
    return next((name for sign, name in _SIGNATURES.items() if start.startswith(sign)), None)


def _json_format(head: str, named: str) -> str:
    """Both kinds of JSON are saved under both suffixes."""
    first, _, rest = head.strip().partition("\n")
    if first.startswith("[") or first.strip() == "{":
        return "json"
    try:
        value = json.loads(first)
    except (ValueError, RecursionError):
        return named
    wraps_rows = isinstance(value, dict) and any(isinstance(v, list | dict) for v in value.values())
    return named if wraps_rows and not rest else "jsonl"


def _text_format(head: str, request: Request) -> str:
    if _REVIEW_START.match(head):
        return "review"
    if re.search(rf"^\s*{FASTTEXT_PREFIX}|\s{FASTTEXT_PREFIX}\S+\s*$", head[:4096], re.MULTILINE):
        return "fasttext"
    return "csv" if is_table(head, request) else "lines"
