"""An inverted index of a block's prefixes.

A posting is a key whose low bits, which its bucket implies, are replaced by a document's number.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled
from dask_sk.compute.lanes import prefetch
from dask_sk.search.prefixes import Prefixes

MOST_DOCUMENTS = 1 << 16
DOCUMENT, AHEAD = uint64(MOST_DOCUMENTS - 1), 24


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


@compiled
def _fill(prefixes: Prefixes, postings: Postings) -> None:
    (starts, middles, keys, values), (edges, entries, weights) = prefixes, postings
    mask, limit = uint64(len(edges) - 2), len(keys) - 1
    for document in range(len(middles)):
        for i in range(starts[document], middles[document]):
            prefetch(edges, keys[uint64(min(i + 2 * AHEAD, limit))] & mask)
            edges[keys[uint64(i)] & mask] += 1
    for bucket in range(1, len(edges)):
        edges[bucket] += edges[bucket - 1]
    # Filling each bucket from its end leaves its edge at its start.
    for document in range(len(middles) - 1, -1, -1):
        for i in range(starts[document], middles[document]):
            prefetch(edges, keys[uint64(min(i + 2 * AHEAD, limit))] & mask)
            prefetch(entries, edges[keys[uint64(min(i + AHEAD, limit))] & mask])
            bucket = keys[uint64(i)] & mask
            edges[bucket] -= 1
            entries[edges[bucket]] = keys[uint64(i)] & ~DOCUMENT | uint64(document)
            if len(weights):
                weights[edges[bucket]] = values[uint64(i)]
