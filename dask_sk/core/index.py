"""The inverted index: sorted feature keys, each with the documents that hold it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy import uint64

from dask_sk.core.features import Shard, document_features, workspace
from dask_sk.core.jit import compiled
from dask_sk.core.settings import KERNELS
from dask_sk.core.text import Documents

# Postings are grouped one bucket at a time, so that the hash table stays in the cache.
_BUCKET_POSTINGS = 1 << 14


class Index(NamedTuple):
    """Feature ``f`` is held by the ascending documents ``postings[starts[f]:starts[f + 1]]``.

    A document is listed as many times as the feature's value in it.
    """

    keys: np.ndarray
    starts: np.ndarray
    postings: np.ndarray
    totals: np.ndarray  # (2, documents): the sums of each one's values and of their squares

    @property
    def diagonal(self) -> np.ndarray:
        """Each document's kernel with itself."""
        return self.totals[1]


def build_index(parts: Iterable[Documents], kernel: str, shard: Shard) -> Index:
    """Index one shard of the features of consecutive runs of documents."""
    keys: list[np.ndarray] = []
    postings: list[np.ndarray] = []
    totals: list[np.ndarray] = []
    count = 0
    for part in parts:
        found = _collect(part, KERNELS.index(kernel), shard, count)
        for pieces, piece in zip((keys, postings, totals), found, strict=True):
            pieces.append(piece)
        count += len(part.starts) - 1
    bucketed = _into_buckets(keys, postings, shard.bits)
    grouped = np.empty(len(bucketed[1]), np.uint16 if count <= 1 << 16 else np.uint32)
    starts = np.empty(len(grouped) + 1, np.uint32)
    features = _group(*bucketed, shard.bits, starts, grouped)
    return Index(
        bucketed[0][:features].copy(), starts[: features + 1].copy(), grouped, np.hstack(totals)
    )


def _collect(
    part: Documents, kernel: int, shard: Shard, first: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A key and a document number for each posting, in document order."""
    keys, postings = np.empty(len(part.codes), uint64), np.empty(len(part.codes), np.uint32)
    totals = np.zeros((2, len(part.starts) - 1), uint64)
    count = _emit(part.codes, part.starts, kernel, shard, first, keys, postings, totals)
    if shard.bits:
        return keys[:count].copy(), postings[:count].copy(), totals
    return keys[:count], postings[:count], totals


@compiled
def _emit(
    codes: np.ndarray,
    starts: np.ndarray,
    kernel: int,
    shard: Shard,
    first: int,
    keys: np.ndarray,
    postings: np.ndarray,
    totals: np.ndarray,
) -> uint64:
    found, values, table = workspace(starts)
    count = uint64(0)
    for document in range(len(starts) - 1):
        text = codes[starts[document] : starts[document + 1] - 1]
        before, squares = count, uint64(0)
        for i in range(document_features(text, kernel, shard, found, values, table)):
            squares += uint64(values[i]) * uint64(values[i])
            for _ in range(values[i]):
                keys[count] = found[i]
                count += uint64(1)
        postings[before:count] = first + document
        totals[0, document], totals[1, document] = count - before, squares
    return count


def _into_buckets(
    keys: list[np.ndarray], postings: list[np.ndarray], shard_bits: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """A stable counting sort by the keys' leading bits. It empties the lists as it goes."""
    total = sum(map(len, keys))
    bits = min(max((total // _BUCKET_POSTINGS).bit_length(), 6), 10)
    edges = np.zeros((1 << bits) + 1, uint64)
    for piece in keys:
        _histogram(piece, shard_bits, bits, edges[1:])
    np.cumsum(edges, out=edges)
    cursors = edges.copy()
    all_keys, all_postings = np.empty(total, uint64), np.empty(total, np.uint32)
    while keys:
        _scatter(keys.pop(0), postings.pop(0), shard_bits, bits, cursors, all_keys, all_postings)
    return all_keys, all_postings, edges.astype(np.int64), bits


@compiled
def _histogram(keys: np.ndarray, skip: int, bits: int, counts: np.ndarray) -> None:
    for key in keys:
        counts[key << uint64(skip) >> uint64(64 - bits)] += uint64(1)


@compiled
def _scatter(
    keys: np.ndarray,
    postings: np.ndarray,
    skip: int,
    bits: int,
    cursors: np.ndarray,
    to_keys: np.ndarray,
    to_postings: np.ndarray,
) -> None:
    for i in range(len(keys)):
        bucket = keys[i] << uint64(skip) >> uint64(64 - bits)
        at = cursors[bucket]
        cursors[bucket] = at + uint64(1)
        to_keys[at], to_postings[at] = keys[i], postings[i]


@compiled
def _group(
    keys: np.ndarray,
    postings: np.ndarray,
    edges: np.ndarray,
    bucket_bits: int,
    shard_bits: int,
    starts: np.ndarray,
    grouped: np.ndarray,
) -> int:
    """Group each bucket's postings by key. The sorted distinct keys overwrite ``keys``' front."""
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
    keys: np.ndarray,
    table: np.ndarray,
    numbers: np.ndarray,
    distinct: np.ndarray,
    sizes: np.ndarray,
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
def _sort_keys(
    keys: np.ndarray, skip: int, table: np.ndarray, ordered: np.ndarray, order: np.ndarray
) -> None:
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
