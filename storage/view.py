"""A stored kernel as one matrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dask_sk.core.settings import KERNELS, Ngrams, choice, each_n, parse_ngrams, show_ngrams
from dask_sk.errors import InputError
from dask_sk.storage.manifest import Manifest, Tile
from dask_sk.storage.store import Store, kernel_key

_BAND_BYTES = 256 << 20


@dataclass(frozen=True)
class KernelView:
    store: Store
    manifest: Manifest
    kernel: str
    ngrams: Ngrams
    normalize: bool

    @classmethod
    def open(cls, store: Store, kernel: Any, ngrams: Any, normalize: bool) -> "KernelView":
        """Without ``ngrams``, over every n that is stored."""
        manifest, kernel = store.manifest(), choice("kernel", kernel, KERNELS)
        counted = manifest.counted(kernel)
        if ngrams is not None or counted:
            ngrams = (min(counted), max(counted)) if ngrams is None else parse_ngrams(ngrams)
            if set(each_n(ngrams)) <= counted:
                return cls(store, manifest, kernel, ngrams, bool(normalize))
        held = ", ".join({f"{r.kernel} {show_ngrams(r.ngrams)}": r for r in manifest.tiled})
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
        if not self.normalize:
            counts = self.store.counts(self.kernel, self.ngrams, tile)
            return sum(each.astype(np.int64) for each in counts)  # type: ignore[return-value]
        if any(
            (r.kernel, r.ngrams, r.form) == (self.kernel, self.ngrams, "kernel")
            for r in self.manifest.requests
        ):
            return self.store.read(kernel_key(self.kernel, self.ngrams, tile))
        return self.store.reduce(self.kernel, self.ngrams, tile)

    def bands(self) -> Iterator[np.ndarray]:
        """Whole rows, from the top, in arrays of bounded size."""
        height = max(_BAND_BYTES // (self.shape[1] * self.dtype.itemsize), 1)
        for rows in self.manifest.partitions:
            for start in range(0, rows.documents, height):
                band = np.empty((min(height, rows.documents - start), self.shape[1]), self.dtype)
                for columns in self.manifest.columns:
                    block = self.block(rows.position, columns.position)
                    band[:, columns.span] = block[start : start + height]
                yield band
