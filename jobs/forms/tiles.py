"""The tile form: the matrix itself, and its counts for each n."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from dask_sk.index.tiles import multiply_tile
from dask_sk.inference import FeatureMap
from dask_sk.inference.text import PARTITION_CHARACTERS
from dask_sk.jobs.forms import costs
from dask_sk.jobs.forms.base import KernelForm
from dask_sk.jobs.forms.costs import Costs
from dask_sk.jobs.forms.passes import Multiplier, StoredOperator
from dask_sk.jobs.forms.solving import Pass
from dask_sk.jobs.forms.tile_graph import compute_tiles
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.jobs.runtime.resources import Resources
from dask_sk.learn.splits import Split
from dask_sk.options.groups import KernelOptions
from dask_sk.results import Work
from dask_sk.storage.store import StoredKernel
from dask_sk.storage.tiles import StoredCounts, StoredTiles, Tile, TileSet, counted_ns, tiled

_TILE_SIZES = (2048, 1024, 512, 256)
_INDEX_BYTES_PER_CHARACTER, _TILE_BYTES_PER_ENTRY, _FILE_BYTES = 36, 20, 4096
# Seconds on one core.
_PER_CACHED_BYTE = 0.15e-9

Reader = Callable[[Tile], np.ndarray]


class TileForm(KernelForm):
    name = title = "tiles"
    keeps_labels = may_be_rectangular = True
    memory_remedy = ", or lower --tile-size in a new store"
    disk_remedy = "train with --gram implicit, which stores no tiles"

    @classmethod
    def incompatibility(cls, options: KernelOptions) -> str | None:
        if not (learnt := options.learnt_flags):
            return None
        return (
            f"{learnt[0]} learns weights in each fold, which stored tiles "
            "cannot hold. Use --gram implicit, or leave --gram out."
        )

    @classmethod
    def among(cls, kernels: Sequence[StoredKernel]) -> Sequence[StoredKernel]:
        return tiled(kernels)

    def after_append(self, adds: bool) -> KernelForm:
        if self.manifest.kernels and not tiled(self.manifest.kernels):
            self.session.progress.say("This adds tiles. --gram implicit grows only the index.")
        return GrowingTiles(**vars(self), adds=adds)

    @property
    def is_stored(self) -> bool:
        return all(n in counted_ns(self.manifest.kernels, kernel) for kernel, n in self._counts)

    @property
    def stored(self) -> Sequence[StoredKernel]:
        return [*self.tiled, *(self.index.stored if self._needs_index else ())]

    @property
    def tiled(self) -> Sequence[StoredCounts]:
        # A range that is yet to be tuned is reduced as it is read.
        kind = StoredCounts if self.options.ngrams == "auto" else StoredTiles
        sides = (self.rows, self.manifest.against)
        return [kind(features.unweighted, *sides) for features in self.options.feature_maps]

    @cached_property
    def _counts(self) -> dict[tuple[str, int], FeatureMap]:
        """Each kernel and n that has count tiles."""
        maps = (each.features for each in self.tiled)
        return {(features.name, n): features for features in maps for n in features.ns}

    @cached_property
    def _entries(self) -> int:
        columns = self.tiled[0].columns()
        return sum(column.documents * rows[-1].span.stop for column, rows in columns)

    @cached_property
    def _multiplies_by_index(self) -> bool:
        """Whether a pass over the index is quicker than reading the tiles, even from memory."""
        by_tiles = _PER_CACHED_BYTE * 4 * self._entries
        return bool(self.workload.solves) and self.index.one_pass.seconds < by_tiles

    @property
    def _needs_index(self) -> bool:
        return self.workload.makes_model or self.workload.explains or self._multiplies_by_index

    @cached_property
    def costs(self) -> Costs:
        tiles = self._tile_costs()
        if self._needs_index:
            tiles = tiles.beside(self.index.costs)
        if self._multiplies_by_index:
            return self.whole_job(tiles, self.index.one_pass)
        largest, size = max(side.documents for side in self.rows), tiles.pass_bytes
        return self.whole_job(tiles, Pass(size, 12 * largest**2, _PER_CACHED_BYTE * size))

    def _tile_costs(self) -> Costs:
        sides, entries = (*self.rows, *self.manifest.against), self._entries
        characters, ns = costs.characters(sides), len(self._counts)
        tiles = sum(len(rows) for _, rows in self.tiled[0].columns())
        reduced = [each for each in self.tiled if each.is_reduced]
        files = 2 * (len(sides) * 4 * ns + tiles * (ns + len(reduced)))
        disk = 4.0 * entries * len(reduced) + (files // 2 + 2 * len(sides)) * _FILE_BYTES
        files += len(sides) * ns + len(self.rows) * (ns + len(reduced)) + 2 * ns + 7  # groups
        for density in (self.index.density(each, n) for (_, n), each in self._counts.items()):
            disk += density.bytes_per_count * entries + 2 * density.postings(characters)
            disk += sum(12 * density.features(side.characters) for side in sides)
        seconds = self.index.count_seconds * ns * entries
        largest = max(side.documents for side in sides)
        task = _task_bytes(largest, max(side.characters for side in sides))
        return Costs(task, 4 * entries, files, int(disk), tiles=tiles * ns, build_seconds=seconds)

    def prepare(self) -> Work:
        work = compute_tiles(self.session, self.tiled, self.costs.tiles, self.spare)
        return work | self.index.build() if self._needs_index else work

    def operator(self, features: FeatureMap, splits: Sequence[Split]) -> StoredOperator:
        if self._multiplies_by_index:
            return self.implicit_operator(features, splits)
        return TileOperator(self, features)

    def scaling(self, features: FeatureMap, split: Split) -> tuple[np.ndarray, None]:
        diagonals = list(map(TileSet(self.session.store, features).diagonal, self.rows))
        return 1 / np.sqrt(np.maximum(np.concatenate(diagonals), 1.0)), None


@dataclass
class GrowingTiles(TileForm):
    """After an append, every tiled kernel of the store. With ``adds``, those of the options too."""

    adds: bool = True

    @property
    def tiled(self) -> Sequence[StoredCounts]:
        grown = [replace(each, rows=self.rows) for each in tiled(self.manifest.kernels)]
        return list(dict.fromkeys([*(super().tiled if self.adds else ()), *grown]))


def choose_tile_size(lengths: np.ndarray, resources: Resources) -> int:
    """The largest usual size whose tasks fit a worker."""
    mean, longest = float(lengths.mean()), int(lengths.max())
    for size in _TILE_SIZES:
        characters = max(min(int(size * mean), PARTITION_CHARACTERS), longest)
        if resources.spare(_task_bytes(size, characters)) >= 0:
            return size
    return _TILE_SIZES[-1]


def _task_bytes(documents: int, characters: int) -> int:
    """The memory of the largest task on partitions of up to this size."""
    counting = 22 * characters + _TILE_BYTES_PER_ENTRY * documents**2
    return max(_INDEX_BYTES_PER_CHARACTER * characters, counting)


class TileOperator(StoredOperator):
    def __init__(self, form: TileForm, features: FeatureMap) -> None:
        self._read = TileSet(form.session.store, features).reader(form.tiled)
        self._tiles = form.tiled[0].tiles()
        pieces = [tile.rows.documents * tile.columns.documents for tile in self._tiles]
        super().__init__(form, pieces, form.name, features)

    @property
    def multiplier(self) -> Multiplier:
        return partial(_multiply, self._read, self._tiles)


def _multiply(
    read: Reader,
    tiles: list[Tile],
    cache: Cache,
    pieces: list[int],
    vectors: np.ndarray,
    _: Any,
    units: np.ndarray,
) -> np.ndarray:
    """What some tiles and their mirror images add to the product, in whole units."""
    by_row = np.ascontiguousarray(vectors.T)
    counts = np.zeros(by_row.shape, np.int64)
    for piece in pieces:
        rows, columns = (side.span for side in tiles[piece])
        values = cache.get(piece, partial(read, tiles[piece]))
        direct, mirrored = multiply_tile(values, by_row[rows], by_row[columns])
        counts[rows] += (direct / units).astype(np.int64)
        if rows != columns:
            counts[columns] += (mirrored / units).astype(np.int64)
    return np.ascontiguousarray(counts.T)
