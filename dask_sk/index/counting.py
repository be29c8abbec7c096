"""Counting a tile: the exact inner products between two partitions' documents.

A `Layer` takes any values in the rows, but only ones in the columns. So the columns' values are
split into ``1 + extra``, as are the rows' where they meet an extra:

    r c = r · 1 + 1 · extra(c) + extra(r) · extra(c)

Extras are few. The second term is therefore counted with the sides swapped, and the third with a
layer for each binary digit of ``extra(c)``.
"""

import math

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled
from dask_sk.compute.lanes import LANES, prefetch, transpose_lanes
from dask_sk.compute.lookup import directory, join
from dask_sk.index.layer import Layer, Lists, padded
from dask_sk.index.postings import Index

_SQUARE = 64


def count_type(largest: int) -> np.dtype:
    """The narrowest unsigned type, from 16 bits up, that holds ``largest``."""
    return np.promote_types(np.min_scalar_type(largest), np.uint16)


class TileCounter:
    """One partition's index, laid out once for all the tiles whose columns it is."""

    def __init__(self, index: Index) -> None:
        self._size, self._largest = len(index.diagonal), int(index.diagonal.max())
        ones = Lists(index.keys, index.starts, index.postings)
        self._extras: Lists | None = None
        if not np.array_equal(*index.totals):
            ones, self._extras = _split(ones, np.arange(len(index.keys), dtype=np.uint32))
            self._directory = directory(self._extras.keys)
            self._digits = _digit_layers(self._extras, self._size)
        self._ones = Layer(ones, self._size)

    def count(self, rows: Index) -> ndarray:
        """The (row documents, column documents) counts, in a type that cannot overflow."""
        # Cauchy-Schwarz bounds every entry by the two diagonals.
        dtype = count_type(math.isqrt(int(rows.diagonal.max()) * self._largest))
        counts = np.zeros((len(rows.diagonal), padded(self._size)), dtype)
        lists = Lists(rows.keys, rows.starts, rows.postings)
        shared = self._ones.add(lists, rows.totals[0], counts)
        if self._extras is not None:
            met = shared[join(rows.keys[shared], self._extras.keys, self._directory)[0]]
            self._add_extras(*_split(lists, met), self._extras, counts)
        return counts[:, : self._size]

    def _add_extras(
        self, row_ones: Lists, row_extras: Lists, extras: Lists, counts: ndarray
    ) -> None:
        swapped = np.zeros((counts.shape[1], padded(len(counts))), counts.dtype)
        Layer(row_ones, len(counts)).add(extras, extras.sizes(self._size), swapped)
        _add_transposed(swapped, counts)
        sizes = row_extras.sizes(len(counts))
        for layer in self._digits:
            layer.add(row_extras, sizes, counts)


def _split(lists: Lists, features: ndarray) -> tuple[Lists, Lists]:
    """Some features' lists without their repeats, and those repeats."""
    keys = lists.keys[features]
    starts, ones, extras = _split_postings(features, lists)
    repeated = np.flatnonzero(np.diff(starts[1]))
    extra_starts = np.append(starts[1, repeated], starts[1, -1])
    return Lists(keys, starts[0], ones), Lists(keys[repeated], extra_starts, extras)


@compiled
def _split_postings(features: ndarray, lists: Lists) -> tuple[ndarray, ndarray, ndarray]:
    (_, starts, postings), new_starts = lists, np.zeros((2, len(features) + 1), np.uint32)
    ones, extras = np.empty_like(postings), np.empty_like(postings)
    kept = repeats = uint64(0)
    for number, feature in enumerate(features):
        previous = np.int64(-1)
        for at in range(uint64(starts[feature]), uint64(starts[feature + 1])):
            # Writing to both and moving on in one spares an unpredictable branch.
            ones[kept] = extras[repeats] = document = postings[at]
            kept += uint64(document != previous)
            repeats += uint64(document == previous)
            previous = np.int64(document)
        new_starts[0, number + 1], new_starts[1, number + 1] = kept, repeats
    return new_starts, ones[:kept], extras[:repeats]


def _digit_layers(lists: Lists, size: int) -> list[Layer]:
    features = np.repeat(np.arange(len(lists.keys)), np.diff(lists.starts))
    runs = np.flatnonzero(np.diff(features * size + lists.postings, prepend=-1))
    values, layers = np.diff(runs, append=len(features)), []
    for shift in range(int(values.max()).bit_length()):
        held = runs[values >> shift & 1 == 1]
        firsts = np.flatnonzero(np.diff(features[held], prepend=-1))
        starts = np.append(firsts, len(held)).astype(np.uint32)
        digit = Lists(lists.keys[features[held[firsts]]], starts, lists.postings[held])
        layers.append(Layer(digit, size, shift))
    return layers


@compiled
def _add_transposed(swapped: ndarray, counts: ndarray) -> None:
    """``counts += swapped.T``, by small squares: a whole column falls in one cache set."""
    square = np.zeros((_SQUARE, _SQUARE), counts.dtype)
    for top in range(0, len(counts), _SQUARE):
        for left in range(0, len(swapped), _SQUARE):
            for j in range(0, _SQUARE, LANES):
                start = (left + j) * swapped.shape[1] + top
                for k in range(LANES):
                    prefetch(swapped, start + (k + 2 * LANES) * swapped.shape[1])
                    prefetch(swapped, start + (k + 2 * LANES) * swapped.shape[1] + 32)
                for i in range(0, _SQUARE, LANES):
                    transpose_lanes(square, i * _SQUARE + j, swapped, start + i)
            for i in range(min(_SQUARE, len(counts) - top)):
                for j in range(_SQUARE):
                    counts[uint64(top + i), uint64(left + j)] += square[i, j]
