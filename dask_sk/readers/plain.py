"""Formats without columns: a document in each file, a document on each line, and fastText."""

import re
from collections.abc import Iterator

from dask_sk.errors import InputError
from dask_sk.readers.doubts import Doubt
from dask_sk.readers.messages import listed, quoted
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import MAX_LINE, Source, open_lines, open_text, read_head, too_long

FASTTEXT_PREFIX = "__label__"
_FASTTEXT_LABEL = re.compile(rf"(?<!\S){FASTTEXT_PREFIX}(\S*)[ \t]?")
_GLUED = re.compile(rf'[,;|"，].|{FASTTEXT_PREFIX}')


def read_document(source: Source, request: Request) -> Iterator[Row]:
    _check_column_options(source, request)
    with open_text(source, request.options.encoding) as stream:
        text = stream.read(MAX_LINE + 1)
    if len(text) > MAX_LINE:
        raise too_long(source, "a text")
    yield text, None, None, None, None


def read_lines(source: Source, request: Request) -> Iterator[Row]:
    _check_column_options(source, request)
    for _, line in _lines(source, request):
        yield line, None, None, None, None


def read_fasttext(source: Source, request: Request) -> Iterator[Row]:
    _check_column_options(source, request)
    for number, line in _lines(source, request):
        parts = _FASTTEXT_LABEL.split(line)
        text, labels = "".join(parts[::2]), list(dict.fromkeys(parts[1::2]))
        if labels and _GLUED.search(labels[0]):
            request.doubts.add(
                Doubt.GLUED_LABEL, f"{source.name}, line {number}", quoted(labels[0])
            )
        if labels and request.options.task == "multilabel":
            yield text, tuple(labels), None, None, None
            continue
        if len(labels) > 1 and request.labels != "ignored":
            raise InputError(
                f"{source.name}, line {number}, has several labels ({listed(labels)}), "
                "but a document can have only one. Give --task multilabel, or keep one "
                "on each line."
            )
        yield text, labels[0] if labels else None, None, None, None


def _lines(source: Source, request: Request) -> Iterator[tuple[int, str]]:
    encoding = request.options.encoding
    # A stray carriage return inside a document must not split it, unless it is how lines end.
    head = read_head(source, encoding)
    newline = "" if "\r" in head.rstrip() and "\n" not in head.rstrip() else "\n"
    request.position.unit = "line"
    with open_lines(source, encoding, newline) as lines:
        for number, line in enumerate(lines, 1):
            request.position.number = number
            if line.isspace() and request.labels != "ignored":
                request.report.skip("empty rows")
            else:
                yield number, line.strip("\r\n")


def _check_column_options(source: Source, request: Request) -> None:
    options = request.options
    if options.domain_column or options.group_column or options.weight_column:
        raise InputError(
            f"{source.name} has no columns, so --weight-column, --domain-column and "
            "--group-column cannot be used with it. Leave them out, or give a table."
        )
    # Not an error: one set of options may serve a table for training and a folder for testing.
    if options.named_columns:
        request.report.note(
            f"Plain text has no columns, so {listed(options.named_columns)} did not apply to it."
        )


DOCUMENTS = Format(read_document, has_columns=False)
LINES = Format(read_lines, has_columns=False)
FASTTEXT = Format(read_fasttext, has_columns=False)
