"""An embedding's part of a kernel: ``K = (1 - share) K_strings + share E Eᵀ``."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.jobs.runtime.cache import Cache
from dask_sk.storage.embeddings import Embeddings


class Fusion(NamedTuple):
    embeddings: Embeddings
    share: float

    def weights(self, cache: Cache, block: int, vectors: ndarray) -> ndarray:
        """The (columns, dimensions) ``share · vectors E``, for one block."""
        parts = (vectors[:, span] @ values for span, values in self._read(cache, block))
        return self.share * sum(parts, np.zeros(()))

    def product(self, cache: Cache, blocks: list[int], vectors: ndarray, units: ndarray) -> ndarray:
        """What some blocks add to the product, in whole units."""
        counts = np.zeros(vectors.shape, np.int64)
        for block in blocks:
            weights = self.weights(cache, block, vectors) / units[:, None]
            for span, values in self._read(cache, block):
                counts[:, span] += (weights @ values.T).astype(np.int64)
        return counts

    def vectors(self) -> ndarray:
        """The (documents, dimensions) ``E``."""
        stored = self.embeddings
        return np.block([[stored.read(part, k) for k in stored.blocks] for part in stored.rows])

    def _read(self, cache: Cache, block: int) -> Iterator[tuple[slice, ndarray]]:
        for partition in self.embeddings.rows:
            read = partial(self.embeddings.read, partition, block)
            values = cache.get(("embedding", partition.name, block), read)
            yield partition.span, values.astype(float)
