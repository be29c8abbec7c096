"""JSON and JSON Lines, with the objects that they hold as rows."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

from dask_sk.errors import InputError
from dask_sk.messages import first_line, quoted
from dask_sk.readers import label_studio
from dask_sk.readers.cells import filled
from dask_sk.readers.json_layouts import documents
from dask_sk.readers.nested import flattened
from dask_sk.readers.objects import HEAD_OBJECTS, Numbered, object_rows
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import (
    MAX_LINE,
    Source,
    characters,
    open_lines,
    open_text,
    read_head,
    too_long,
)

MAX_NESTING = 200
_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
# The parser starts a string again for each piece of it, so the pieces are large.
_PIECE = 1 << 19
_SURROGATE, _ESCAPED_SURROGATE = re.compile("[\ud800-\udfff]"), re.compile(r"\\u[dD][89a-fA-F]")


def read_json_lines(source: Source, request: Request) -> Iterator[Row]:
    first = _arrived(source, request) if source.arrival else HEAD_OBJECTS
    return object_rows(_line_objects(source, request), source.name, "line", request, first)


def _arrived(source: Source, request: Request) -> int:
    """How many objects a stream gives before it must be waited for."""
    lines = read_head(source, request.options.encoding).split("\n")
    return max(len(filled(lines)) - len(request.options.skip_rows or ()), 1)


def read_json(source: Source, request: Request) -> Iterator[Row]:
    return object_rows(_file_objects(source, request), source.name, "item", request)


def _line_objects(source: Source, request: Request) -> Iterator[Numbered]:
    decode, controls = json.JSONDecoder(strict=False).decode, dict[str, None]()
    with open_lines(source, request.options.encoding) as lines:
        for number, line in request.unskipped(enumerate(lines, 1)):
            if line.isspace():
                request.report.skip("empty rows")
                continue
            try:
                # Files that were joined end to end have a BOM at the start of each.
                value = decode(line.removeprefix("\ufeff"))
            except RecursionError:
                raise _too_deep(f"{source.name}, line {number},") from None
            except ValueError as error:
                raise InputError(
                    f"{source.name}, line {number}, is not valid JSON "
                    f"({getattr(error, 'msg', first_line(error))}): {quoted(line.strip())}. "
                    f"Each line must be one whole object, or be left out by --skip-rows {number}."
                ) from error
            if line.count("{") + line.count("[") > MAX_NESTING and _depth(value) > MAX_NESTING:
                raise _too_deep(f"{source.name}, line {number},")
            fields = _fields(value, f"{source.name}, line {number},", controls, request)
            if request.keeper:
                request.keeper.add(value if type(value) is dict else fields, len(line))
            yield number, _whole_characters(fields) if _ESCAPED_SURROGATE.search(line) else fields


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        level = [v for each in level for v in (each.values() if isinstance(each, dict) else each)]
        depth += 1
    return depth


def _too_deep(where: str) -> InputError:
    return InputError(
        f"{where} has objects or lists nested more than {MAX_NESTING} deep, which is the limit. "
        "Save the texts and labels alone."
    )


def _whole_characters(value: Any) -> Any:
    """Replace lone surrogates, as where an emoji was cut, since no encoding can write them."""
    if isinstance(value, dict):
        return {key: _whole_characters(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_whole_characters, value))
    return _SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value


def _fields(value: Any, where: str, controls: dict, request: Request) -> dict[str, Any]:
    if isinstance(value, str):
        return {"text": value}
    if not isinstance(value, dict):
        raise InputError(
            f"{where} is {quoted(json.dumps(value, default=str))}. "
            'Each document must be an object, such as {"text": "...", "label": "..."}.'
        )
    if dict not in map(type, value.values()):
        return value
    return flattened(value) | label_studio.text_and_labels(value, controls, request)


def _file_objects(source: Source, request: Request) -> Iterator[Numbered]:
    import ijson

    controls = dict[str, None]()
    try:
        values = documents(partial(_events, source, request), source.name, request)
        for number, value in request.unskipped(enumerate(values, 1)):
            fields = _fields(value, f"{source.name}, item {number},", controls, request)
            if request.keeper:
                request.keeper.add(value if type(value) is dict else fields, len(repr(value)))
            yield number, fields
    except ijson.JSONError as error:
        raise InputError(
            f"{source.name} is not valid JSON ({_reason(error)}). Mend it or, if it has an "
            "object on each line, give --input-format jsonl."
        ) from error


def _events(source: Source, request: Request) -> Iterator[tuple[str, Any]]:
    """The parser's events, before it gives them paths, whose length grows with their depth."""
    import ijson

    with open_text(source, request.options.encoding) as stream:
        pieces, depth = _Pieces(stream, source), 0
        for event in ijson.basic_parse(pieces, buf_size=_PIECE):
            pieces.unparsed = 0
            if (step := _STEPS.get(event[0])) and (depth := depth + step) > MAX_NESTING:
                raise _too_deep(source.name)
            yield event


class _Pieces:
    """Decoded text as the UTF-8 bytes that ijson reads, up to the limit for one value."""

    def __init__(self, stream: IO[str], source: Source) -> None:
        self._stream, self._source, self.unparsed = stream, source, 0

    def read(self, size: int) -> bytes:
        text = self._stream.read(size)
        self.unparsed += characters(text)
        if self.unparsed > MAX_LINE:
            raise too_long(self._source, "a value")
        return text.encode()


def _reason(error: Exception) -> str:
    """The parser's complaint, and the excerpt that shows where."""
    message = error.args[0] if error.args else ""
    text = message.decode(errors="replace") if isinstance(message, bytes) else str(message)
    return " near ".join(line.strip().rstrip(".") for line in text.splitlines()[:2])


JSON, JSON_LINES = Format(read_json, (".json",)), Format(read_json_lines, (".jsonl", ".ndjson"))
