"""Some sequences' words in buckets, so that a pass over them stays in the processor's cache."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint32, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.sequences.transform import END_BASES, cells_of
from dask_sk.sequences.words import Words

_CELL_BITS, _cell_of = 4 * END_BASES, inlined(cells_of)
_CELL = (1 << _CELL_BITS) - 1


class WordLists(NamedTuple):
    """Bucket ``b`` has the entries from ``edges[b]`` to before ``edges[b + 1]``.

    The high bits of a word's cell are its bucket. An entry is a sequence's number, and then the
    low bits.
    """

    edges: ndarray
    entries: ndarray

    @classmethod
    def of(cls, found: Words, length: int) -> "WordLists":
        assert len(found.starts) <= 1 << 32 - _CELL_BITS
        edges = np.zeros((4**length - 1 >> _CELL_BITS) + 2, np.int64)
        lists = cls(edges, np.empty_like(found.words))
        _sort(found, length, lists)
        return lists


@compiled
def _sort(found: Words, length: int, lists: WordLists) -> None:
    (starts, words), (edges, entries) = found, lists
    for word in words:
        edges[uint64(_cell_of(word, length) >> _CELL_BITS) + uint64(1)] += 1
    edges[:] = np.cumsum(edges)
    ends = edges.astype(uint64)
    for sequence in range(len(starts) - 1):
        for word in words[starts[sequence] : starts[sequence + 1]]:
            cell = _cell_of(word, length)
            bucket = uint64(cell >> _CELL_BITS)
            entries[ends[bucket]] = sequence << _CELL_BITS | cell & _CELL
            ends[bucket] += uint64(1)


@compiled
def scatter(lists: WordLists, values: ndarray, table: ndarray) -> None:
    """Add each sequence's value to the cell of each of its words."""
    for bucket in range(len(lists.edges) - 1):
        cells = table[bucket << _CELL_BITS :]
        for entry in lists.entries[lists.edges[bucket] : lists.edges[bucket + 1]]:
            cells[uint32(entry & _CELL)] += values[uint32(entry >> _CELL_BITS)]


@compiled
def gather(lists: WordLists, table: ndarray, sums: ndarray) -> None:
    """Add the cell of each of a sequence's words to its sum."""
    for bucket in range(len(lists.edges) - 1):
        cells = table[bucket << _CELL_BITS :]
        for entry in lists.entries[lists.edges[bucket] : lists.edges[bucket + 1]]:
            sums[uint32(entry >> _CELL_BITS)] += cells[uint32(entry & _CELL)]
