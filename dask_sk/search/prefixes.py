"""A document's rarest features, some of which any similar document must share.

Any ranking of the features gives exact results, so long as every document has the same one. A
sample's counts in a hash table are therefore enough.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.compute.lanes import prefetch
from dask_sk.search.vectors import Vectors, extract

UNRANKED = np.zeros(1, np.uint8)
_RANKS, _PER_DOUBLING, _MOST_COUNTED = 256, 16, 2**16 - 1
_SLOT_BITS, _AHEAD = (16, 24), 32


class Prefixes(NamedTuple):
    """Document ``d`` probes with the features from ``starts[d]`` to before ``starts[d + 1]``.

    Those before ``middles[d]`` are indexed too.
    """

    starts: ndarray
    middles: ndarray
    keys: ndarray
    values: ndarray  # empty, if all are 1


def rank_features(sample: Vectors) -> ndarray:
    """A table of ranks, which rise with the logarithm of a feature's count in the sample."""
    features = len(sample.documents.codes) * (sample.ngrams[1] - sample.ngrams[0] + 1)
    counts = np.zeros(1 << np.clip(features.bit_length() - 1, *_SLOT_BITS), np.uint16)
    _count(sample, counts)
    # Each count is spread over the ranks up to the next one's, so that few features tie.
    spread = np.arange(_MOST_COUNTED + 1)[:, None] + np.arange(_PER_DOUBLING) / _PER_DOUBLING
    ranks = np.minimum(_PER_DOUBLING * np.log2(1 + spread), _RANKS - 1).astype(np.uint8)
    return _replace_counts(counts, ranks)


@inlined
def _slot(table: ndarray, key: uint64) -> uint64:
    # Buckets of postings take the low bits, and the occurrences of an n-gram share the high ones.
    return key >> uint64(28) & uint64(len(table) - 1)


@compiled
def _count(sample: Vectors, counts: ndarray) -> None:
    keys = sample.keys
    for document in range(len(sample.documents.starts) - 1):
        count = extract(sample, document)
        for i in range(count):
            prefetch(counts, _slot(counts, keys[uint64(min(i + _AHEAD, count - 1))]))
            slot = _slot(counts, keys[i])
            counts[slot] += counts[slot] < _MOST_COUNTED


@compiled
def _replace_counts(counts: ndarray, ranks: ndarray) -> ndarray:
    table = np.empty(len(counts), np.uint8)
    for slot in range(len(counts)):
        table[slot] = ranks[counts[slot], slot & (_PER_DOUBLING - 1)]
    return table


def cut_prefixes(
    vectors: Vectors, ranks: ndarray, rests: tuple[float, float], kind: Any, has_values: bool
) -> Prefixes:
    """Prefixes that leave out at most these shares of a square: to be indexed, and to probe.

    Keys are cut to the type ``kind``.
    """
    (codes, starts), (low, high) = vectors.documents, vectors.ngrams
    room = len(codes) * (high - low + 1)
    keys, values = np.empty(room, kind), np.empty(room * has_values, np.uint32)
    prefixes = Prefixes(np.zeros_like(starts), np.zeros_like(starts[1:]), keys, values)
    _cut(vectors, ranks, rests, prefixes)
    return prefixes._replace(keys=keys[: prefixes.starts[-1]], values=values[: prefixes.starts[-1]])


@compiled
def _cut(vectors: Vectors, table: ndarray, rests: tuple[float, float], out: Prefixes) -> None:
    (starts, middles, kept_keys, kept_values), keys, values = out, vectors.keys, vectors.values
    ranks, squares, end = np.empty(len(keys), np.uint8), np.empty(_RANKS, np.int64), uint64(0)
    for document in range(len(middles)):
        count = extract(vectors, document)
        for i in range(count):
            prefetch(table, _slot(table, keys[uint64(min(i + _AHEAD, count - 1))]))
            ranks[i] = table[_slot(table, keys[i])]
        squares[:] = 0
        for i in range(count):
            squares[ranks[i]] += np.int64(values[i]) * np.int64(values[i])
        square, above = squares.sum(), -1
        for part in range(2):
            middles[document], last = end, _last_rank(squares, rests[part] * square)
            for i in range(count):
                kept_keys[end] = keys[i]
                if len(kept_values):
                    kept_values[end] = values[i]
                end += uint64((above < ranks[i]) & (ranks[i] <= last))
            above = last
        starts[document + 1] = end


@inlined
def _last_rank(squares: ndarray, rest: float) -> int:
    """The least rank above which the squares add up to ``rest`` or less."""
    last, above = _RANKS - 1, squares[-1]
    while last and above <= rest:
        last -= 1
        above += squares[last]
    return last
