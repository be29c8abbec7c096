"""A store: arrays by key, the partitions of its corpus, and the kernels made from those.

A piece's key includes the content hashes of the partitions that it comes from, so a key always
means the same values. Jobs can therefore share a store, repeat a task or die at any moment
without locks and without mixing corpora.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from dask_sk.inference import FeatureMap
from dask_sk.inference.sealed import checksum
from dask_sk.options.paths import Place
from dask_sk.storage.arrays import is_whole, read_array, write_array
from dask_sk.storage.folder import Folder

WORK = "work"


@dataclass(frozen=True)
class Partition:
    """A run of documents. What derives from it is stored under its `name`."""

    position: int
    batch: int  # 0 for the first corpus, and one more for each append
    first: int
    documents: int
    characters: int
    digest: str

    @property
    def name(self) -> str:
        return f"{self.position}-{self.digest[:20]}"

    @property
    def text_key(self) -> str:
        return f"partitions/{self.name}"

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + self.documents)


Partitions = tuple[Partition, ...]


def identity(partitions: Sequence[Partition]) -> str:
    """A name for these partitions together."""
    return checksum([partition.digest for partition in partitions])[:20]


@dataclass(frozen=True)
class StoredKernel(ABC):
    """A kernel that was asked of a store. Each form has a subclass, which knows its arrays."""

    form: ClassVar[str]  # its name in the manifest
    title: ClassVar[str]

    features: FeatureMap  # unweighted
    rows: Partitions  # the first ones of the store
    against: Partitions = ()  # the columns of a rectangular kernel
    shard_bits: int = 0
    segment_bits: int = 0

    @abstractmethod
    def arrays(self) -> Iterator[str]:
        """The keys that it has once it is finished."""

    @property
    def family(self) -> Hashable:
        """Among kernels with equal values of this, the one with most rows includes the others."""
        return self


@dataclass(frozen=True)
class Store:
    folder: Folder

    @classmethod
    def at(cls, place: Place) -> "Store":
        return cls(Folder.at(place))

    def __str__(self) -> str:
        return str(self.folder)

    def bytes_held(self, kernels: Iterable[StoredKernel]) -> int:
        """The size of what these kernels have already stored."""
        keys = {key for kernel in kernels for key in kernel.arrays()}
        sizes = self.folder.sizes().items()
        return sum(size for name, size in sizes if name.rpartition("/")[0] in keys)

    def has(self, *keys: str) -> bool:
        return is_whole(self.folder, *keys)

    def read(self, key: str) -> np.ndarray:
        return read_array(self.folder, key)

    def write(self, key: str, values: np.ndarray, compress: bool = False) -> None:
        write_array(self.folder, key, values, compress)

    def write_all(self, keys: Sequence[str], arrays: Iterable[np.ndarray]) -> None:
        for key, values in zip(keys, arrays, strict=True):
            self.write(key, values)

    def text(self, partition: Partition) -> bytes:
        """A partition's packed documents."""
        return self.read(partition.text_key).tobytes()
