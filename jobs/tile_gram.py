"""Multiplying by a kernel that is stored as tiles."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from dask_sk.core.lanczos import Multiply
from dask_sk.core.settings import Ngrams
from dask_sk.core.tiles import multiply_tile
from dask_sk.jobs.cache import Cache
from dask_sk.jobs.gram import StoredGram
from dask_sk.jobs.runner import Residence
from dask_sk.storage.manifest import Partition, Request, Tile
from dask_sk.storage.store import Store

Band = Sequence[Partition]
_BAND_DOCUMENTS = 10_240


class TileGram(StoredGram):
    def multiplier(self, ngrams: Ngrams, splits: Sequence[np.ndarray]) -> Multiply:
        return partial(self._multiply, ngrams, self._blocks(), Residence(self.cache_bytes))

    def scaling(self, ngrams: Ngrams, split: np.ndarray) -> tuple[np.ndarray, None]:
        diagonals = [self.store.diagonal(self.request.kernel, ngrams, p) for p in self.partitions]
        return 1 / np.sqrt(np.maximum(np.concatenate(diagonals), 1.0)), None

    def _blocks(self) -> list[tuple[Band, Band]]:
        """Squares of tiles, one a task. They do not depend on the workers, so nor do the sums."""
        partitions = self.partitions
        count = -(-len(partitions) * self.manifest.tile_size // _BAND_DOCUMENTS)
        count = min(max(count, 3 if partitions[-1].span.stop > 2048 else 1), len(partitions))
        edges = [len(partitions) * band // count for band in range(count + 1)]
        bands: list[Band] = [partitions[edges[band] : edges[band + 1]] for band in range(count)]
        whole = [(rows, columns) for at, columns in enumerate(bands) for rows in bands[:at]]
        return whole + [(band, band) for band in bands]

    def _multiply(
        self,
        ngrams: Ngrams,
        blocks: list[tuple[Band, Band]],
        residence: Residence,
        vectors: np.ndarray,
        _: np.ndarray,
    ) -> np.ndarray:
        task = partial(_multiply_block, self.store, self.request, ngrams)
        tasks = [partial(task, block, [vectors[_span(band)] for band in block]) for block in blocks]
        total = np.zeros_like(vectors)
        results = self.runner.run_resident("multiply", tasks, residence)
        for block, parts in zip(blocks, results, strict=True):
            for band, part in zip(block, parts, strict=True):
                total[_span(band)] += part
        self.count_pass()
        return total


def _span(band: Band) -> slice:
    return slice(band[0].first, band[-1].span.stop)


def _within(band: Band, partition: Partition) -> slice:
    return slice(partition.first - band[0].first, partition.span.stop - band[0].first)


def _multiply_block(
    store: Store,
    request: Request,
    ngrams: Ngrams,
    block: tuple[Band, Band],
    vectors: list[np.ndarray],
    cache: Cache,
) -> list[np.ndarray]:
    """What a block adds to the product's rows, and what its mirror image adds."""
    totals = [np.zeros(part.shape) for part in vectors]
    for tile in (Tile(r, c) for r in block[0] for c in block[1] if r.position <= c.position):
        values = cache.get(tile, partial(store.kernel_tile, request, ngrams, tile))
        rows, columns = _within(block[0], tile.rows), _within(block[1], tile.columns)
        direct, mirrored = multiply_tile(values, vectors[0][rows], vectors[1][columns])
        totals[0][rows] += direct
        if tile.rows != tile.columns:
            totals[1][columns] += mirrored
    return totals
