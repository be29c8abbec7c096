"""A segment's prefix trees as a run of records, each with one n of some trees.

A record is uint32 words: its n and three counts, and then the arrays of `Level` in order, padded
to an even number. Nodes are numbered from 1 in each slice, in the order of their records.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.compute.jit import compiled

# A tree lies in the slice that the leading bits of its root's key give.
SLICE_BITS = 10
SLICES = 1 << SLICE_BITS
_HEADER = 4


class Level(NamedTuple):
    """The nodes of one n. A node's documents are its children's, corrected by its postings."""

    keys: ndarray  # of the nodes that it adds
    parents: ndarray  # 0 for a root
    lists: ndarray  # of each posting: twice its node, and one more if it subtracts
    repeats: ndarray  # triples of a node, a document and its value there, where that is above 1
    documents: ndarray  # of each posting, as uint16


@compiled
def record_at(words: ndarray, at: int) -> tuple[np.int64, Level, int]:
    """The n and the arrays of the record that starts here, and where the next one starts."""
    nodes, postings, repeats = np.int64(words[at + 1]), words[at + 2], words[at + 3]
    keys = at + _HEADER
    parents, lists = keys + 2 * nodes, keys + 3 * nodes
    triples = lists + postings
    documents = triples + repeats
    stop = documents + (postings + 1) // 2
    record = Level(
        words[keys:parents].view(np.uint64),
        words[parents:lists],
        words[lists:triples],
        words[triples:documents],
        words[documents:stop].view(np.uint16)[:postings],
    )
    return np.int64(words[at]), record, stop + stop % 2


@compiled
def append_record(words: ndarray, at: int, n: int, record: Level) -> tuple[ndarray, int]:
    """The words, in a longer array if they need one, and where they now end."""
    nodes, postings, repeats = len(record.keys), len(record.lists), len(record.repeats)
    most = at + _HEADER + 3 * nodes + 2 * postings + repeats + 2
    if most > len(words):
        longer = np.zeros(2 * most, np.uint32)
        _copy(words[:at], longer)
        words = longer
    words[at], words[at + 1], words[at + 2], words[at + 3] = n, nodes, postings, repeats
    _, place, stop = record_at(words, at)
    _copy(record.keys, place.keys)
    _copy(record.parents, place.parents)
    _copy(record.lists, place.lists)
    _copy(record.repeats, place.repeats)
    _copy(record.documents, place.documents)
    return words, stop


@compiled
def _copy(source: ndarray, target: ndarray) -> None:
    """Copy an array, several times faster than numba's assignment of slices."""
    for i in range(len(source)):
        target[i] = source[i]
