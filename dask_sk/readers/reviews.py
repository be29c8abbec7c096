"""The .review files of the Multi-Domain Sentiment Dataset.

They look like XML but are not: `&`, `<` and control characters stand bare in the texts.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from dask_sk.errors import InputError
from dask_sk.readers.objects import Numbered, object_rows
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import Source, open_lines

_TAG = re.compile(r"\s*<(\w+)>(?:[ \t\r]*\n)?")
_WRAPPING = re.compile(r"|</?data>|<\?xml.*|\x1a")


def read_reviews(source: Source, request: Request) -> Iterator[Row]:
    # The file's name gives the label, so no tag has to.
    labels = "optional" if request.labels == "required" else request.labels
    reviews = request.unskipped(_reviews(source, request.options.encoding))
    return object_rows(
        _kept(reviews, request), source.name, "line", replace(request, labels=labels)
    )


def _kept(reviews: Iterator[Numbered], request: Request) -> Iterator[Numbered]:
    for number, fields in reviews:
        if request.keeper:
            request.keeper.add(fields, len(repr(fields)))
        yield number, fields


def _reviews(source: Source, encoding: str | None) -> Iterator[Numbered]:
    start, inside = 0, list[str]()
    with open_lines(source, encoding) as lines:
        for number, line in enumerate(lines, 1):
            if start and line.strip() != "</review>":
                inside.append(line)
            elif start:
                yield start, {"domain": source.domain} | _fields("".join(inside), source, start)
                start = 0
            elif line.strip() == "<review>":
                start, inside = number, []
            elif "#label#:" in line:
                raise InputError(
                    f"{source.name} holds word counts, not text: it is from the processed "
                    "release of the corpus. String kernels need the unprocessed release."
                )
            elif not _WRAPPING.fullmatch(line.strip()):
                raise _damaged(source, number)
    if start:
        raise _damaged(source, start)


def _fields(review: str, source: Source, start: int) -> dict[str, str]:
    fields, at = dict[str, str](), 0
    while (tag := _TAG.match(review, at)) and (end := review.find(f"</{tag[1]}>", at)) > 0:
        value, at = review[tag.end() : end].rstrip(" \t"), end + len(tag[1]) + 3
        fields.setdefault(tag[1], value.removesuffix("\n").removesuffix("\r"))
    if review[at:].strip():
        raise _damaged(source, start)
    return fields


def _damaged(source: Source, line: int) -> InputError:
    return InputError(
        f"{source.name} has no whole <review> at line {line}. The file is damaged or cut short, "
        "so copy it again, or give its real format with --input-format."
    )


REVIEWS = Format(read_reviews, (".review",))
