"""An array in consecutive pieces, any run of which can be read and checked without the rest.

A task that has something for each of many others writes one bundle, not a file for each.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import google_crc32c
import numpy as np

from dask_sk.inference.sealed import damaged
from dask_sk.storage.store import Store


def bundle_keys(key: str) -> list[str]:
    return [f"{key}/bytes", f"{key}/edges"]


def write_bundle(store: Store, key: str, values: np.ndarray, edges: np.ndarray) -> None:
    """Write the pieces ``values[edges[k]:edges[k + 1]]``, with the checksum up to each edge."""
    data, offsets = values.view(np.uint8), edges * values.itemsize
    pieces = (data[start:stop] for start, stop in pairwise(offsets.tolist()))
    sums = list(accumulate(pieces, google_crc32c.extend, initial=0))
    store.write_all(bundle_keys(key), [data, np.array([offsets, sums], np.int64)])


def bundle_bytes(store: Store, key: str) -> int:
    return int(store.read(f"{key}/edges")[0, -1])


def read_pieces(
    store: Store, keys: Sequence[str], pieces: range, kind: Any
) -> tuple[np.ndarray, np.ndarray]:
    """These pieces of each bundle in turn, and their (bundles, pieces + 1) edges in the result."""
    span, size = slice(pieces.start, pieces.stop + 1), np.dtype(kind).itemsize
    offsets, sums = np.stack([store.read(f"{key}/edges")[:, span].copy() for key in keys], axis=1)
    starts = np.cumsum([0, *(offsets[:, -1] - offsets[:, 0])])
    data = np.empty(starts[-1], np.uint8)
    for at, key in enumerate(keys):
        part = data[starts[at] : starts[at + 1]]
        is_read = store.folder.read_into(f"{key}/bytes/c.0", int(offsets[at, 0]), part)
        if not is_read or google_crc32c.extend(int(sums[at, 0]), part) != sums[at, -1]:
            raise damaged(store.folder, f"{key}/bytes", "fails its checksum")
    return data.view(kind), (offsets - offsets[:, :1] + starts[:-1, None]) // size
