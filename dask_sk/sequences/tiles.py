"""Counting a tile of a gapped kernel.

Two words with at most ``d`` mismatches are equal under some mask with ``d`` gaps, so each mask
joins the two sides by hashing. A pair with ``m`` mismatches is met ``C(l - m, d - m)`` times.
"""

from math import comb
from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint32, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.compute.lanes import prefetch
from dask_sk.inference.gapped import GappedMap, masks_of
from dask_sk.inference.text import CodePoints
from dask_sk.sequences.squares import squares_of
from dask_sk.sequences.transform import meet
from dask_sk.sequences.words import Words, mismatches

# Seconds on one core: for two words that a mask joins, a word under a mask, and a table's cell.
PER_PAIR, _PER_WORD, PER_CELL = 15e-9, 80e-9, 8e-9


class WordCounts(NamedTuple):
    """Each sequence's distinct words, as in `Words`, and how often it has each."""

    starts: ndarray
    words: ndarray
    counts: ndarray
    diagonal: ndarray


def count_words(sequences: CodePoints, features: GappedMap, length: int) -> WordCounts:
    found = Words.of(sequences, length)
    edges = np.arange(len(found.starts)) << 32
    both, counts = np.unique_counts(edges[:-1].repeat(np.diff(found.starts)) | found.words)
    own = both.searchsorted(edges), both.astype(uint32), counts.astype(uint32)
    return WordCounts(*own, squares_of(found, features))


def seconds_a_pair(features: GappedMap, words: float, side: int) -> float:
    """For sequences of so many words, in a tile with so many of them on each side."""
    masks = comb(features.length, len(features.weights) - 1)
    return PER_PAIR * _joined_share(features) * words**2 + _PER_WORD * masks * words / side


def _joined_share(features: GappedMap) -> float:
    """How many times the masks join two random words, on the strands that count."""
    length, gaps = features.length, len(features.weights) - 1
    return (2 - features.single_strand) * comb(length, gaps) / 4 ** (length - gaps)


class WordCounter:
    """One partition's words, for all the tiles whose columns it is."""

    def __init__(self, columns: WordCounts, features: GappedMap) -> None:
        self._columns, self._features = columns, features
        length, gaps = features.length, len(features.weights) - 1
        self._masks = masks_of(length, gaps)
        self._shares = features.weights / [comb(length - m, gaps - m) for m in range(gaps + 1)]

    def count(self, rows: WordCounts) -> ndarray:
        """The (row sequences, column sequences) raw kernel."""
        (starts, words, counts, _), features = self._columns, self._features
        sizes, tile = np.diff(starts), np.zeros((len(rows.diagonal), len(starts) - 1))
        joining = PER_PAIR * _joined_share(features) * sizes * len(rows.words)
        is_long = joining > PER_CELL * (4**features.length + len(rows.words)) + 1e-4
        for column in np.flatnonzero(is_long):
            own = slice(starts[column], starts[column + 1])
            terms = meet(features, words[own], counts[own], rows.words) * rows.counts
            tile[:, column] = np.bincount(_owners(rows.starts), terms, len(tile))
        if (is_short := ~is_long.repeat(sizes)).any():
            entries = np.column_stack([words, _owners(starts), counts]).astype(uint32)[is_short]
            entries = np.tile(entries, (len(strands := features.both_strands(entries[:, 0])), 1))
            entries[:, 0] = np.concatenate(strands)
            _join(rows, entries, np.array(self._masks, uint32), self._shares, tile)
        return tile


def _owners(starts: ndarray) -> ndarray:
    return np.arange(len(starts) - 1).repeat(np.diff(starts))


@inlined
def _bucket(masked: uint32, shift: uint64) -> uint64:
    return uint64(masked) * uint64(0x9E3779B97F4A7C15) >> shift


@compiled
def _join(
    rows: WordCounts, entries: ndarray, masks: ndarray, shares: ndarray, tile: ndarray
) -> None:
    """Add what each mask joins. An entry is a word of a column, that column, and a count."""
    (starts, words, counts, _), bits = rows, 1
    while 1 << bits < len(entries):
        bits += 1
    edges, shift = np.empty((1 << bits) + 1, uint32), uint64(64 - bits)
    grouped, last = np.empty_like(entries), len(words) - 1
    for mask in masks:
        edges[:] = 0
        for i in range(len(entries)):
            edges[_bucket(entries[i, 0] & mask, shift)] += 1
        for bucket in range(1, len(edges)):
            edges[bucket] += edges[bucket - 1]
        for i in range(len(entries)):
            bucket = _bucket(entries[i, 0] & mask, shift)
            edges[bucket] -= 1
            for field in range(3):
                grouped[edges[bucket], field] = entries[i, field]
        for row in range(len(tile)):
            for i in range(starts[row], starts[row + 1]):
                prefetch(edges, _bucket(words[min(i + 16, last)] & mask, shift))
                prefetch(grouped, 3 * edges[_bucket(words[min(i + 8, last)] & mask, shift)])
                word, bucket = words[i], _bucket(words[i] & mask, shift)
                for at in range(uint64(edges[bucket]), uint64(edges[bucket + uint64(1)])):
                    if not (grouped[at, 0] ^ word) & mask:
                        share = shares[mismatches(grouped[at, 0], word)]
                        tile[uint64(row), grouped[at, 1]] += share * counts[i] * grouped[at, 2]
