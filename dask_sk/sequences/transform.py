"""Spreading a table's value for each word over the words near it, with the kernel's weights.

A weight depends only on the XOR of two words, so the Walsh-Hadamard transform diagonalises this.
The eigenvalue at an index depends only on how many of its bases are not 0.

That holds for any order of the bases. A table puts a word's middle first and its two ends last, so
that the reverse complements of one small block's words are those of another.
"""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy import ndarray, uint32, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.compute.lanes import LANES, in_every_lane, load, prefetch, store, zeros_like
from dask_sk.inference.gapped import GappedMap, krawtchouk
from dask_sk.sequences.words import mismatches, other_strand

# The last two bases are transformed, scaled and transformed back by one small matrix.
_LEAF = 16
_HADAMARD = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]])
# A smaller table is not worth sharing among threads.
_SHARED_CELLS = 4**8
END_BASES = 3


def cells_of(words: Any, length: int) -> Any:
    """Where a table has these words."""
    end = 2 * min(END_BASES, length // 2)
    first, rest = words >> 2 * length - end, words & (1 << 2 * length - end) - 1
    return rest >> end << 2 * end | first << end | rest & (1 << end) - 1


@cache
def _leaves(features: GappedMap) -> ndarray:
    """The matrix of a leaf, for each number of the other bases that are not 0."""
    length, weights = features.length, features.weights
    eigenvalues = weights @ np.array(krawtchouk(length)[: len(weights)], float) / 4**length
    own = np.array([bool(high) + bool(low) for high in range(4) for low in range(4)])
    both = np.kron(_HADAMARD, _HADAMARD)
    return np.array([both * eigenvalues[others + own] @ both for others in range(length - 1)])


def spread(features: GappedMap, counts: ndarray, each: Callable[..., Any] = map) -> ndarray:
    """For (columns, cells) whole numbers, each word's sum of them times ``w``, over the strands.

    ``each`` is a `map`, which may use several threads. That changes no bit of the result.
    """
    tables, leaves = np.empty(counts.shape), _leaves(features)
    parts = 4 if (cells := counts.shape[1]) >= _SHARED_CELLS else 1

    def run(step: Callable[[int, int], None]) -> None:
        list(each(step, *zip(*product(range(len(tables)), range(parts)), strict=True)))

    def fill(column: int, part: int) -> None:
        strands = not features.single_strand
        _add_strands(counts[column], features.length, strands, part, parts, tables[column])

    def first_base(column: int, part: int) -> None:
        _butterflies(tables[column], part * cells // 16, cells // 16, cells // 4)

    def other_bases(column: int, part: int) -> None:
        _convolve(tables[column].reshape(parts, -1)[part], leaves[bool(part) :])

    for step in (fill, first_base, other_bases, first_base) if parts > 1 else (fill, other_bases):
        run(step)
    return tables


@compiled
def _add_strands(
    counts: ndarray, length: int, has_two: bool, part: int, parts: int, table: ndarray
) -> None:
    """Write each word's count plus that of its reverse complement, for a part of the blocks."""
    ends = 2 * min(END_BASES, length // 2)
    size, blocks = 4**ends, 4 ** (length - ends)
    opposites = np.array([other_strand(cell, ends) for cell in range(size)], uint32)
    for block in range(blocks * part // parts, blocks * (part + 1) // parts):
        ours, out = counts[block * size :], table[block * size :]
        theirs = counts[other_strand(block, length - ends) * size :]
        for cell in range(0, size, LANES):
            prefetch(theirs, cell)
        for cell in range(size):
            out[cell] = np.float64(ours[cell]) + has_two * theirs[opposites[cell]]


@inlined
def _inlined_butterflies(table: ndarray, start: int, count: int, stride: int) -> None:
    for at in range(start, start + count, LANES):
        a, b = load(table, at), load(table, at + stride)
        c, d = load(table, at + 2 * stride), load(table, at + 3 * stride)
        store(table, at, (a + b) + (c + d))
        store(table, at + stride, (a - b) + (c - d))
        store(table, at + 2 * stride, (a + b) - (c + d))
        store(table, at + 3 * stride, (a - b) - (c - d))


@compiled
def _butterflies(table: ndarray, start: int, count: int, stride: int) -> None:
    """Transform one base, whose four values lie ``stride`` apart, for some of the cells."""
    _inlined_butterflies(table, start, count, stride)


@compiled
def _convolve(table: ndarray, leaves: ndarray) -> None:
    """Transform, scale and transform back, depth first so that most of it stays in the cache."""
    for at in range(0, len(table), _LEAF):
        size = _LEAF
        while size < len(table) and not at & (4 * size - 1):
            size *= 4
        while size > _LEAF:
            size //= 4
            _inlined_butterflies(table, at, size, size)
        first = _LEAF * _LEAF * np.int64(mismatches(uint32(at), uint32(0)))
        left = right = zeros_like(table)
        for row in range(_LEAF):
            value = in_every_lane(table[uint64(at + row)])
            left = left + value * load(leaves, first + _LEAF * row)
            right = right + value * load(leaves, first + _LEAF * row + LANES)
        store(table, at, left)
        store(table, at + LANES, right)
        while size < len(table) and not (at + _LEAF) & (4 * size - 1):
            _inlined_butterflies(table, at + _LEAF - 4 * size, size, size)
            size *= 4


def meet(features: GappedMap, words: ndarray, counts: ndarray | None, others: ndarray) -> ndarray:
    """The kernel between one sequence, which has these words so many times, and each other word."""
    length = features.length
    table = np.bincount(cells_of(words, length), counts, 4**length).astype(np.int64, copy=False)
    return spread(features, table[None])[0].take(cells_of(others, length))
