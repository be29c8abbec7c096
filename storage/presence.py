"""Which documents have which features, kept in a store while the workers need it."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from scipy import sparse

from dask_sk.storage.store import WORK, Store


@contextmanager
def stored_presence(store: Store, presence: sparse.csr_array) -> Iterator[partial]:
    """It gives the function that reads the matrix back, on any worker."""
    key = f"{WORK}/presence-{uuid.uuid4().hex}"
    try:
        store.write_all([f"{key}/columns", f"{key}/starts"], [presence.indices, presence.indptr])
        yield partial(_read, store, key, presence.shape)
    finally:
        store.folder.remove(key)


def _read(store: Store, key: str, shape: tuple[int, int]) -> sparse.csr_array:
    columns, starts = store.read(f"{key}/columns"), store.read(f"{key}/starts")
    return sparse.csr_array((np.ones(len(columns), bool), columns, starts), shape)
