"""The tile form's part of a store: an index for each partition, counts, and kernel tiles."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from dask_sk.compute.postings import Index
from dask_sk.compute.tiles import reduce_counts
from dask_sk.storage.store import Partition, Partitions, Store, StoredKernel
from dask_sk.units import Ngrams, each_n, show_ngrams


class Tile(NamedTuple):
    rows: Partition
    columns: Partition


def index_keys(kernel: str, n: int, partition: Partition) -> list[str]:
    return [f"index/{kernel}/{n}/{partition.name}/{field}" for field in Index._fields]


def counts_key(kernel: str, n: int, tile: Tile) -> str:
    return f"counts/{kernel}/{n}/{tile.rows.name}/{tile.columns.name}"


def kernel_key(kernel: str, ngrams: Ngrams, tile: Tile) -> str:
    return f"kernels/{kernel}/{show_ngrams(ngrams)}/{tile.rows.name}/{tile.columns.name}"


class TileSet(NamedTuple):
    """One kernel's arrays in a store."""

    store: Store
    kernel: str

    def index_of(self, n: int, partition: Partition) -> Index:
        return Index(*map(self.store.read, index_keys(self.kernel, n, partition)))

    def counts(self, ngrams: Ngrams, tile: Tile) -> Iterator[np.ndarray]:
        return (self.store.read(counts_key(self.kernel, n, tile)) for n in each_n(ngrams))

    def diagonal(self, ngrams: Ngrams, partition: Partition) -> np.ndarray:
        """Each document's kernel with itself, summed over n."""
        keys = (index_keys(self.kernel, n, partition)[-1] for n in each_n(ngrams))
        return np.sum(list(map(self.store.read, keys)), axis=0)[1]

    def reduce(self, ngrams: Ngrams, tile: Tile) -> np.ndarray:
        """A normalised float32 tile, computed from the stored counts."""
        return reduce_counts(self.counts(ngrams, tile), *(self.diagonal(ngrams, p) for p in tile))

    def read(self, ngrams: Ngrams, tile: Tile) -> np.ndarray:
        return self.store.read(kernel_key(self.kernel, ngrams, tile))

    def reader(self, ngrams: Ngrams, held: Iterable[StoredKernel]) -> Callable[[Tile], np.ndarray]:
        """What gives normalised tiles: the stored ones, if this range was reduced."""
        reduced = (r for each in tiled(held) if each.kernel == self.kernel for r in each.reduced)
        return partial(self.read if ngrams in reduced else self.reduce, ngrams)


class StoredCounts(StoredKernel):
    """The count tiles of each n, from which any range of those can be reduced."""

    form, title = "counts", "count tiles"

    @property
    def slot(self) -> Hashable:
        return self.form, self.kernel, self.ngrams

    @property
    def reduced(self) -> list[Ngrams]:
        """The ranges whose normalised tiles are stored too."""
        return []

    def columns(self) -> Iterator[tuple[Partition, Partitions]]:
        """Each column partition with the rows of its tiles: the upper triangle, if square."""
        for column in self.against or self.rows:
            yield column, self.rows if self.against else self.rows[: column.position + 1]

    def arrays(self) -> Iterator[str]:
        ns = each_n(self.ngrams)
        for partition in (*self.rows, *self.against):
            yield from (key for n in ns for key in index_keys(self.kernel, n, partition))
        for tile in (Tile(row, column) for column, rows in self.columns() for row in rows):
            yield from (counts_key(self.kernel, n, tile) for n in ns)
            yield from (kernel_key(self.kernel, ngrams, tile) for ngrams in self.reduced)


class StoredTiles(StoredCounts):
    """The counts, and their reduction over the whole range."""

    form, title = "kernel", "tiles"

    @property
    def reduced(self) -> list[Ngrams]:
        return [self.ngrams]


def tiled(kernels: Iterable[StoredKernel]) -> list[StoredCounts]:
    return [each for each in kernels if isinstance(each, StoredCounts)]


def counted(kernels: Iterable[StoredKernel], kernel: str) -> set[int]:
    """Each n for which a kernel's count tiles were asked."""
    return {n for each in tiled(kernels) if each.kernel == kernel for n in each_n(each.ngrams)}
