"""Finding a file's format from its content and its name."""

import json
import re
from collections.abc import Iterable

from dask_sk.errors import InputError
from dask_sk.inference.fasttext import FASTTEXT_PREFIX
from dask_sk.options.registry import READERS
from dask_sk.readers.cells import paired_label
from dask_sk.readers.columns import names_text
from dask_sk.readers.delimited import find_dialect
from dask_sk.readers.fasta import is_fasta, refuse_fastq
from dask_sk.readers.header import HEAD_ROWS
from dask_sk.readers.labels import spelling_key
from dask_sk.readers.nested import flattened
from dask_sk.readers.records import Request
from dask_sk.readers.sources import STANDARD_INPUT, Source, content_suffix, open_bytes, read_head

SUFFIX_FORMATS = {suffix: name for name, each in READERS.items() for suffix in each.suffixes}
_TABLE_SUFFIXES = SUFFIX_FORMATS.keys() - {".review"}
_NUMBER = re.compile(r"\d++(?![a-z])")
_SIGNATURES = {sign: name for name, each in READERS.items() for sign in each.signatures}
_UNREAD_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office file. Save it as .xlsx or CSV",
    b"%PDF-": "a PDF file. Save its text as a plain file",
    b"SQLite format": "a database. Export its table as CSV",
}
_TAR_SIGNATURE = slice(257, 263)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*"\s*:')
_ARFF_START = re.compile(r"(\s|%.*+)*+@relation\s.*+(\s|%.*+)*+@attribute\s", re.IGNORECASE)
_REVIEW_START = re.compile(r"\s*(<data>\s*)?<review>")


def in_order(paths: Iterable[str]) -> list[str]:
    """Sort paths, and a table's parts by number: `part.2.csv` before `part.10.csv`."""
    listing = sorted(paths)
    if not any(Source(None, path, path).suffix in _TABLE_SUFFIXES for path in listing):
        return listing
    return sorted(listing, key=lambda path: _NUMBER.sub(lambda number: number[0].zfill(20), path))


def find_format(source: Source, request: Request) -> str:
    if request.options.input_format is not None:
        return request.options.input_format
    suffix = content_suffix(source)
    named, binary = SUFFIX_FORMATS.get(suffix), _binary_format(source)
    if binary or named not in (None, "json", "jsonl"):
        return binary or str(named)
    if suffix == ".arff" or _ARFF_START.match(head := read_head(source, request.options.encoding)):
        raise InputError(
            f"{source.name} is in Weka's ARFF format, which is not read. Save it as CSV."
        )
    if named or _JSON_START.match(head):
        return _json_format(head, named or "json", request)
    return _text_format(head, source, request)


def _binary_format(source: Source) -> str | None:
    with open_bytes(source) as stream:
        start = stream.read(_TAR_SIGNATURE.stop)
    if start[_TAR_SIGNATURE] in (b"ustar\0", b"ustar "):
        raise InputError(f"{source.name} is a tar archive. Unpack it and give the folder.")
    for signature, what in _UNREAD_SIGNATURES.items():
        if start.startswith(signature):
            raise InputError(f"{source.name} is {what}.")
    return next((name for sign, name in _SIGNATURES.items() if start.startswith(sign)), None)


def _json_format(head: str, named: str, request: Request) -> str:
    """Tell JSON from JSON Lines by content, since people save both under both suffixes."""
    first, _, rest = head.strip().partition("\n")
    if first.startswith("[") or first.strip() == "{":
        return "json"
    try:
        value = json.loads(first or "{}")
    except (ValueError, RecursionError):
        return named
    return named if not rest and isinstance(value, dict) and _may_wrap(value, request) else "jsonl"


def _may_wrap(whole: dict, request: Request) -> bool:
    """Whether a lone object may hold the documents, rather than be one."""
    fields = flattened(whole)
    lists = {key: each for key, each in fields.items() if isinstance(each, list)}
    if names_text(lists, request) or any(dict in map(type, each) for each in lists.values()):
        return True
    strings = [key for key, each in fields.items() if type(each) is str]
    # Beside a list, which may be of texts, a `comment` or a `message` may only describe it.
    has_text = "text" in strings or (not lists and names_text(strings, request))
    return not has_text and any(isinstance(each, list | dict) for each in whole.values())


def _text_format(head: str, source: Source, request: Request) -> str:
    if _REVIEW_START.match(head):
        return "review"
    if is_fasta(head, source, request.options.encoding):
        return "fasta"
    refuse_fastq(head, source)
    if re.search(rf"^\s*{FASTTEXT_PREFIX}|\s{FASTTEXT_PREFIX}\S+\s*$", head[:4096], re.MULTILINE):
        return "fasttext"
    if find_dialect(head, request, "\t")[1]:
        return "csv"
    # A tab may be part of a text that is to be classified. It is not, if a class follows it.
    rows = [line.split("\t") for line in re.split("\r\n?|\n", head)[:HEAD_ROWS]]
    is_typed = source.given == STANDARD_INPUT and request.labels == "ignored"
    if is_typed or (at := paired_label(rows)) is None:
        return "lines"
    classes = set(map(spelling_key, request.remembered.get("classes", ())))
    labels = (spelling_key(row[at]) for row in rows if row[1:])
    return "lines" if classes and classes.isdisjoint(labels) else "csv"
