"""A kernel that is stored as tiles, seen as one matrix."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import Self

import numpy as np

from dask_sk.errors import InputError
from dask_sk.inference import FeatureMap, Ngrams, each_n, show_ngrams
from dask_sk.storage.manifest import Manifest, read_manifest
from dask_sk.storage.store import Partitions, Store
from dask_sk.storage.tiles import StoredCounts, Tile, TileSet, counted_ns, tiled

_BAND_BYTES = 256 << 20


@dataclass(frozen=True)
class KernelView:
    store: Store
    manifest: Manifest  # cut down to the rows that it has
    features: FeatureMap
    normalize: bool

    @classmethod
    def open(cls, store: Store, kernel: str | None, ngrams: Ngrams | None, normalize: bool) -> Self:
        """View a stored kernel: by default the first, over every n that has the most documents.

        A range that was asked only of the store's first documents gives the kernel of those.
        """
        manifest = read_manifest(store)
        stored = tiled(manifest.kernels)
        longest = max(stored, key=lambda each: len(each.rows), default=None)
        kernel = kernel or (longest.features.kernel if longest else "presence")
        name = _only_name(store, stored, kernel, ngrams)
        for count in sorted({len(each.rows) for each in stored}, reverse=True):
            covering = tuple(each for each in stored if len(each.rows) >= count)
            if ns := counted_ns(covering, name):
                ngrams = ngrams or (min(ns), max(ns))
                if set(each_n(ngrams)) <= ns:
                    rows = manifest.partitions[:count]
                    seen = replace(manifest, partitions=rows, kernels=covering)
                    features = next(k.features for k in covering if k.features.name == name)
                    return cls(store, seen, features.over(ngrams), normalize)
        held = ", ".join(dict.fromkeys(each.features.key().replace("/", " ") for each in stored))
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
        return np.dtype(np.float32 if self.normalize else self.features.count_type)

    def block(self, row: int, column: int) -> np.ndarray:
        """The entries of one pair of partitions, on either side of the diagonal."""
        if row > column and not self.manifest.against:
            return self.block(column, row).T
        tile = Tile(self.manifest.partitions[row], self.manifest.columns[column])
        tiles = TileSet(self.store, self.features)
        if self.normalize:
            return tiles.reader(self.manifest.kernels)(tile)
        return reduce(np.add, (each.astype(self.dtype) for each in tiles.counts(tile)))

    def region(self, rows: range, columns: range) -> np.ndarray:
        """Any rectangle of the matrix, with zeros past its edges."""
        values = np.zeros((len(rows), len(columns)), self.dtype)
        sides = _overlaps(self.manifest.partitions, rows), _overlaps(self.manifest.columns, columns)
        for (row, down, our_rows), (column, across, our_columns) in product(*sides):
            values[our_rows, our_columns] = self.block(row, column)[down, across]
        return values

    def rows(self) -> Iterator[np.ndarray]:
        """Each row from the top, read in bands of bounded size."""
        height = max(_BAND_BYTES // (self.shape[1] * self.dtype.itemsize), 1)
        for rows in self.manifest.partitions:
            for start in range(0, rows.documents, height):
                lines = range(rows.first, rows.span.stop)[start : start + height]
                yield from self.region(lines, range(self.shape[1]))


def _only_name(store: Store, stored: list[StoredCounts], kernel: str, ngrams: Ngrams | None) -> str:
    """A kernel's name with its parameters, of which the store must not have several sets."""
    maps = [each.features for each in stored if each.features.kernel == kernel]
    names = {each.name for each in maps if not ngrams or ngrams[0] in each.ns}
    if len(names) > 1:
        raise InputError(
            f"{store} has tiles for {', '.join(sorted(names))}. Choose among word lengths with "
            "--ngrams, and give other settings a store each."
        )
    return names.pop() if names else kernel


def _overlaps(partitions: Partitions, wanted: range) -> Iterator[tuple[int, slice, slice]]:
    """The position of each that has wanted documents, with their places in it and among those."""
    for each in partitions:
        start, stop = max(each.first, wanted.start), min(each.span.stop, wanted.stop)
        if start < stop:
            theirs = slice(start - each.first, stop - each.first)
            yield each.position, theirs, slice(start - wanted.start, stop - wanted.start)
