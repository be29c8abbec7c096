"""Products with a forest's features ``Φ``: `collect` gives ``Φᵀ v``, and `spread` adds ``Φ t``.

Each takes a vector, or a matrix with a column for each of the eight lanes.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.compute.lanes import LANES, as_row, row_of, set_row
from dask_sk.index.forest import Forest

# Below this many columns, sweeps of one at a time are quicker than a sweep of all the lanes.
_FEWEST_LANES = 3


def lane_groups(columns: int) -> list[slice]:
    """The columns that share each sweep."""
    whole = columns - columns % LANES if columns % LANES < _FEWEST_LANES else columns
    wide = [slice(first, min(first + LANES, columns)) for first in range(0, whole, LANES)]
    return wide + [slice(column, column + 1) for column in range(whole, columns)]


def empty_lanes(rows: int, is_wide: bool, kind: Any = np.float64) -> ndarray:
    """A vector of zeros, or else eight, with each row in one line of the processor's cache."""
    if not is_wide:
        return np.zeros(rows, kind)
    room = np.zeros((rows + 1) * LANES, kind)
    skip = -room.ctypes.data // room.itemsize % LANES
    return room[skip : skip + rows * LANES].reshape(rows, LANES)


def in_lanes(vectors: ndarray, kind: Any = np.float64) -> ndarray:
    """Lay up to eight vectors side by side, as a sweep takes them."""
    if len(vectors) == 1:
        return np.ascontiguousarray(vectors[0], kind)
    lanes = empty_lanes(vectors.shape[1], True, kind)
    lanes[:, : len(vectors)] = vectors.T
    return lanes


def from_lanes(lanes: ndarray, group: slice) -> ndarray:
    """The inverse of `in_lanes`, as a view."""
    return lanes.reshape(len(lanes), -1).T[: group.stop - group.start]


def any_lane(mask: ndarray) -> ndarray:
    """Whether each row of a mask in lanes has any that is set."""
    return mask.view(f"u{LANES}")[:, 0] != 0


def swept(
    sweep: Callable[[ndarray], ndarray], vectors: Iterable[ndarray], count: int
) -> Iterator[ndarray]:
    """What a sweep gives for each of so many vectors, which it takes several at a time."""
    vectors = iter(vectors)
    for group in lane_groups(count):
        lanes = in_lanes(np.array(list(islice(vectors, group.stop - group.start))))
        yield from from_lanes(sweep(lanes), group)


def collect(forest: Forest, vector: ndarray, valued: bool = True) -> ndarray:
    """For each node, the sum of ``vector`` over its holders; if ``valued``, times their values."""
    totals = empty_lanes(len(forest.parents), vector.ndim > 1)
    _collect(forest, vector, valued, totals)
    return totals


@compiled
def _collect(forest: Forest, vector: ndarray, valued: bool, totals: ndarray) -> None:
    parents, _, runs, nodes, postings, repeats = forest
    for run in range(len(runs)):
        first, sign, length, count = runs[run]
        lists = nodes[:count], postings, as_row(totals, np.float64(sign))
        # With a constant length, the compiler unrolls the short lists, which are most of them.
        if length == 1:
            _gather(lists, 1, vector[first:], totals)
        elif length == 2:
            _gather(lists, 2, vector[first:], totals)
        elif length == 3:
            _gather(lists, 3, vector[first:], totals)
        else:
            _gather(lists, length, vector[first:], totals)
        nodes, postings = nodes[count:], postings[count * length :]
    for node in range(len(parents) - 1, 0, -1):
        _add(totals, parents[uint64(node)], row_of(totals, uint64(node)))
    set_row(totals, 0, as_row(totals, 0.0))
    for i in range(len(repeats) if valued else 0):
        more = row_of(vector, repeats[i, 1]) * as_row(totals, repeats[i, 2] - 1.0)
        _add(totals, repeats[i, 0], more)


@compiled
def spread(forest: Forest, totals: ndarray, scales: ndarray, power: int, vector: ndarray) -> None:
    """Add each node's total, times its squared scale and their value to this power, to its holders.

    It overwrites ``totals``. The float32 ``scales`` have one column, or else one for each lane.
    """
    parents, _, runs, nodes, postings, repeats = forest
    for i in range(len(repeats)):
        node, more = repeats[i, 0], as_row(totals, np.float64(repeats[i, 2]) ** power - 1)
        _add(vector, repeats[i, 1], _scaled(totals, scales, node) * more)
    set_row(totals, 0, as_row(totals, 0.0))
    for node in range(uint64(1), uint64(len(parents))):
        set_row(totals, node, _scaled(totals, scales, node) + row_of(totals, parents[node]))
    for run in range(len(runs)):
        first, sign, length, count = runs[run]
        lists = nodes[:count], postings, as_row(totals, np.float64(sign))
        if length == 1:
            _scatter(lists, 1, totals, vector[first:])
        elif length == 2:
            _scatter(lists, 2, totals, vector[first:])
        elif length == 3:
            _scatter(lists, 3, totals, vector[first:])
        else:
            _scatter(lists, length, totals, vector[first:])
        nodes, postings = nodes[count:], postings[count * length :]


@inlined
def _add(array: ndarray, row: int, value: Any) -> None:
    set_row(array, row, row_of(array, row) + value)


@inlined
def _scaled(totals: ndarray, scales: ndarray, node: int) -> Any:
    scale = as_row(totals, row_of(scales, node))
    return row_of(totals, node) * scale * scale


@inlined
def _gather(lists: tuple, length: int, vector: ndarray, totals: ndarray) -> None:
    nodes, postings, sign = lists
    for number in range(len(nodes)):
        first = uint64(number * length)
        # Four sums, so that no addition waits for the one before it.
        a = b = c = d = as_row(totals, -0.0)
        for step in range(length // 4):
            at = first + uint64(4 * step)
            a = a + row_of(vector, postings[at])
            b = b + row_of(vector, postings[at + uint64(1)])
            c = c + row_of(vector, postings[at + uint64(2)])
            d = d + row_of(vector, postings[at + uint64(3)])
        last = first + uint64(length - 1)
        if length & 1:
            a = a + row_of(vector, postings[last])
            last -= uint64(1)
        if length & 2:
            b = b + row_of(vector, postings[last])
            c = c + row_of(vector, postings[last - uint64(1)])
        _add(totals, nodes[number], ((a + b) + (c + d)) * sign)


@inlined
def _scatter(lists: tuple, length: int, totals: ndarray, vector: ndarray) -> None:
    nodes, postings, sign = lists
    for number in range(len(nodes)):
        total, first = row_of(totals, nodes[number]) * sign, uint64(number * length)
        for at in range(length):
            _add(vector, postings[first + uint64(at)], total)
