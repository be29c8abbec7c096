"""The product of any row documents' features with column documents' binary ones.

The join gives each row document a list of the features that it shares with the columns. One that
few column documents hold adds to those directly. A frequent one is a row of bits, one per column
document, and those rows are added up with carry-save adders.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled
from dask_sk.compute.lanes import LANES, copy_lanes, prefetch
from dask_sk.compute.lookup import directory, join
from dask_sk.index.adders import AHEAD, BLOCK, GROUP, add_bit_rows

# A frequent feature's entry is the offset of its bit row. A rare one's is this flag, the start of
# its postings and, in the last three bits, their number less one.
_RARE_FLAG = 1 << 31
_RARE_AT_ONCE = 512


class Lists(NamedTuple):
    """Posting lists, as in an `Index`."""

    keys: ndarray
    starts: ndarray
    postings: ndarray

    def sizes(self, documents: int) -> ndarray:
        """How many postings each document has."""
        return np.bincount(self.postings, minlength=documents)


def padded(columns: int) -> int:
    """The width of the counts that a layer adds to."""
    return -(-columns // BLOCK) * BLOCK


class Layer:
    """Lists with no repeats over ``size`` column documents, each worth ``1 << shift``."""

    def __init__(self, lists: Lists, size: int, shift: int = 0) -> None:
        self._keys, self._directory, self._shift = lists.keys, directory(lists.keys), shift
        self._postings = np.concatenate([lists.postings, np.zeros(LANES, lists.postings.dtype)])
        lengths = np.diff(lists.starts)
        frequent = np.flatnonzero(lengths > LANES)
        self._entries = lists.starts[:-1] << 3 | (lengths - 1) | _RARE_FLAG
        self._entries[frequent] = LANES * np.arange(1, len(frequent) + 1)
        # Row 0 is empty, and pads the adders' groups.
        self._bit_rows = _aligned_zeros((padded(size) // BLOCK, len(frequent) + 1, LANES))
        _set_bits(frequent, lists, self._bit_rows.view(np.uint8))

    def add(self, rows: Lists, sizes: ndarray, counts: ndarray) -> ndarray:
        """Add the product with row documents of ``sizes`` postings; give their shared features."""
        ours, theirs = join(rows.keys, self._keys, self._directory)
        # A row's part of `lists` fills with bit rows from its front, and rare ones from its back.
        edges = np.append(0, np.cumsum(sizes.astype(np.int64) + GROUP + AHEAD))
        lists = np.empty(edges[-1], np.uint32)
        ends = np.stack([edges[:-1], edges[1:] - 1]).astype(np.uint32)
        _fill_lists(ours, self._entries[theirs], rows, ends, lists)
        _add_rare(lists, edges, ends[1], self._postings, self._shift, counts)
        add_bit_rows(lists, edges, ends[0], self._bit_rows, self._shift, counts)
        return ours


def _aligned_zeros(shape: tuple[int, ...]) -> ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + LANES, uint64)
    skip = -spare.ctypes.data % 64 // 8
    return spare[skip : skip + size].reshape(shape)


@compiled
def _set_bits(frequent: ndarray, lists: Lists, bit_rows: ndarray) -> None:
    _, starts, postings = lists
    for row in range(len(frequent)):
        for at in range(uint64(starts[frequent[row]]), uint64(starts[frequent[row] + 1])):
            document = uint64(postings[at])
            block, bit = document // uint64(BLOCK), document % uint64(BLOCK) >> uint64(6)
            bit_rows[block, row + 1, document & uint64(63)] |= uint64(1) << bit


@compiled
def _fill_lists(
    features: ndarray, entries: ndarray, rows: Lists, ends: ndarray, lists: ndarray
) -> None:
    """Add each shared feature's entry to the lists of the row documents that hold it."""
    _, starts, postings = rows
    for pair in range(len(features)):
        feature, entry = uint64(features[pair]), entries[pair]
        side = np.int64(entry >= _RARE_FLAG)
        step = 1 - 2 * side
        for at in range(uint64(starts[feature]), uint64(starts[feature + uint64(1)])):
            row = postings[at]
            end = ends[uint64(side), row]
            lists[end] = entry
            ends[uint64(side), row] = end + step
            prefetch(lists, end + 16 * step)


@compiled
def _add_rare(
    lists: ndarray, edges: ndarray, ends: ndarray, postings: ndarray, shift: int, counts: ndarray
) -> None:
    """Gather a row's columns first, so that the loads overlap and no loop is short."""
    columns = np.empty(LANES * _RARE_AT_ONCE, postings.dtype)
    worth = uint64(1) << uint64(shift)
    for row in range(len(ends)):
        for start in range(ends[row] + 1, edges[row + 1], _RARE_AT_ONCE):
            stop, count = min(start + _RARE_AT_ONCE, edges[row + 1]), uint64(0)
            if stop - start > 64:
                for line in range(0, counts.shape[1], 32):
                    prefetch(counts, row * counts.shape[1] + line)
            for at in range(uint64(start), uint64(stop)):
                entry = uint64(lists[at]) ^ uint64(_RARE_FLAG)
                copy_lanes(columns, count, postings, entry >> uint64(3))
                count += (entry & uint64(7)) + uint64(1)
            for at in range(count):
                counts[uint64(row), columns[at]] += worth
