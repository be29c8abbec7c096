"""Tables whose cells have types, and come a column at a time."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

from dask_sk.readers.cells import cell_labels, cell_text
from dask_sk.readers.columns import Columns
from dask_sk.readers.messages import quoted
from dask_sk.readers.records import Request, Row


def batch_rows(
    values: dict[int, list[Any]], columns: Columns, name: str, request: Request
) -> Iterator[Row]:
    """From the values of each column that is used, by its position."""
    lists, encoding = columns.list_column(request), request.options.encoding or "utf-8-sig"
    cells = {}
    for at, column in values.items():
        where = f"{name}, column {quoted(columns.names[at])},"
        convert = cell_labels if at == lists else cell_text
        cells[at] = [
            value
            if type(value) is str
            else convert(value.decode(encoding) if type(value) is bytes else value, where)
            for value in column
        ]
    for row in _picked(cells, columns):
        request.position.number += 1
        yield row


def _picked(cells: dict[int, list], columns: Columns) -> Iterator[Row]:
    texts = map(" ".join, zip(*(cells[at] for at in columns.text), strict=True))
    others = (columns.label, columns.id, columns.domain, columns.group, columns.weight)
    labels, *rest = (repeat(None) if at is None else cells[at] for at in others)
    flags = [zip(repeat(name), cells[at]) for name, at in columns.indicators]
    return zip(texts, zip(*flags, strict=True) if flags else labels, *rest, strict=False)
