"""Compiled extraction of character n-grams. It gives what `FeatureMap.extract` does."""

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.inference import FeatureMap
from dask_sk.inference.kernels import COMMON_BITS, SEED, mix, ngram_keys
from dask_sk.inference.text import CodePoints

_mix = inlined(mix)

# A kernel as compiled loops take it: the value of each count from 1, and `by_minimum`.
Valuation = tuple[ndarray, bool]
Buffers = tuple[ndarray, ndarray, ndarray]


def counts_ngrams(features: FeatureMap) -> bool:
    """Whether these loops serve it. Any other substrings are extracted with NumPy."""
    return features.definition.substrings is ngram_keys


def valuation(features: FeatureMap, documents: CodePoints) -> Valuation:
    counts = np.arange(1, documents.lengths.max(initial=0) + 2, dtype=np.uint32)
    values = features.definition.value(counts).astype(np.uint32, copy=False)
    # The compiled loops check no bounds, and have room for one posting an occurrence.
    assert (values - 1 < counts).all()
    return values, features.definition.by_minimum


@compiled
def hash_ngrams(codes: ndarray, n: int, keys: ndarray) -> int:
    """Write what `ngram_keys` gives, and return how many keys those are."""
    count = max(len(codes) - n + 1, 0)
    keys[:count] = uint64(n) * uint64(SEED)
    for at in range(0, n, 3):
        a, b, c = codes[at:], codes[min(at + 1, n - 1) :], codes[min(at + 2, n - 1) :]
        for i in range(count):
            word = uint64(a[i]) | uint64(b[i]) << uint64(21) | uint64(c[i]) << uint64(42)
            keys[i] = _mix(keys[i] ^ word)
    return count


@inlined
def key_at(codes: ndarray, start: uint64, n: int) -> uint64:
    """The key of one n-gram, as `hash_ngrams` gives it."""
    key, last = uint64(n) * uint64(SEED), start + uint64(n - 1)
    for step in range(0, n, 3):
        at = start + uint64(step)
        b, c = codes[min(at + uint64(1), last)], codes[min(at + uint64(2), last)]
        key = _mix(key ^ (uint64(codes[at]) | uint64(b) << uint64(21) | uint64(c) << uint64(42)))
    return key


@compiled
def occurrence_key(key: uint64, earlier: uint64) -> uint64:
    """The key of an n-gram's occurrence after ``earlier`` others."""
    return key ^ (_mix(earlier) >> uint64(COMMON_BITS))


@compiled
def table_size(count: int) -> int:
    # A sparse table spares mispredicted probes; a huge one must spare memory instead.
    wanted = max(2 * count, min(8 * count, 1 << 13), min(4 * count, 1 << 20))
    size = 16
    while size < wanted:
        size *= 2
    return size


@compiled
def make_buffers(starts: ndarray, spare: int = 0) -> Buffers:
    """The keys, values and table that `document_features` needs for any of these documents.

    The first two have room for ``spare`` more features.
    """
    longest = 1
    for document in range(len(starts) - 1):
        longest = max(longest, starts[document + 1] - starts[document])
    table = np.empty(table_size(longest), np.uint32)
    return np.empty(longest + spare, uint64), np.empty(longest + spare, np.uint32), table


@compiled
def _count_distinct(keys: ndarray, count: int, values: ndarray, table: ndarray) -> np.int64:
    """Move the distinct keys to the front, with their counts in ``values``."""
    size = table_size(count)
    table[:size] = 0
    mask, one, distinct = uint64(size - 1), uint64(1), uint64(0)
    for i in range(count):
        key = keys[i]
        slot = key & mask
        while table[slot] and keys[table[slot] - one] != key:
            slot = (slot + one) & mask
        if table[slot]:
            values[table[slot] - one] += 1
        else:
            keys[distinct], values[distinct] = key, 1
            distinct += one
            table[slot] = distinct
    return np.int64(distinct)


@compiled
def document_features(
    codes: ndarray, kernel: Valuation, n: int, buffers: Buffers
) -> tuple[int, int]:
    """Write one document's features of length ``n`` to the keys and values.

    It returns how many there are, and how many distinct n-grams, which come first.
    """
    (by_count, by_minimum), (keys, values, table) = kernel, buffers
    distinct = count = _count_distinct(keys, hash_ngrams(codes, n, keys), values, table)
    for i in range(count):
        values[i] = by_count[values[i] - np.uint32(1)]
    if by_minimum:
        for i in range(count):
            for earlier in range(1, values[i]):
                keys[count] = occurrence_key(keys[i], uint64(earlier))
                count += 1
        values[:count] = 1
    return count, distinct


@compiled
def distinct_ngrams(
    codes: ndarray, n: int, keys: ndarray, left: ndarray, table: ndarray
) -> np.int64:
    """Write the keys of a document's n-grams once each, and return how many they are.

    It is twice as fast as counting them, since no branch depends on a key. In each round the last
    key to claim a slot is kept, its repeats are dropped, and the others are ``left`` for the next.
    """
    count, distinct, shift = uint64(hash_ngrams(codes, n, left)), uint64(0), uint64(0)
    mask = uint64(table_size(np.int64(count)) - 1)
    while count:
        for i in range(count):
            table[left[i] >> shift & mask] = i
        losers = uint64(0)
        for i in range(count):
            key = left[i]
            winner = uint64(table[key >> shift & mask])
            is_lost = uint64(left[winner] != key)
            keys[distinct] = left[losers] = key
            distinct += uint64(winner == i)
            losers += is_lost
        count, shift = losers, (shift + uint64(13)) % uint64(39)
    return np.int64(distinct)


def position_keys(codes: ndarray, features: FeatureMap, n: int) -> ndarray:
    """The keys of the substrings at each position, with the positions along the last axis."""
    if not counts_ngrams(features):
        return features.definition.substrings(codes, n)
    keys = np.empty(len(codes), uint64)
    return keys[: hash_ngrams(codes, n, keys)]
