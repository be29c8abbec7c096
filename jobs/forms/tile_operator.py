"""Multiplying by a kernel that is stored as tiles."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dask_sk.compute.tiles import multiply_tile
from dask_sk.jobs.forms.base import StoredForm, StoredOperator
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.storage.store import Partition, Partitions
from dask_sk.storage.tiles import Tile

_BAND_DOCUMENTS = 10_240

# The bands of partitions that are its rows and its columns.
Square = tuple[Partitions, Partitions]
Reader = Callable[[Tile], np.ndarray]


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
