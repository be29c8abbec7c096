"""The implicit product of a gapped kernel: ``K v = Φ W (Φᵀ v)``, through a table of every word.

Each thread fills a table from its own segments. Those are added and spread, and each thread then
reads the result for the same segments.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy import ndarray

from dask_sk.compute.sums import Sums, add_sums, units_for
from dask_sk.inference.gapped import GappedMap
from dask_sk.jobs.forms.base import KernelForm
from dask_sk.jobs.forms.costs import characters
from dask_sk.jobs.forms.passes import StoredOperator
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.jobs.runtime.team import ANYWHERE, ThreadTeam
from dask_sk.learn.splits import Split
from dask_sk.sequences.lists import WordLists, gather, scatter
from dask_sk.sequences.transform import spread
from dask_sk.storage.store import Store
from dask_sk.storage.words import WordSegment

# A pass multiplies as many columns as have tables of so many bytes together.
TABLE_BYTES = 1 << 26


def columns_at_once(features: GappedMap) -> int:
    return max(TABLE_BYTES // (8 * 4**features.length), 1)


def lists_of(store: Store, segment: WordSegment) -> WordLists:
    return WordLists(*map(store.read, segment.arrays[:2]))


def fill_tables(
    features: GappedMap, pieces: Iterable[tuple[slice, WordLists]], vectors: ndarray, units: ndarray
) -> Sums:
    """``Φᵀ v`` over some segments, in whole units, which add up alike in any order."""
    tables = np.zeros((len(vectors), 4**features.length), np.int64)
    for span, lists in pieces:
        for table, values in zip(tables, vectors[:, span] / units[:, None], strict=True):
            scatter(lists, values.astype(np.int64), table)
    return Sums(tables, units)


@dataclass(frozen=True)
class _Sequences:
    """A corpus's words. Once it has a pass's spread ``tables``, it is that pass's `Multiplier`."""

    store: Store
    features: GappedMap
    segments: list[WordSegment]
    inverse_norms: ndarray  # (1, sequences)
    weightings: tuple[None] = (None,)
    tables: Sums | None = None

    def read(self, cache: Cache, pieces: list[int]) -> Iterable[tuple[slice, WordLists]]:
        """Those of the pieces that are segments. The others are an embedding's."""
        for segment in (self.segments[at] for at in pieces if at < len(self.segments)):
            yield segment.span, cache.get(segment.key, partial(lists_of, self.store, segment))

    def __call__(
        self, cache: Cache, pieces: list[int], vectors: ndarray, splits: ndarray, units: ndarray
    ) -> ndarray:
        assert self.tables
        sums = np.zeros(vectors.shape)
        for span, lists in self.read(cache, pieces):
            for table, out in zip(self.tables.counts, sums, strict=True):
                gather(lists, table, out[span])
        return (sums * self.inverse_norms * (self.tables.units / units)[:, None]).astype(np.int64)


def _fill(cache: Cache, pieces: list[int], corpus: _Sequences, *slices: ndarray) -> Sums:
    vectors = np.hstack(slices)
    scaled = vectors * corpus.inverse_norms
    return fill_tables(corpus.features, corpus.read(cache, pieces), scaled, units_for(vectors))


def _spread(each: Callable, corpus: _Sequences, *parts: Sums) -> _Sequences:
    counts, units = add_sums(*parts)
    return replace(corpus, tables=Sums(spread(corpus.features, counts, each), units))


class WordOperator(StoredOperator):
    def __init__(self, form: KernelForm, features: GappedMap, splits: Sequence[Split]) -> None:
        self._features, self.serves = features, (features, splits[-1].digest)
        self._segments = form.index.segments(features)  # type: ignore[attr-defined]
        sizes = [characters(each.partitions) for each in self._segments]
        super().__init__(form, sizes, "implicit", features)

    @cached_property
    def multiplier(self) -> _Sequences:
        store = self.form.session.store
        squares = np.concatenate([store.read(each.arrays[-1]) for each in self._segments])
        inverse_norms = 1 / np.sqrt(np.where(squares > 0, squares, np.inf))
        return _Sequences(store, self._features, self._segments, inverse_norms[None])

    def reserve(self, columns: int, shifts: int) -> int:
        return super().reserve(min(columns, columns_at_once(self._features)), shifts)

    def product(self, vectors: ndarray, splits: ndarray) -> ndarray:
        multiply, most = super().product, columns_at_once(self._features)
        spans = (slice(at, at + most) for at in range(0, len(vectors), most))
        return np.vstack([multiply(vectors[span], splits[span]) for span in spans])

    def _for_pass(self, slices: Sequence[Any]) -> list[Any]:
        (corpus, fusion), team = self._shared, self.team
        if isinstance(team, ThreadTeam):
            tables = team.total("fill", _fill, [corpus, *slices], add_sums)
            return [_spread(self.map, corpus, tables), fusion, *slices]
        parts = team.parts("fill", _fill, [corpus, *slices], add_sums)
        return [
            team.task("spread", ANYWHERE, _spread, map, after=[corpus, *parts]),
            fusion,
            *slices,
        ]
