"""Finding worksheets among other inputs, whose layout and options would misread them."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dask_sk.errors import InputError
from dask_sk.readers.formats import SUFFIX_FORMATS, find_format
from dask_sk.readers.frames import rows_of
from dask_sk.readers.records import Request
from dask_sk.readers.sources import Source

_LAYOUT = ("input_format", "delimiter", "quoting", "skip_rows", "encoding")
# More tables than this are a corpus's shards, and not worth opening once more.
_MOST_TABLES = 100


def worksheets_among(given: Sequence[Source], request: Request) -> dict[Source, Source]:
    """Each worksheet that needs it, and the same with a format and options of its own."""
    tables = [each for each in given if not each.is_folder and each.suffix in SUFFIX_FORMATS]
    has_layout = any(getattr(request.options, name) for name in _LAYOUT)
    if len(given) < 2 or len(tables) > _MOST_TABLES or not (has_layout or given[len(tables) :]):
        return {}
    return {each: found for each in tables if (found := _as_worksheet(each, request))}


def _as_worksheet(file: Source, request: Request) -> Source | None:
    # It was written as UTF-8, and a spreadsheet may have saved it like the other inputs.
    for encoding in dict.fromkeys([None, request.options.encoding]):
        layout: Any = dict.fromkeys(_LAYOUT) | {"encoding": encoding}
        options = replace(request.options, **layout)
        trial = Request(options, "ignored", request.remembered)
        with suppress(InputError):
            found = replace(file, format=find_format(file, trial), options=options)
            next(rows := rows_of(found, trial), None)
            if not trial.is_worksheet:
                return None
            deque(rows, 0)
            return found
    return None
