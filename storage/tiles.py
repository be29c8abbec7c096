"""The tile form's part of a store: an index for each partition, counts, and kernel tiles."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from dask_sk.index.tiles import reduce_counts
from dask_sk.inference import FeatureMap
from dask_sk.options.registry import FAMILIES
from dask_sk.storage.store import Partition, Partitions, Store, StoredKernel


class Tile(NamedTuple):
    rows: Partition
    columns: Partition


def index_keys(features: FeatureMap, n: int, partition: Partition) -> list[str]:
    fields = FAMILIES[features.family]["index"]._fields
    return [f"index/{features.key(n)}/{partition.name}/{field}" for field in fields]


def counts_key(features: FeatureMap, n: int, tile: Tile) -> str:
    return f"counts/{features.key(n)}/{tile.rows.name}/{tile.columns.name}"


def kernel_key(features: FeatureMap, tile: Tile) -> str:
    return f"kernels/{features.key()}/{tile.rows.name}/{tile.columns.name}"


class TileSet(NamedTuple):
    """One feature map's arrays in a store."""

    store: Store
    features: FeatureMap

    def index_of(self, n: int, partition: Partition) -> Any:
        kind = FAMILIES[self.features.family]["index"]
        return kind(*map(self.store.read, index_keys(self.features, n, partition)))

    def counts(self, tile: Tile) -> Iterator[np.ndarray]:
        return (self.store.read(counts_key(self.features, n, tile)) for n in self.features.ns)

    def diagonal(self, partition: Partition) -> np.ndarray:
        """Each document's kernel with itself, summed over n."""
        keys = (index_keys(self.features, n, partition)[-1] for n in self.features.ns)
        # An index ends with its diagonal, or with an array whose last row that is.
        return np.atleast_2d(np.sum(list(map(self.store.read, keys)), axis=0))[-1]

    def reduce(self, tile: Tile) -> np.ndarray:
        """A normalised float32 tile, computed from the stored counts."""
        return reduce_counts(self.counts(tile), *map(self.diagonal, tile))

    def read(self, tile: Tile) -> np.ndarray:
        return self.store.read(kernel_key(self.features, tile))

    def reader(self, held: Iterable[StoredKernel]) -> Callable[[Tile], np.ndarray]:
        """The function that gives normalised tiles: the stored ones, if this range was reduced."""
        is_stored = any(each.is_reduced and each.features == self.features for each in tiled(held))
        return self.read if is_stored else self.reduce


class StoredCounts(StoredKernel):
    """The count tiles of each n, from which any range of those can be reduced."""

    form, title = "counts", "count tiles"
    is_reduced = False  # whether the normalised tiles of its whole range are stored too

    @property
    def family(self) -> Hashable:
        return self.form, self.features

    def columns(self) -> Iterator[tuple[Partition, Partitions]]:
        """Each column partition with the rows of its tiles: the upper triangle, if square."""
        for column in self.against or self.rows:
            yield column, self.rows if self.against else self.rows[: column.position + 1]

    def tiles(self) -> list[Tile]:
        return [Tile(row, column) for column, rows in self.columns() for row in rows]

    def arrays(self) -> Iterator[str]:
        ns = self.features.ns
        for partition in (*self.rows, *self.against):
            yield from (key for n in ns for key in index_keys(self.features, n, partition))
        for tile in self.tiles():
            yield from (counts_key(self.features, n, tile) for n in ns)
            if self.is_reduced:
                yield kernel_key(self.features, tile)


class StoredTiles(StoredCounts):
    """The counts, and their reduction over the whole range."""

    form, title = "kernel", "tiles"
    is_reduced = True


def tiled(kernels: Iterable[StoredKernel]) -> list[StoredCounts]:
    return [each for each in kernels if isinstance(each, StoredCounts)]


def counted_ns(kernels: Iterable[StoredKernel], name: str) -> set[int]:
    """Each n for which count tiles were asked of the kernel with this `name`."""
    ours = (each.features for each in tiled(kernels) if each.features.name == name)
    return {n for features in ours for n in features.ns}
