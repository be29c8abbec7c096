"""The implicit form: ``K v = Φ (Φᵀ v)`` in one reading of a shard's posting lists."""

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled
from dask_sk.compute.lanes import LANES, load, store, zeros_like
from dask_sk.compute.postings import Index, ShardLists

# Lists are ordered by length up to here, so that the processor predicts where each one ends.
_ORDERED_LENGTHS = 128
UNSCALED = np.empty(0, np.float32)


def fold_unshared(index: Index) -> ShardLists:
    """Drop an index's keys and fold its single-document features away."""
    unshared = np.zeros_like(index.totals)
    tally = _tally(index.starts, index.postings, unshared)
    features, total = tally.sum(axis=1)
    lengths, postings = np.empty(features, np.uint32), np.empty(total, index.postings.dtype)
    _order_lists(index, np.cumsum(tally, axis=1) - tally, lengths, postings)
    return ShardLists(lengths, postings, unshared)


@compiled
def _tally(starts: ndarray, postings: ndarray, unshared: ndarray) -> ndarray:
    """Fill ``unshared``, and count the shared features and their postings by length of list."""
    tally = np.zeros((2, _ORDERED_LENGTHS + 1), np.int64)
    for feature in range(len(starts) - 1):
        first, stop = uint64(starts[feature]), uint64(starts[feature + 1])
        length, document = stop - first, postings[first]
        if document == postings[stop - uint64(1)]:
            unshared[0, document] += uint64(1)
            unshared[1, document] += length * length
        else:
            kind = min(length, uint64(_ORDERED_LENGTHS))
            tally[0, kind] += 1
            tally[1, kind] += np.int64(length)
    return tally


@compiled
def _order_lists(index: Index, cursors: ndarray, lengths: ndarray, ordered: ndarray) -> None:
    _, starts, postings, _ = index
    for feature in range(len(starts) - 1):
        first, stop = uint64(starts[feature]), uint64(starts[feature + 1])
        if postings[first] != postings[stop - uint64(1)]:
            kind = min(stop - first, uint64(_ORDERED_LENGTHS))
            to = uint64(cursors[1, kind])
            for at in range(stop - first):
                ordered[to + at] = postings[first + at]
            lengths[cursors[0, kind]] = stop - first
            cursors[0, kind] += 1
            cursors[1, kind] += np.int64(stop - first)


class Product:
    """The shared features' part of ``Φ Φᵀ V`` for up to eight columns, added up over shards."""

    def __init__(self, vectors: ndarray) -> None:
        self._columns = vectors.shape[1]
        self.width = 1 if self._columns == 1 else LANES
        # A document's input and output lie side by side: adding hits the lines just summed.
        self._state = np.zeros((len(vectors), 2, self.width))
        self._state[:, 0, : self._columns] = vectors

    def add(self, lists: ShardLists, scales: ndarray = UNSCALED) -> None:
        """Add a shard, whose features have float32 ``scales`` of shape (features, width)."""
        add = _add_one if self.width == 1 else _add_lanes
        add(lists, scales.ravel(), self._state.ravel())

    def result(self) -> ndarray:
        return self._state[:, 1, : self._columns]


@compiled
def _add_one(lists: ShardLists, scales: ndarray, state: ndarray) -> None:
    one, two, three, four = uint64(1), uint64(2), uint64(3), uint64(4)
    (lengths, postings, _), first = lists, uint64(0)
    for feature in range(len(lengths)):
        at, stop = first, first + uint64(lengths[feature])
        # Four sums, so that no addition waits for the one before it.
        a = b = c = d = 0.0
        while at + four <= stop:
            a += state[two * postings[at]]
            b += state[two * postings[at + one]]
            c += state[two * postings[at + two]]
            d += state[two * postings[at + three]]
            at += four
        while at < stop:
            a += state[two * postings[at]]
            at += one
        total = (a + b) + (c + d)
        if len(scales):
            total *= np.float64(scales[feature]) ** 2
        for place in range(first, stop):
            state[two * postings[place] + one] += total
        first = stop


@compiled
def _add_lanes(lists: ShardLists, scales: ndarray, state: ndarray) -> None:
    (lengths, postings, _), first = lists, uint64(0)
    for feature in range(len(lengths)):
        stop, total = first + uint64(lengths[feature]), zeros_like(state)
        for at in range(first, stop):
            total = total + load(state, 2 * LANES * np.int64(postings[at]))
        if len(scales):
            scale = load(scales, LANES * feature)
            total = total * (scale * scale)
        for at in range(first, stop):
            out = 2 * LANES * np.int64(postings[at]) + LANES
            store(state, out, load(state, out) + total)
        first = stop


@compiled
def add_squares(lists: ShardLists, scales: ndarray, diagonal: ndarray) -> None:
    """Add each document's squared, scaled values to ``diagonal``."""
    (lengths, postings, _), first = lists, uint64(0)
    for feature in range(len(lengths)):
        stop = first + uint64(lengths[feature])
        square = np.float64(scales[feature]) ** 2 if len(scales) else 1.0
        previous, earlier = np.int64(-1), 0
        for at in range(first, stop):
            document = postings[at]
            # A value is a run of equal documents, and the first c odd numbers sum to c².
            earlier = (earlier + 1) * (document == previous)
            diagonal[document] += (2 * earlier + 1) * square
            previous = np.int64(document)
        first = stop
