"""A kernel that is stored as tiles, seen as one matrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from dask_sk.errors import InputError
from dask_sk.storage.manifest import Manifest, read_manifest
from dask_sk.storage.store import Store
from dask_sk.storage.tiles import Tile, TileSet, counted, tiled
from dask_sk.units import Ngrams, each_n, show_ngrams

_BAND_BYTES = 256 << 20


@dataclass(frozen=True)
class KernelView:
    store: Store
    manifest: Manifest
    kernel: str
    ngrams: Ngrams
    normalize: bool

    @classmethod
    def open(cls, store: Store, kernel: str | None, ngrams: Ngrams | None, normalize: bool) -> Self:
        """By default the first kernel that was stored, over every n that it has."""
        manifest = read_manifest(store)
        stored = tiled(manifest.kernels)
        kernel = kernel or (stored[0].kernel if stored else "presence")
        if ns := counted(stored, kernel):
            ngrams = ngrams or (min(ns), max(ns))
            if set(each_n(ngrams)) <= ns:
                return cls(store, manifest, kernel, ngrams, normalize)
        held = ", ".join({f"{each.kernel} {show_ngrams(each.ngrams)}": 0 for each in stored})
        wanted = f"{kernel} {show_ngrams(ngrams)}" if ngrams else kernel
        raise InputError(
            f"{store} has no tiles for {wanted}; it has {held or 'none'}. Name a kernel and a "
            "range that it has, or add them with `dask-sk kernel`."
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.manifest.documents, self.manifest.columns[-1].span.stop

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.float32 if self.normalize else np.int64)

    def block(self, row: int, column: int) -> np.ndarray:
        """The entries of one pair of partitions, on either side of the diagonal."""
        if row > column and not self.manifest.against:
            return self.block(column, row).T
        tile = Tile(self.manifest.partitions[row], self.manifest.columns[column])
        tiles = TileSet(self.store, self.kernel)
        if self.normalize:
            return tiles.reader(self.ngrams, self.manifest.kernels)(tile)
        return reduce(np.add, (each.astype(np.int64) for each in tiles.counts(self.ngrams, tile)))

    def rows(self) -> Iterator[np.ndarray]:
        """Each row from the top, read in bands of bounded size."""
        height = max(_BAND_BYTES // (self.shape[1] * self.dtype.itemsize), 1)
        for rows in self.manifest.partitions:
            for start in range(0, rows.documents, height):
                band = np.empty((min(height, rows.documents - start), self.shape[1]), self.dtype)
                for columns in self.manifest.columns:
                    block = self.block(rows.position, columns.position)
                    band[:, columns.span] = block[start : start + height]
                yield from band
