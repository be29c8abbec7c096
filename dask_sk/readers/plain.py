"""Formats without columns: a document in each file, a document on each line, and fastText."""

import re
from collections.abc import Iterator

from dask_sk.errors import InputError
from dask_sk.inference.fasttext import FASTTEXT_PREFIX
from dask_sk.messages import listed, quoted
from dask_sk.readers.columns import name_key
from dask_sk.readers.label_checks import AS_SPELLED
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import MAX_LINE, Source, open_lines, open_text, read_head, too_long

_FASTTEXT_LABEL = re.compile(rf"(?<!\S){FASTTEXT_PREFIX}(\S*)[ \t]?")
_GLUED = re.compile(rf'[,;|"，].|{FASTTEXT_PREFIX}')


def read_document(source: Source, request: Request) -> Iterator[Row]:
    others = other_cells(source, request)
    if request.options.skip_rows:
        request.report.note("A file that is one document has no rows for --skip-rows.")
    with open_text(source, request.options.encoding) as stream:
        text = stream.read(MAX_LINE + 1)
    if len(text) > MAX_LINE:
        raise too_long(source, "a text")
    _keep(request, text=text)
    yield text, None, *others


def read_lines(source: Source, request: Request) -> Iterator[Row]:
    others = other_cells(source, request)
    for _, line in _lines(source, request):
        _keep(request, text=line)
        yield line, None, *others


def read_fasttext(source: Source, request: Request) -> Iterator[Row]:
    others = other_cells(source, request)
    for number, line in _lines(source, request):
        parts = _FASTTEXT_LABEL.split(line)
        text, labels = "".join(parts[::2]), tuple(parts[1::2])
        checks = labels and request.labels != "ignored" and not request.options.literal_labels
        if checks and _GLUED.search(labels[0]):
            raise InputError(
                f"{source.name}, line {number}, has the label {quoted(labels[0])}, which seems to "
                f"run into the text. A label ends at a space, so put one after each. {AS_SPELLED}"
            )
        _keep(request, text=text, label=list(labels))
        yield text, labels or None, *others


def _keep(request: Request, **fields: object) -> None:
    if request.keeper:
        request.keeper.add(fields, 0)


def _lines(source: Source, request: Request) -> Iterator[tuple[int, str]]:
    encoding = request.options.encoding
    # A stray carriage return inside a document must not split it, unless it is how lines end.
    head = read_head(source, encoding)
    ends_by_return = "\r" in head.rstrip() and "\n" not in head.rstrip() and not source.arrival
    newline = "" if ends_by_return else "\n"
    request.position.unit = "line"
    with open_lines(source, encoding, newline) as lines:
        for number, line in request.unskipped(enumerate(lines, 1)):
            request.position.number = number
            if line.isspace() and request.labels != "ignored":
                request.report.skip("empty rows")
            else:
                yield number, line.strip("\r\n")


def other_cells(source: Source, request: Request) -> Row:
    """The rest of each row. The only column is `domain`, where a folder gives one."""
    options = request.options
    named = [options.domain_column, options.group_column, options.weight_column, None]
    for name in filter(None, named := [*named, *options.conditions]):
        if name_key(name) != "domain" or not source.domain:
            raise InputError(f"{source.name} has no columns, so it lacks {name!r}. Give a table.")
    # Not an error: one set of options may serve a table for training and a folder for testing.
    if unused := [name for name in options.named_columns if name not in named]:
        request.report.note(f"Plain text has no columns, so {listed(unused)} did not apply to it.")
    return None, *(name and source.domain for name in named)


DOCUMENTS, LINES, FASTTEXT = Format(read_document), Format(read_lines), Format(read_fasttext)
