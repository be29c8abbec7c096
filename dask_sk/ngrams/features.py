"""A document's features, as 64-bit keys. Every kernel is an inner product of them."""

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.ngrams.kernels import Kernel, Valuation

HASH_VERSION = 1
# All occurrences of an n-gram share this many leading bits.
_COMMON_BITS = 12
Buffers = tuple[ndarray, ndarray, ndarray]


@inlined
def _mix(x: uint64) -> uint64:
    """The SplitMix64 finaliser, a bijection."""
    x = (x ^ (x >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> uint64(27))) * uint64(0x94D049BB133111EB)
    return x ^ (x >> uint64(31))


@compiled
def hash_ngrams(codes: ndarray, n: int, keys: ndarray) -> int:
    """Write the key of the n-gram at each position, and return how many there are.

    Three 21-bit code points enter each round, so keys cannot collide for n up to 3.
    """
    count = max(len(codes) - n + 1, 0)
    keys[:count] = uint64(n) * uint64(0x9E3779B97F4A7C15)
    for at in range(0, n, 3):
        # The last round repeats a code point in place of those past the n-gram's end.
        a, b, c = codes[at:], codes[min(at + 1, n - 1) :], codes[min(at + 2, n - 1) :]
        for i in range(count):
            word = uint64(a[i]) | uint64(b[i]) << uint64(21) | uint64(c[i]) << uint64(42)
            keys[i] = _mix(keys[i] ^ word)
    return count


@inlined
def key_at(codes: ndarray, start: uint64, n: int) -> uint64:
    """The key of one n-gram, as `hash_ngrams` gives it."""
    key, last = uint64(n) * uint64(0x9E3779B97F4A7C15), start + uint64(n - 1)
    for step in range(0, n, 3):
        at = start + uint64(step)
        b, c = codes[min(at + uint64(1), last)], codes[min(at + uint64(2), last)]
        key = _mix(key ^ (uint64(codes[at]) | uint64(b) << uint64(21) | uint64(c) << uint64(42)))
    return key


@compiled
def occurrence_key(key: uint64, earlier: uint64) -> uint64:
    """The key of an n-gram's occurrence after ``earlier`` others."""
    return key ^ (_mix(earlier) >> uint64(_COMMON_BITS))


@compiled
def _table_size(count: int) -> int:
    # A sparse table spares mispredicted probes; a huge one must spare memory instead.
    wanted = max(2 * count, min(8 * count, 1 << 13), min(4 * count, 1 << 20))
    size = 16
    while size < wanted:
        size *= 2
    return size


@compiled
def make_buffers(starts: ndarray) -> Buffers:
    """The keys, values and table that `document_features` needs for any of these documents."""
    longest = 1
    for document in range(len(starts) - 1):
        longest = max(longest, starts[document + 1] - starts[document])
    table = np.empty(_table_size(longest), np.uint32)
    return np.empty(longest, uint64), np.empty(longest, np.uint32), table


@compiled
def _count_distinct(keys: ndarray, count: int, values: ndarray, table: ndarray) -> np.int64:
    """Move the distinct keys to the front, with their counts in ``values``."""
    size = _table_size(count)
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
def _number_occurrences(keys: ndarray) -> None:
    seen = {uint64(0): 0}
    for i in range(len(keys)):
        earlier = seen.setdefault(keys[i], 0)
        seen[keys[i]] = earlier + 1
        keys[i] = occurrence_key(keys[i], uint64(earlier))


def position_keys(codes: ndarray, n: int, by_minimum: bool = False) -> ndarray:
    """The key of the feature to which the n-gram at each position of a document belongs."""
    keys = np.empty(len(codes), uint64)
    keys = keys[: hash_ngrams(codes, n, keys)]
    if by_minimum:
        _number_occurrences(keys)
    return keys


def position_shares(codes: ndarray, n: int, kernel: Kernel) -> ndarray:
    """What the n-gram at each position adds to the value of its feature."""
    _, ngram, counts = np.unique(position_keys(codes, n), return_inverse=True, return_counts=True)
    if not kernel.by_minimum:
        return (kernel.value(counts) / counts)[ngram]
    earlier = ngram.argsort(kind="stable").argsort() - (counts.cumsum() - counts)[ngram]
    return earlier < kernel.value(counts)[ngram]
