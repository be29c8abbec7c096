"""JSON Lines, and JSON arrays on their own or inside an object."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from dask_sk.errors import InputError
from dask_sk.readers.messages import first_line, listed, quoted
from dask_sk.readers.objects import Numbered, object_rows
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import Source, open_text

_SURROGATE = re.compile("[\ud800-\udfff]")


def read_json_lines(source: Source, request: Request) -> Iterator[Row]:
    return object_rows(_line_objects(source, request), source.name, "line", request)


def read_json(source: Source, request: Request) -> Iterator[Row]:
    return object_rows(_array_objects(source, request), source.name, "item", request)


def _line_objects(source: Source, request: Request) -> Iterator[Numbered]:
    decode = json.JSONDecoder(strict=False).decode
    with open_text(source, request.options.encoding) as stream:
        for number, line in enumerate(stream, 1):
            if line.isspace():
                request.report.skip("empty rows")
                continue
            try:
                # Files that were joined end to end have a BOM at the start of each.
                value = decode(line.removeprefix("\ufeff"))
            except (ValueError, RecursionError) as error:
                raise InputError(
                    f"{source.name}, line {number}, is not valid JSON "
                    f"({getattr(error, 'msg', first_line(error))}): {quoted(line.strip())}. "
                    "Each line must be one whole object."
                ) from error
            fields = _fields(value, source, "line", number)
            yield number, _whole_characters(fields) if "\\ud" in line.lower() else fields


def _whole_characters(fields: dict[str, Any]) -> dict[str, Any]:
    """Text that was cut inside an emoji holds half a pair, which no encoding can write."""
    return {k: _SURROGATE.sub("\ufffd", v) if isinstance(v, str) else v for k, v in fields.items()}


def _fields(value: Any, source: Source, unit: str, number: int) -> dict[str, Any]:
    if isinstance(value, str):
        return {"text": value}
    if not isinstance(value, dict):
        raise InputError(
            f"{source.name}, {unit} {number}, is {quoted(json.dumps(value, default=str))}. "
            'Each document must be an object, such as {"text": "...", "label": "..."}.'
        )
    return _flattened(value) if dict in map(type, value.values()) else value


def _flattened(fields: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in fields.items():
        if isinstance(value, dict):
            flat.update(_flattened(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = value
    return flat


class _Utf8:
    """Decoded text as the UTF-8 bytes that ijson reads."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream

    def read(self, size: int) -> bytes:
        return self._stream.read(size).encode()


def _array_objects(source: Source, request: Request) -> Iterator[Numbered]:
    import ijson

    try:
        prefix = _array_prefix(source, request)
        with open_text(source, request.options.encoding) as stream:
            for number, value in enumerate(ijson.items(_Utf8(stream), prefix, buf_size=1 << 20), 1):
                yield number, _fields(value, source, "item", number)
    except ijson.JSONError as error:
        raise InputError(
            f"{source.name} is not valid JSON ({_reason(error)}). Mend it or, if it has an "
            "object on each line, give --input-format jsonl."
        ) from error


def _reason(error: Exception) -> str:
    """The parser's complaint, and the excerpt that shows where."""
    message = error.args[0] if error.args else ""
    text = message.decode(errors="replace") if isinstance(message, bytes) else str(message)
    return " near ".join(line.strip().rstrip(".") for line in text.splitlines()[:2])


def _array_prefix(source: Source, request: Request) -> str:
    """The path to the documents: the file's own array, or the one array that it wraps."""
    import ijson

    arrays: dict[str, dict[str, None]] = {"start_map": {}, "string": {}}
    with open_text(source, request.options.encoding) as stream:
        for prefix, event, _ in ijson.parse(_Utf8(stream), buf_size=1 << 20):
            if event == "start_array" and not prefix:
                return "item"
            if event in arrays and prefix.endswith(".item") and prefix.count(".item") == 1:
                arrays[event][prefix.removesuffix(".item")] = None
    found = list(arrays["start_map"] or arrays["string"])
    if len(found) != 1:
        problem = f"several arrays ({listed(found)})" if found else "no array of documents"
        raise InputError(
            f"{source.name} holds {problem}. Save the documents as one array of objects "
            '(orient="records" in pandas), or as JSON Lines.'
        )
    request.report.note(f"The documents are the array {quoted(found[0])}.")
    return f"{found[0]}.item"


JSON, JSON_LINES = Format(read_json, (".json",)), Format(read_json_lines, (".jsonl", ".ndjson"))
