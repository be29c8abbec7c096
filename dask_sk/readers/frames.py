"""Data frames, and other tables whose cells have types and come a column at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from dask_sk.errors import InputError
from dask_sk.frames import column_names, pieces
from dask_sk.readers.columns import Columns, choose_columns
from dask_sk.readers.records import Request, Row
from dask_sk.readers.sources import Source
from dask_sk.registry import READERS
from dask_sk.showing import quoted


def rows_of(source: Source, request: Request) -> Iterator[Row]:
    if source.frame is None:
        return READERS[str(source.format)].read(source, request)
    names = column_names(source.frame) or []
    columns = choose_columns(list(map(str, names)), source.name, request)
    batches = pieces(source.frame, [names[at] for at in columns.used])
    return batch_rows(batches, columns, source.name, request)


def batch_rows(batches: Iterable, columns: Columns, name: str, request: Request) -> Iterator[Row]:
    """From batches that have a list of values for each column that is used."""
    encoding, position = request.options.encoding or "utf-8-sig", request.position

    def cells(at: int, values: list[Any]) -> tuple[int, list[Any]]:
        where, convert = f"{name}, column {quoted(columns.names[at])},", columns.converter(at)
        try:
            return at, [
                v if type(v) is str else convert(_plain(v, encoding), where) for v in values
            ]
        except UnicodeError:
            raise InputError(
                f"{where} holds bytes that are not {request.options.encoding or 'UTF-8'} text. "
                "Give their encoding with --encoding."
            ) from None

    each = (columns.pick_all(dict(map(cells, columns.used, batch))) for batch in batches)
    for position.number, row in request.unskipped(enumerate(chain.from_iterable(each), 1)):
        yield row


def _plain(value: Any, encoding: str) -> Any:
    """pandas holds any object, such as NumPy's arrays and numbers."""
    if isinstance(value, bytes | tuple | set | frozenset):
        return value.decode(encoding) if isinstance(value, bytes) else list(value)
    return value.tolist() if hasattr(value, "tolist") else value
