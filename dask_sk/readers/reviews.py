"""The .review files of the Multi-Domain Sentiment Dataset.

They look like XML but are not: `&`, `<` and control characters stand bare in the texts. Every tag
is on a line of its own, so they are read by lines.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from dask_sk.errors import InputError
from dask_sk.readers.messages import quoted
from dask_sk.readers.objects import Numbered, object_rows
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import Source, open_lines

_FIELD = re.compile(r"<(\w+)>(?:(.*)</\1>)?")
_WRAPPING = re.compile(r"|</?data>|<\?xml.*|\x1a")

Lines = Iterator[tuple[int, str]]


def read_reviews(source: Source, request: Request) -> Iterator[Row]:
    options = request.options
    options = replace(options, text_column=options.text_columns or "review_text")
    # The file's name gives the label, so no tag has to.
    labels = "optional" if request.labels == "required" else request.labels
    request = replace(request, options=options, labels=labels)
    return object_rows(_reviews(source, options.encoding), source.name, "line", request)


def _reviews(source: Source, encoding: str | None) -> Iterator[Numbered]:
    with open_lines(source, encoding) as stream:
        lines = enumerate(stream, 1)
        for number, line in lines:
            if line.strip() == "<review>":
                yield number, _review(lines, source, number)
            elif "#label#:" in line:
                raise InputError(
                    f"{source.name} holds word counts, not text: it is from the processed "
                    "release of the corpus. String kernels need the unprocessed release."
                )
            elif not _WRAPPING.fullmatch(line.strip()):
                raise _unexpected(source, number, line, "<review>")


def _review(lines: Lines, source: Source, start: int) -> dict[str, str]:
    fields: dict[str, str] = {}
    for number, line in lines:
        line = line.strip()
        if line == "</review>":
            return fields
        if not line:
            continue
        field = _FIELD.fullmatch(line)
        if field is None or field[1] == "review":
            raise _unexpected(source, number, line, "a field's tag or </review>")
        tag, value = field.groups()
        fields.setdefault(tag, _value(lines, tag, source, start) if value is None else value)
    raise _unclosed(source, start, "review")


def _value(lines: Lines, tag: str, source: Source, start: int) -> str:
    end, parts = f"</{tag}>", list[str]()
    for _, line in lines:
        bare = line.strip()
        if bare == end:
            return "".join(parts).removesuffix("\n").removesuffix("\r")
        if bare == "</review>":
            break
        parts.append(line)
    raise _unclosed(source, start, tag)


def _unexpected(source: Source, number: int, line: str, expected: str) -> InputError:
    return InputError(
        f"{source.name}, line {number}, has {quoted(line.strip())} where {expected} belongs. "
        "Mend the line, or give the file's real format with --input-format."
    )


def _unclosed(source: Source, start: int, tag: str) -> InputError:
    return InputError(
        f"{source.name}: the review at line {start} has no </{tag}>. "
        "The file is damaged or cut short, so copy it again."
    )


REVIEWS = Format(read_reviews, (".review",))
