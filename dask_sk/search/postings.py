"""An inverted index of a block's prefixes, and the products of other prefixes with it.

A posting is a key whose low bits, which its bucket implies, are replaced by a document's number.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.compute.lanes import prefetch
from dask_sk.search.prefixes import Prefixes

MOST_DOCUMENTS = 1 << 16
_DOCUMENT, _AHEAD = uint64(MOST_DOCUMENTS - 1), 16


class Postings(NamedTuple):
    """Bucket ``b`` has the entries from ``edges[b]`` to before ``edges[b + 1]``, by document."""

    edges: ndarray
    entries: ndarray
    weights: ndarray  # the features' values; empty, if all are 1

    @classmethod
    def of(cls, prefixes: Prefixes) -> "Postings":
        count = int((prefixes.middles - prefixes.starts[:-1]).sum())
        edges = np.zeros(max(1 << (count // 2).bit_length(), MOST_DOCUMENTS) + 1, np.uint32)
        weights = np.empty(count if len(prefixes.values) else 0, np.uint32)
        postings = cls(edges, np.empty(count, prefixes.keys.dtype), weights)
        _fill(prefixes, postings)
        return postings


@inlined
def _bucket(edges: ndarray, keys: ndarray, at: int) -> uint64:
    """The bucket of a key. Places past either end serve prefetching, and may give any."""
    return uint64(keys[min(uint64(at), uint64(len(keys) - 1))]) & uint64(len(edges) - 2)


@compiled
def _fill(prefixes: Prefixes, postings: Postings) -> None:
    (starts, middles, keys, values), (edges, entries, weights) = prefixes, postings
    for document in range(len(middles)):
        for i in range(starts[document], middles[document]):
            prefetch(edges, _bucket(edges, keys, i + 2 * _AHEAD))
            edges[_bucket(edges, keys, i)] += 1
    for bucket in range(1, len(edges)):
        edges[bucket] += edges[bucket - 1]
    # Filling each bucket from its end leaves its edge at its start.
    for document in range(len(middles) - 1, -1, -1):
        for i in range(starts[document], middles[document]):
            prefetch(edges, _bucket(edges, keys, i + 2 * _AHEAD))
            prefetch(entries, edges[_bucket(edges, keys, i + _AHEAD)])
            bucket = _bucket(edges, keys, i)
            edges[bucket] -= 1
            entries[edges[bucket]] = keys[uint64(i)] & ~_DOCUMENT | uint64(document)
            if len(weights):
                weights[edges[bucket]] = values[uint64(i)]


@inlined
def add_products(
    prefixes: Prefixes, document: int, postings: Postings, stop: int, sums: ndarray, met: ndarray
) -> tuple[np.int64, np.int64]:
    """Add a prefix's products with the indexed documents before ``stop`` to their ``sums``.

    It lists in ``met`` those whose sum was 0, and gives their number and that of the postings.
    The postings of other keys in a bucket go to a spare sum, at `MOST_DOCUMENTS`.
    """
    (starts, _, keys, values), (edges, entries, weights) = prefixes, postings
    count = visited = uint64(0)
    for i in range(starts[document], starts[document + 1]):
        prefetch(edges, _bucket(edges, keys, i + 2 * _AHEAD))
        prefetch(entries, edges[_bucket(edges, keys, i + _AHEAD)])
        bucket, key = _bucket(edges, keys, i), keys[uint64(i)] & ~_DOCUMENT
        for at in range(uint64(edges[bucket]), uint64(edges[bucket + uint64(1)])):
            if entries[at] & _DOCUMENT >= uint64(stop):
                break
            met[count] = other = min(entries[at] ^ key, uint64(MOST_DOCUMENTS))
            count += uint64(sums[other] == 0)
            visited += uint64(1)
            sums[other] += np.int64(values[uint64(i)]) * weights[at] if len(values) else 1
    return np.int64(count), np.int64(visited)
