"""Writing rows a batch at a time, as CSV, TSV, JSON Lines or Parquet.

A row is the columns that were kept from an input, and then those that were added.
"""

import base64
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from typing import IO, Any

from dask_sk.errors import InputError
from dask_sk.messages import listed
from dask_sk.options.paths import Place
from dask_sk.readers.keeping import Keeper, KeptRow, as_dicts
from dask_sk.reports.files import output_file, row_writer, write_to
from dask_sk.reports.output_formats import OutputFormat

# It takes each row's kept columns, and a list of values for each added column.
Write = Callable[[Sequence[KeptRow], list[list]], None]
# The added columns' names and built-in types. A list is of labels.
Added = Mapping[str, Any]


@contextmanager
def open_rows(
    output: Place | None, how: OutputFormat, keeper: Keeper, added: Added
) -> Iterator[Write]:
    with ExitStack() as stack:
        file = stack.enter_context(output_file(output))
        if how.name == "parquet":
            from dask_sk.reports.parquet import parquet_rows

            yield stack.enter_context(parquet_rows(file, how.compression, keeper, added))
            return
        if how.compression:
            from xopen import xopen

            packed: Any = xopen(file, "wb", threads=0, format=how.compression)
            file = stack.enter_context(packed)
        write = _lines(file, added) if how.name == "jsonl" else _table(file, how, keeper, added)
        yield write if how.compression else _flushing(write, file)


def _flushing(write: Write, file: IO[bytes]) -> Write:
    def flushing(kept: Sequence[KeptRow], columns: list[list]) -> None:
        write(kept, columns)
        file.flush()

    file.flush()
    return flushing


def _lines(file: IO[bytes], added: Added) -> Write:
    def write(kept: Sequence[KeptRow], columns: list[list]) -> None:
        ours = (dict(zip(added, row, strict=True)) for row in zip(*columns, strict=True))
        rows = map(dict.__or__, as_dicts(kept), ours)
        write_to(file, "\n".join([*map(_json, rows), ""]))

    return write


def _table(file: IO[bytes], how: OutputFormat, keeper: Keeper, added: Added) -> Write:
    write_rows, names = row_writer(file, how.delimiter), list(keeper.names)
    write_rows([[*names, *added]])

    def write(kept: Sequence[KeptRow], columns: list[list]) -> None:
        if late := list(keeper.names)[len(names) :]:
            raise InputError(
                f"Only later rows have the column {listed(late, 5)}, so the header lacks it. Name "
                "the columns to keep with --keep-columns, or write JSON Lines or Parquet."
            )
        rows = list(as_dicts(kept))
        theirs = ([_cell(row.get(name)) for row in rows] for name in names)
        write_rows(zip(*theirs, *columns, strict=True))

    return write


def _cell(value: Any) -> Any:
    if value is None or type(value) in (str, int, float, Decimal):
        return value
    return _json(value) if isinstance(value, bool | list | tuple | dict) else _cell(_plain(value))


def _plain(value: Any) -> Any:
    """What JSON has for a value of another type. A number too exact for a float becomes text."""
    if isinstance(value, Decimal) and Decimal(repr(float(value))) == value:
        return float(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if hasattr(value, "tolist"):
        return value.tolist()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=_plain).encode
