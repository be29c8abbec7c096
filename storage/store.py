"""A store: where each piece lies, and how it is read and written.

A piece's key includes the content hashes of the partitions that it comes from, so a key always
means the same values. Jobs can therefore share a store, repeat a task or die at any moment
without locks and without mixing corpora.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dask_sk.core.features import Shard
from dask_sk.core.implicit import Sweep
from dask_sk.core.index import Index
from dask_sk.core.settings import Ngrams, each_n, show_ngrams
from dask_sk.core.tiles import reduce_counts
from dask_sk.errors import InputError, MissingFileError
from dask_sk.storage.arrays import is_whole, read_array, write_array
from dask_sk.storage.folder import Folder
from dask_sk.storage.manifest import MANIFEST, Manifest, Partition, Request, Tile, identity

WORK = "work"
SECTIONS = ("partitions", "labels", "index", "counts", "kernels", "shards", "parses", WORK)


def text_key(partition: Partition) -> str:
    return f"partitions/{partition.name}"


def index_keys(kernel: str, n: int, partition: Partition) -> list[str]:
    return [f"index/{kernel}/{n}/{partition.name}/{field}" for field in Index._fields]


def counts_key(kernel: str, n: int, tile: Tile) -> str:
    return f"counts/{kernel}/{n}/{tile.rows.name}/{tile.columns.name}"


def kernel_key(kernel: str, ngrams: Ngrams, tile: Tile) -> str:
    return f"kernels/{kernel}/{show_ngrams(ngrams)}/{tile.rows.name}/{tile.columns.name}"


def shard_keys(corpus: str, kernel: str, shard: Shard) -> list[str]:
    place = f"shards/{corpus}/{kernel}/{shard.n}/{shard.number}-of-{1 << shard.bits}"
    return [f"{place}/{field}" for field in Sweep._fields]


def expected_keys(manifest: Manifest, request: Request) -> Iterator[str]:
    """The arrays that a finished request has, besides the partitions."""
    partitions, kernel = manifest.partitions[: request.partitions], request.kernel
    if request.form == "implicit":
        corpus = identity(partitions)
        yield from (key for shard in request.shards() for key in shard_keys(corpus, kernel, shard))
        return
    for n in each_n(request.ngrams):
        for partition in (*partitions, *manifest.against):
            yield from index_keys(kernel, n, partition)
        yield from (counts_key(kernel, n, tile) for tile in manifest.tiles(request))
    if request.form == "kernel":
        yield from (kernel_key(kernel, request.ngrams, tile) for tile in manifest.tiles(request))


@dataclass(frozen=True)
class Store:
    folder: Folder

    @classmethod
    def at(cls, place: "str | os.PathLike[str]") -> "Store":
        return cls(Folder.at(place))

    def __str__(self) -> str:
        return str(self.folder)

    def find_manifest(self) -> Manifest | None:
        """The manifest, or None if a new store may start here."""
        names = self.folder.names()
        if MANIFEST in names:
            return self.manifest()
        if names and not ("partitions" in names and names <= set(SECTIONS)):
            raise InputError(
                f"{self} is not a store, and holds other files, such as {min(names)}. "
                "Give a new or empty folder."
            )
        return None

    def manifest(self) -> Manifest:
        data = self.folder.read(MANIFEST)
        if data is None:
            if self.folder.child("parses").names():
                raise InputError(f"{self} holds parses, which subsume checks, but no kernel.")
            raise MissingFileError(f"There is no store at {self}: it has no {MANIFEST}.")
        return Manifest.from_bytes(data.tobytes(), self)

    def change_manifest(self, change: Callable[[Manifest | None], Manifest]) -> None:
        def rewrite(data: bytes | None) -> bytes:
            return change(None if data is None else Manifest.from_bytes(data, self)).to_bytes()

        self.folder.update(MANIFEST, rewrite)

    def bytes_held(self, manifest: Manifest, requests: Sequence[Request]) -> int:
        """The size of what these requests have already stored."""
        keys = {key for request in requests for key in expected_keys(manifest, request)}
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
        return self.read(text_key(partition)).tobytes()

    def index(self, kernel: str, n: int, partition: Partition) -> Index:
        return Index(*map(self.read, index_keys(kernel, n, partition)))

    def sweep(self, corpus: str, kernel: str, shard: Shard) -> Sweep:
        return Sweep(*map(self.read, shard_keys(corpus, kernel, shard)))

    def counts(self, kernel: str, ngrams: Ngrams, tile: Tile) -> Iterator[np.ndarray]:
        return (self.read(counts_key(kernel, n, tile)) for n in each_n(ngrams))

    def diagonal(self, kernel: str, ngrams: Ngrams, partition: Partition) -> np.ndarray:
        """Each document's kernel with itself, summed over n."""
        totals = [self.read(index_keys(kernel, n, partition)[-1]) for n in each_n(ngrams)]
        return np.sum(totals, axis=0)[1]

    def reduce(self, kernel: str, ngrams: Ngrams, tile: Tile) -> np.ndarray:
        """A normalised float32 tile, computed from the stored counts."""
        diagonals = (self.diagonal(kernel, ngrams, side) for side in tile)
        return reduce_counts(self.counts(kernel, ngrams, tile), *diagonals)

    def kernel_tile(self, request: Request, ngrams: Ngrams, tile: Tile) -> np.ndarray:
        """A normalised tile: the stored one if the request reduced this range."""
        if request.form == "kernel" and request.ngrams == ngrams:
            return self.read(kernel_key(request.kernel, ngrams, tile))
        return self.reduce(request.kernel, ngrams, tile)
