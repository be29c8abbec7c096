"""Which documents have which features, kept in a store while the workers need it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from scipy import sparse

from dask_sk.storage.scratch import passing
from dask_sk.storage.store import Store


@contextmanager
def stored_presence(store: Store, presence: sparse.csr_array) -> Iterator[partial]:
    """It gives the function that reads the matrix back, on any worker."""
    with passing(store) as part:
        part.write_all(["columns", "starts"], [presence.indices, presence.indptr])
        yield partial(_read, part, presence.shape)


def _read(store: Store, shape: tuple[int, int]) -> sparse.csr_array:
    columns, starts = store.read("columns"), store.read("starts")
    return sparse.csr_array((np.ones(len(columns), bool), columns, starts), shape)
