"""The inverted index: sorted feature keys, each with the documents that hold it."""

from collections.abc import Iterable

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled
from dask_sk.compute.postings import Index
from dask_sk.ngrams.features import Shard, document_features, make_buffers
from dask_sk.ngrams.kernels import Kernel, Valuation
from dask_sk.ngrams.text import CodePoints
from dask_sk.registry import KERNELS

# Postings are grouped one bucket at a time, so that the hash table stays in the cache.
_BUCKET_POSTINGS = 1 << 14

# A key and a document number for each posting, in document order, and the documents' totals.
_Found = tuple[ndarray, ndarray, ndarray]
# The same keys and numbers by the keys' leading bits, the buckets' edges, and how many bits.
_Buckets = tuple[ndarray, ndarray, ndarray, int]


def build_index(parts: Iterable[CodePoints], kernel: str, shard: Shard) -> Index:
    """Index one shard of the features of consecutive runs of documents."""
    found, count = list[_Found](), 0
    for part in parts:
        found.append(_collect(part, KERNELS[kernel], shard, count))
        count += len(part.starts) - 1
    totals = np.hstack([each[2] for each in found])
    buckets = _into_buckets(found, shard.bits)
    grouped = np.empty(len(buckets[1]), np.uint16 if count <= 1 << 16 else np.uint32)
    starts = np.empty(len(grouped) + 1, np.uint32)
    features = _group(buckets, shard.bits, starts, grouped)
    return Index(buckets[0][:features].copy(), starts[: features + 1].copy(), grouped, totals)


def _collect(part: CodePoints, kernel: Kernel, shard: Shard, first: int) -> _Found:
    keys, postings = np.empty(len(part.codes), uint64), np.empty(len(part.codes), np.uint32)
    totals = np.zeros((2, len(part.starts) - 1), uint64)
    count = _emit(part, kernel.valuation(part.starts), shard, first, (keys, postings, totals))
    if shard.bits:
        return keys[:count].copy(), postings[:count].copy(), totals
    return keys[:count], postings[:count], totals


@compiled
def _emit(part: CodePoints, kernel: Valuation, shard: Shard, first: int, out: _Found) -> uint64:
    (codes, starts), (keys, postings, totals) = part, out
    buffers, count = make_buffers(starts), uint64(0)
    found, values = buffers[:2]
    for document in range(len(starts) - 1):
        text = codes[starts[document] : starts[document + 1] - 1]
        before, squares = count, uint64(0)
        for i in range(document_features(text, kernel, shard, buffers)):
            squares += uint64(values[i]) * uint64(values[i])
            for _ in range(values[i]):
                keys[count] = found[i]
                count += uint64(1)
        postings[before:count] = first + document
        totals[0, document], totals[1, document] = count - before, squares
    return count


def _into_buckets(found: list[_Found], shard_bits: int) -> _Buckets:
    """A stable counting sort by the keys' leading bits. It empties the list as it goes."""
    total = sum(len(each[0]) for each in found)
    bits = min(max((total // _BUCKET_POSTINGS).bit_length(), 6), 10)
    edges = np.zeros((1 << bits) + 1, uint64)
    for at in range(len(found)):
        _histogram(found[at][0], shard_bits, bits, edges[1:])
    np.cumsum(edges, out=edges)
    buckets = np.empty(total, uint64), np.empty(total, np.uint32), edges.astype(np.int64), bits
    while found:
        _scatter(found.pop(0), shard_bits, edges, buckets)
    return buckets


@compiled
def _histogram(keys: ndarray, skip: int, bits: int, counts: ndarray) -> None:
    for key in keys:
        counts[key << uint64(skip) >> uint64(64 - bits)] += uint64(1)


@compiled
def _scatter(found: _Found, skip: int, cursors: ndarray, buckets: _Buckets) -> None:
    (keys, postings, _), (to_keys, to_postings, _, bits) = found, buckets
    for i in range(len(keys)):
        bucket = keys[i] << uint64(skip) >> uint64(64 - bits)
        at = cursors[bucket]
        cursors[bucket] = at + uint64(1)
        to_keys[at], to_postings[at] = keys[i], postings[i]


@compiled
def _group(buckets: _Buckets, shard_bits: int, starts: ndarray, grouped: ndarray) -> int:
    """Group each bucket's postings by key. The sorted distinct keys overwrite ``keys``' front."""
    keys, postings, edges, bucket_bits = buckets
    largest = 1
    for bucket in range(len(edges) - 1):
        largest = max(largest, edges[bucket + 1] - edges[bucket])
    numbers, sizes = np.empty(largest, np.uint32), np.empty(largest, np.uint32)
    distinct, order = np.empty(largest, uint64), np.empty(largest, np.uint32)
    table = np.empty(4 * largest + 4, np.uint32)
    features = 0
    for bucket in range(len(edges) - 1):
        at, stop = edges[bucket], edges[bucket + 1]
        count = _number_keys(keys[at:stop], table, numbers, distinct, sizes)
        _sort_keys(distinct[:count], shard_bits + bucket_bits, table, keys[features:], order)
        members = postings[at:stop]
        for rank in range(count):
            number = order[rank]
            starts[uint64(features + rank)] = at
            # Each size becomes the cursor at which its feature's postings go.
            sizes[number], at = at, at + sizes[number]
        for i in range(len(members)):
            grouped[sizes[numbers[i]]] = members[i]
            sizes[numbers[i]] += 1
        features += count
    starts[features] = len(postings)
    return features


@compiled
def _bits_for(count: int) -> int:
    """The bits that address a table of more than twice ``count`` slots."""
    bits = 1
    while 1 << bits <= 2 * count:
        bits += 1
    return bits


@compiled
def _number_keys(
    keys: ndarray, table: ndarray, numbers: ndarray, distinct: ndarray, sizes: ndarray
) -> np.int64:
    """Number the distinct keys in order of appearance, count each, and return how many."""
    size = 1 << _bits_for(len(keys))
    table[:size] = 0
    sizes[: len(keys)] = 0
    mask, one, count = uint64(size - 1), uint64(1), uint64(0)
    for i in range(len(keys)):
        key = keys[i]
        # Entering the key as if it were new leaves no unpredictable branch but a collision.
        distinct[count] = key
        slot = key & mask
        while True:
            entry = uint64(table[slot])
            number = entry - one + (count + one) * uint64(entry == 0)
            if distinct[number] == key:
                break
            slot = (slot + one) & mask
        table[slot] = number + one
        numbers[i] = number
        sizes[number] += 1
        count += uint64(entry == 0)
    return np.int64(count)


@compiled
def _sort_keys(keys: ndarray, skip: int, table: ndarray, ordered: ndarray, order: ndarray) -> None:
    """Sort evenly spread keys that share ``skip`` bits: a counting sort, then insertion."""
    bits = _bits_for(len(keys))
    left, right, one = uint64(skip), uint64(64 - bits), uint64(1)
    table[: 1 << bits] = 0
    for key in keys:
        table[key << left >> right] += 1
    total = 0
    for slot in range(1 << bits):
        table[slot], total = total, total + table[slot]
    for i in range(len(keys)):
        place = keys[i] << left >> right
        ordered[table[place]], order[table[place]] = keys[i], i
        table[place] += 1
    for i in range(1, len(keys)):
        at = uint64(i)
        key, number = ordered[at], order[at]
        while at and ordered[at - one] > key:
            ordered[at], order[at] = ordered[at - one], order[at - one]
            at -= one
        ordered[at], order[at] = key, number
