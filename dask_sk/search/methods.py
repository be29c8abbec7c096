"""The three ways to join two blocks. All give the same pairs, with the same values."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray

from dask_sk.features.indexing import build_index, tile_counter
from dask_sk.index.tiles import reduce_counts
from dask_sk.inference import FeatureMap
from dask_sk.inference.text import CodePoints, bounds
from dask_sk.search.blocks import SLACK, Block, Meeting, Pairs
from dask_sk.search.keepers import Keeper
from dask_sk.search.postings import Postings
from dask_sk.search.prefixes import Prefixes, cut_prefixes
from dask_sk.search.probing import Bound, Probe, verify
from dask_sk.search.vectors import Vectors, is_binary

TILE_SIZE = 2048
# Prefixes are cut for this share of the threshold. Longer ones leave far fewer pairs to verify.
_REST = 0.98


@dataclass(frozen=True)
class Method(ABC):
    name: ClassVar[str]
    most_features: ClassVar[int]  # in a block
    arrays: ClassVar[tuple[str, ...]] = ()  # that it prepares for each block
    needs_order: ClassVar[bool] = False  # that the probing text of a pair has the larger square

    features: FeatureMap
    threshold: float

    @property
    def ratio(self) -> float:
        """The least ratio between the squares of two texts that reach the threshold."""
        return is_binary(self.features) * self.threshold**2 * (1 - SLACK)

    def prepare(self, documents: CodePoints, ranks: ndarray) -> tuple[ndarray, ...]:
        return ()

    @abstractmethod
    def join(
        self, probing: Block, indexed: Block, meeting: Meeting, keeper: Keeper
    ) -> Iterator[Pairs]:
        """Runs of pairs with their exact values, among which are all that the keeper wants."""


class ByPostings(Method):
    """Adds up the postings of every feature: for short texts, few of which share any."""

    name, most_features = "postings", 16_000_000
    arrays = (*Prefixes._fields, *Postings._fields)
    key_type: ClassVar[Any] = np.uint64

    @property
    def bound(self) -> Bound:
        return Bound(0.0, is_binary(self.features))

    def prepare(self, documents: CodePoints, ranks: ndarray) -> tuple[ndarray, ...]:
        vectors, bound = Vectors.of(documents, self.features), self.bound
        prefixes = cut_prefixes(vectors, ranks, bound.shares, self.key_type, not bound.is_binary)
        return *prefixes, *Postings.of(prefixes)

    def probe(self, probing: Block, indexed: Block, meeting: Meeting) -> Probe:
        return Probe(probing.arrays(Prefixes), indexed.arrays(Postings), meeting, self.bound)

    def join(
        self, probing: Block, indexed: Block, meeting: Meeting, keeper: Keeper
    ) -> Iterator[Pairs]:
        return (pairs for pairs, _ in self.probe(probing, indexed, meeting).runs(keeper.floors))


class ByPrefixes(ByPostings):
    """Adds up those of the rarest features, and verifies the few pairs that may still match.

    Half a key is enough, since a collision only raises a bound.
    """

    name, most_features, needs_order, key_type = "prefixes", 96_000_000, True, np.uint32

    @property
    def bound(self) -> Bound:
        return Bound(_REST * self.threshold, is_binary(self.features))

    def join(
        self, probing: Block, indexed: Block, meeting: Meeting, keeper: Keeper
    ) -> Iterator[Pairs]:
        vectors = list[Vectors]()
        for pairs in super().join(probing, indexed, meeting, keeper):
            if len(pairs.rows):
                vectors = vectors or [
                    Vectors.of(b.documents, self.features) for b in (probing, indexed)
                ]
                verify(*vectors, meeting, keeper.floors, keeper.roots, pairs)
                yield pairs


class ByTiles(Method):
    """Counts the kernel a tile at a time: for long texts, where no bound rules out much."""

    name, most_features = "tiles", 64_000_000

    def join(
        self, probing: Block, indexed: Block, meeting: Meeting, keeper: Keeper
    ) -> Iterator[Pairs]:
        (lows, highs, shift, squares), floors = meeting, keeper.floors
        held: dict[int, list] = {}
        for left, right in bounds(indexed.documents.lengths, TILE_SIZE):
            counters = list[Any]()
            for top, bottom in bounds(probing.documents.lengths, TILE_SIZE):
                if lows[top] >= right or highs[bottom - 1] <= left:
                    continue
                counters = counters or [
                    tile_counter(each, self.features) for each in self._index(indexed, left, right)
                ]
                held[top] = held.get(top) or self._index(probing, top, bottom)
                down, across = slice(top + shift, bottom + shift), slice(left, right)
                counts = (each.count(rows) for each, rows in zip(counters, held[top], strict=True))
                tile = reduce_counts(counts, squares[down], squares[across], np.float64)
                x, y = np.nonzero((tile >= floors[down, None]) | (tile >= floors[across]))
                yield Pairs(x + down.start, y + left, tile[x, y]).among(y + left < highs[x + top])

    def _index(self, block: Block, start: int, stop: int) -> list:
        codes, starts = block.documents
        part = CodePoints(
            codes[starts[start] : starts[stop]], starts[start : stop + 1] - starts[start]
        )
        return [build_index(part, self.features, n) for n in self.features.ns]
