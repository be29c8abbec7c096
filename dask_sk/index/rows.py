"""Documents as rows of the columns that they hold, and products with those rows.

A table has a number for each column, or else eight lanes. Every sum runs in a fixed order.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.compute.lanes import as_row, prefetch, row_of, set_row

_AHEAD = 96


class Rows(NamedTuple):
    """The document ``documents[r]`` holds ``columns[starts[r]:starts[r + 1]]``."""

    documents: ndarray
    starts: ndarray
    columns: ndarray

    @staticmethod
    def packed(pieces: Sequence["Rows"]) -> tuple[ndarray, ndarray]:
        """Each piece's rows' lengths and then their columns; and the edges between the pieces."""
        parts = [(np.diff(each.starts).astype(np.uint32), each.columns) for each in pieces]
        sizes = [len(lengths) + len(columns) for lengths, columns in parts]
        return np.concatenate(list(chain(*parts))), np.cumsum([0, *sizes])

    @classmethod
    def joined(cls, documents: ndarray, packed: ndarray, edges: ndarray, firsts: ndarray) -> "Rows":
        """Put `packed` pieces side by side: piece ``k`` starts at ``edges[k]``, and its columns
        are numbered from ``firsts[k]``."""
        columns = np.empty(len(packed) - len(edges) * len(documents), np.uint32)
        rows = cls(documents, np.zeros(len(documents) + 1, np.int64), columns)
        _join(packed, edges, firsts, rows)
        return rows


@compiled
def _join(packed: ndarray, edges: ndarray, firsts: ndarray, rows: Rows) -> None:
    cursors, end = edges + len(rows.documents), 0
    for row in range(len(rows.documents)):
        for piece in range(len(edges)):
            length, source, first = packed[edges[piece] + row], cursors[piece], firsts[piece]
            prefetch(packed, source + 32)
            for i in range(length):
                rows.columns[uint64(end + i)] = packed[uint64(source + i)] + first
            cursors[piece], end = source + length, end + length
        rows.starts[row + 1] = end


@inlined
def fetch_entries(table: ndarray, columns: ndarray, start: int, stop: int) -> None:
    """Start fetching the first few of a row's entries, which `row_sum` will soon need."""
    width = uint64(table.strides[0] // table.itemsize)
    for i in range(start, min(stop, start + _AHEAD)):
        prefetch(table, columns[uint64(i)] * width)


@inlined
def row_sum(table: ndarray, columns: ndarray, start: int, stop: int) -> Any:
    """The sum of the table's entries at ``columns[start:stop]``."""
    # Four sums, so that an addition need not wait for the one before it.
    a = b = c = d = as_row(table, 0.0)
    middle = stop - (stop - start) % 4
    for i in range(start, middle, 4):
        if i + _AHEAD + 4 <= stop:
            fetch_entries(table, columns, i + _AHEAD, i + _AHEAD + 4)
        a = a + row_of(table, columns[uint64(i)])
        b = b + row_of(table, columns[uint64(i + 1)])
        c = c + row_of(table, columns[uint64(i + 2)])
        d = d + row_of(table, columns[uint64(i + 3)])
    for i in range(middle, stop):
        a = a + row_of(table, columns[uint64(i)])
    return (a + b) + (c + d)


@compiled
def gather(rows: Rows, table: ndarray, sums: ndarray) -> None:
    """Write the sum of each row's entries of the table to its document's place in ``sums``."""
    documents, starts, columns = rows
    for row in range(len(documents)):
        fetch_entries(table, columns, starts[row + 1], len(columns))
        set_row(sums, documents[row], row_sum(table, columns, starts[row], starts[row + 1]))


@compiled
def scatter(rows: Rows, values: ndarray, table: ndarray) -> None:
    """Add each document's value to its columns' entries of the table."""
    (documents, starts, columns), lanes = rows, values.reshape(len(values), -1)
    width, last = uint64(lanes.shape[1]), len(columns) - 1
    for row in range(len(documents)):
        is_zero = True
        for lane in range(lanes.shape[1]):
            is_zero &= lanes[documents[row], lane] == 0
        if not is_zero:
            value = row_of(values, documents[row])
            for i in range(starts[row], starts[row + 1]):
                prefetch(table, columns[uint64(min(i + 32, last))] * width)
                column = columns[uint64(i)]
                set_row(table, column, row_of(table, column) + value)
