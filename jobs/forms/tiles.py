"""The tile form: the matrix itself, and its counts for each n."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from dask_sk.compute.tiles import multiply_tile
from dask_sk.jobs.forms import costs
from dask_sk.jobs.forms.base import StoredForm, StoredOperator
from dask_sk.jobs.forms.costs import Costs
from dask_sk.jobs.forms.tile_graph import compute_tiles
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.jobs.runtime.workers import Resources
from dask_sk.ngrams.text import PARTITION_CHARACTERS
from dask_sk.options.groups import KernelOptions
from dask_sk.results import Work
from dask_sk.splits import Split
from dask_sk.storage.store import Partition, Partitions
from dask_sk.storage.tiles import StoredCounts, StoredTiles, Tile, TileSet, counted, tiled
from dask_sk.units import Ngrams, each_n

_TILE_SIZES = (2048, 1024, 512, 256)
_INDEX_BYTES_PER_CHARACTER, _TILE_BYTES_PER_ENTRY, _FILE_BYTES = 36, 20, 4096
# Seconds on one core.
_PER_COUNT, _PER_REDUCED_COUNT, _PER_CACHED_BYTE = 13e-9, 3e-9, 0.15e-9
_BAND_DOCUMENTS = 10_240

# The bands of partitions that are its rows and its columns.
Square = tuple[Partitions, Partitions]
Reader = Callable[[Tile], np.ndarray]


class TileForm(StoredForm):
    name = title = "tiles"
    keeps_labels = True
    memory_remedy = ", or lower --tile-size in a new store"
    disk_remedy = "train with --gram implicit, which stores no tiles"

    @classmethod
    def objection(cls, options: KernelOptions) -> str | None:
        if options.weighting == "none":
            return None
        return (
            f"--weighting {options.weighting} learns weights in each fold, which stored tiles "
            "cannot hold. Use --gram implicit, or leave --gram out."
        )

    @property
    def is_stored(self) -> bool:
        return all(n in counted(self.manifest.kernels, kernel) for kernel, n in self._counts)

    @property
    def stored(self) -> Sequence[StoredCounts]:
        # A range that is yet to be tuned is reduced as it is read.
        kind = StoredCounts if self.options.ngrams == "auto" else StoredTiles
        sides = (self.rows, self.manifest.against)
        return [kind(kernel, self.options.span, *sides) for kernel in self.options.kernels]

    @cached_property
    def _counts(self) -> set[tuple[str, int]]:
        return {(each.kernel, n) for each in self.stored for n in each_n(each.ngrams)}

    def _kernel_costs(self) -> Costs:
        sides, columns = (*self.rows, *self.manifest.against), list(self.stored[0].columns())
        characters, ns = costs.characters(sides), len(self._counts)
        tiles = sum(len(rows) for _, rows in columns)
        entries = sum(column.documents * rows[-1].span.stop for column, rows in columns)
        reduced = [ngrams for each in self.stored for ngrams in each.reduced]
        files = 2 * (len(sides) * (2 + 4 * ns) + tiles * (ns + len(reduced)))
        disk = characters + 4.0 * entries * len(reduced) + files // 2 * _FILE_BYTES
        for density in (self.sample.density(*pair) for pair in self._counts):
            disk += density.bytes_per_count * entries + 2 * density.postings(characters)
            disk += sum(12 * density.features(side.characters) for side in sides)
        seconds = ns * (costs.PER_INDEXED_CHARACTER * characters + _PER_COUNT * entries)
        seconds += _PER_REDUCED_COUNT * entries * sum(len(each_n(each)) for each in reduced)
        largest = max(side.documents for side in sides)
        task = _task_bytes(largest, max(side.characters for side in sides))
        alone = Costs(task, 4 * entries, files, int(disk), tiles=tiles * ns, build_seconds=seconds)
        documents, each_pass = sum(side.documents for side in sides), _PER_CACHED_BYTE * 4 * entries
        return alone.on(self.session.resources, documents, 12 * largest**2, each_pass)

    def prepare(self) -> Work:
        return compute_tiles(self.session, self.stored, self.costs.tiles, self.spare)

    def operator(self, kernel: str, ngrams: Ngrams, splits: Sequence[Split]) -> "TileOperator":
        read = TileSet(self.session.store, kernel).reader(ngrams, self.stored)
        return TileOperator(self, kernel, read)

    def scaling(self, kernel: str, ngrams: Ngrams, split: Split) -> tuple[np.ndarray, None]:
        diagonals = [TileSet(self.session.store, kernel).diagonal(ngrams, p) for p in self.rows]
        return 1 / np.sqrt(np.maximum(np.concatenate(diagonals), 1.0)), None


@dataclass
class GrowingTiles(TileForm):
    """After an append, every tiled kernel of the store. With ``adds``, those of the options too."""

    adds: bool = True

    @property
    def stored(self) -> Sequence[StoredCounts]:
        grown = [replace(each, rows=self.rows) for each in tiled(self.manifest.kernels)]
        return list(dict.fromkeys([*(super().stored if self.adds else ()), *grown]))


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
    def __init__(self, form: StoredForm, kernel: str, read: Reader) -> None:
        super().__init__(form, kernel)
        self._read, self._squares = read, _squares(form.rows, form.manifest.tile_size)

    def product(self, vectors: np.ndarray, splits: np.ndarray) -> np.ndarray:
        calls = [
            partial(_multiply, self._read, square, [vectors[_span(band)] for band in square])
            for square in self._squares
        ]
        total = np.zeros_like(vectors)
        for square, parts in zip(
            self._squares, self.graph.run_pass("multiply", calls), strict=True
        ):
            for band, part in zip(square, parts, strict=True):
                total[_span(band)] += part
        self.count_pass()
        return total


def _squares(partitions: Partitions, tile_size: int) -> list[Square]:
    """Squares of tiles, one a task. They do not depend on the workers, so nor do the sums."""
    count = -(-len(partitions) * tile_size // _BAND_DOCUMENTS)
    count = min(max(count, 3 if partitions[-1].span.stop > 2048 else 1), len(partitions))
    edges = [len(partitions) * band // count for band in range(count + 1)]
    bands = [partitions[edges[band] : edges[band + 1]] for band in range(count)]
    whole = [(rows, columns) for at, columns in enumerate(bands) for rows in bands[:at]]
    return whole + [(band, band) for band in bands]


def _span(band: Partitions) -> slice:
    return slice(band[0].first, band[-1].span.stop)


def _within(band: Partitions, partition: Partition) -> slice:
    return slice(partition.first - band[0].first, partition.span.stop - band[0].first)


def _multiply(read: Reader, square: Square, vectors: list[np.ndarray], cache: Cache) -> list:
    """What a square adds to the product's rows, and what its mirror image adds."""
    totals = [np.zeros(part.shape) for part in vectors]
    for tile in (Tile(r, c) for r in square[0] for c in square[1] if r.position <= c.position):
        values = cache.get(tile, partial(read, tile))
        rows, columns = _within(square[0], tile.rows), _within(square[1], tile.columns)
        direct, mirrored = multiply_tile(values, vectors[0][rows], vectors[1][columns])
        totals[0][rows] += direct
        if tile.rows != tile.columns:
            totals[1][columns] += mirrored
    return totals
