"""The inverted index: sorted feature keys, each with the documents that hold it."""

from typing import Any

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled
from dask_sk.compute.numbering import number_keys, sort_keys
from dask_sk.features.ngrams import (
    Valuation,
    counts_ngrams,
    document_features,
    make_buffers,
    valuation,
)
from dask_sk.index.counting import TileCounter
from dask_sk.index.postings import Index
from dask_sk.inference import FeatureMap
from dask_sk.inference.text import CodePoints
from dask_sk.options.registry import FAMILIES

# Postings are grouped one bucket at a time, so that the hash table stays in the cache.
_BUCKET_POSTINGS = 1 << 14

# A key and a document number for each posting, in document order, and the documents' totals.
_Found = tuple[ndarray, ndarray, ndarray]
# The same keys and numbers by the keys' leading bits, the buckets' edges, and how many bits.
_Buckets = tuple[ndarray, ndarray, ndarray, int]


def build_index(part: CodePoints, features: FeatureMap, n: int) -> Any:
    """Index some documents' features of length ``n``, as their family does. It has a `diagonal`."""
    return FAMILIES[features.family]["indexer"](part, features, n)


def tile_counter(columns: Any, features: FeatureMap) -> Any:
    """What will `count` the tile between any index and this one."""
    return FAMILIES[features.family]["counter"](columns, features)


def ngram_counter(columns: Index, features: FeatureMap) -> TileCounter:
    return TileCounter(columns)


def index_ngrams(part: CodePoints, features: FeatureMap, n: int) -> Index:
    count = len(part.starts) - 1
    buckets, totals = _collect(part, features, n)
    grouped = np.empty(len(buckets[1]), np.uint16 if count <= 1 << 16 else np.uint32)
    starts = np.empty(len(grouped) + 1, np.uint32)
    found = _group(buckets, starts, grouped)
    return Index(buckets[0][:found].copy(), starts[: found + 1].copy(), grouped, totals)


def _collect(part: CodePoints, features: FeatureMap, n: int) -> tuple[_Buckets, ndarray]:
    extract = _extract_ngrams if counts_ngrams(features) else _extract_any
    keys, postings, totals = extract(part, features, n)
    bits = min(max((len(keys) // _BUCKET_POSTINGS).bit_length(), 6), 10)
    buckets = np.empty_like(keys), np.empty_like(postings), np.zeros((1 << bits) + 1, int), bits
    _into_buckets(keys, postings, buckets)
    return buckets, totals


def _extract_any(part: CodePoints, features: FeatureMap, n: int) -> _Found:
    keys, values, *_ = zip(*(features.extract(codes, n) for codes in part.each()), strict=True)
    totals = np.array([[each.sum(), each @ each] for each in values], uint64).T.copy()
    documents = np.repeat(np.arange(len(keys), dtype=np.uint32), totals[0].astype(int))
    return np.repeat(np.hstack(keys), np.hstack(values)), documents, totals


def _extract_ngrams(part: CodePoints, features: FeatureMap, n: int) -> _Found:
    keys, postings = np.empty(len(part.codes), uint64), np.empty(len(part.codes), np.uint32)
    totals = np.zeros((2, len(part.starts) - 1), uint64)
    count = _emit(part, valuation(features, part), n, (keys, postings, totals))
    return keys[:count], postings[:count], totals


@compiled
def _emit(part: CodePoints, kernel: Valuation, n: int, out: _Found) -> uint64:
    (codes, starts), (keys, postings, totals) = part, out
    buffers, count = make_buffers(starts), uint64(0)
    found, values = buffers[:2]
    for document in range(len(starts) - 1):
        text = codes[starts[document] : starts[document + 1] - 1]
        before, squares = count, uint64(0)
        for i in range(document_features(text, kernel, n, buffers)[0]):
            squares += uint64(values[i]) * uint64(values[i])
            for _ in range(values[i]):
                keys[count] = found[i]
                count += uint64(1)
        postings[before:count] = document
        totals[0, document], totals[1, document] = count - before, squares
    return count


@compiled
def _into_buckets(keys: ndarray, postings: ndarray, buckets: _Buckets) -> None:
    """A stable counting sort by the keys' leading bits."""
    to_keys, to_postings, edges, bits = buckets
    for key in keys:
        edges[(key >> uint64(64 - bits)) + uint64(1)] += 1
    edges[:] = np.cumsum(edges)
    cursors = edges.astype(uint64)
    for i in range(len(keys)):
        bucket = keys[i] >> uint64(64 - bits)
        at = cursors[bucket]
        cursors[bucket] = at + uint64(1)
        to_keys[at], to_postings[at] = keys[i], postings[i]


@compiled
def _group(buckets: _Buckets, starts: ndarray, grouped: ndarray) -> int:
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
        count = number_keys(keys[at:stop], table, numbers, distinct, sizes)
        sort_keys(distinct[:count], bucket_bits, table, keys[features:], order)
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
