"""Which documents have which features, kept in a store while the workers need it."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dask_sk.storage.store import WORK, Store


@dataclass(frozen=True)
class StoredPresence:
    store: Store
    key: str
    shape: tuple[int, int]

    def read(self) -> sparse.csr_array:
        columns, starts = (self.store.read(f"{self.key}/{name}") for name in ("columns", "starts"))
        return sparse.csr_array((np.ones(len(columns), bool), columns, starts), self.shape)


@contextmanager
def stored_presence(store: Store, presence: sparse.csr_array) -> Iterator[StoredPresence]:
    key = f"{WORK}/presence-{uuid.uuid4().hex}"
    try:
        store.write(f"{key}/columns", presence.indices)
        store.write(f"{key}/starts", presence.indptr)
        yield StoredPresence(store, key, presence.shape)
    finally:
        store.folder.remove(key)
