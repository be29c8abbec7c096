"""The documents' vectors, in blocks of dimensions, so that workers can share a product."""

from dataclasses import dataclass

import numpy as np

from dask_sk.storage.store import Partition, Partitions, Store

SECTION = "embeddings"
BLOCK_DIMENSIONS = 64


@dataclass(frozen=True)
class Embeddings:
    """Stored vectors. ``folder`` is named after whatever decides them, such as the encoder."""

    store: Store
    folder: str
    rows: Partitions
    dimensions: int

    @property
    def blocks(self) -> range:
        return range(-(-self.dimensions // BLOCK_DIMENSIONS))

    def has(self, partition: Partition) -> bool:
        return self.store.has(*(self._key(partition, block) for block in self.blocks))

    def write(self, partition: Partition, vectors: np.ndarray) -> None:
        for block in self.blocks:
            values = vectors[:, block * BLOCK_DIMENSIONS :][:, :BLOCK_DIMENSIONS]
            self.store.write(self._key(partition, block), np.ascontiguousarray(values))

    def read(self, partition: Partition, block: int) -> np.ndarray:
        """One block of a partition's vectors, as float32 (documents, dimensions)."""
        return self.store.read(self._key(partition, block))

    def _key(self, partition: Partition, block: int) -> str:
        return f"{self.folder}/{partition.name}/{block}"
