"""From the tries to blocks of rows, with only the columns that some split gives a weight.

Each shard writes its piece of every block. A block is put together where it is used.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.index.rows import Rows
from dask_sk.inference import FeatureMap
from dask_sk.inference.kernels import mix
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.jobs.runtime.graph import Graph
from dask_sk.learn.columns import column_totals, count_holders
from dask_sk.learn.splits import Split
from dask_sk.learn.weighting import Weighting, within
from dask_sk.storage.bundles import read_pieces, write_bundle
from dask_sk.storage.store import Store
from dask_sk.storage.tries import TrieShard

_BLOCKS, _BLOCK_CHARACTERS = 64, (2_000_000, 8_000_000)


def block_count(characters: int) -> int:
    """It follows the corpus alone, so that the model depends on neither memory nor workers."""
    return 1 + characters // int(np.clip(characters // _BLOCKS, *_BLOCK_CHARACTERS))


class Deal(NamedTuple):
    """Documents dealt among blocks at random, since a file may be sorted by its labels."""

    documents: int
    blocks: int

    def groups(self, cache: Cache) -> list[ndarray]:
        return cache.once("deal", self._groups, 8 * self.documents)

    def _groups(self) -> list[ndarray]:
        blocks = mix(np.arange(self.documents, dtype=np.uint64)) % np.uint64(self.blocks)
        blocks = blocks.astype(np.min_scalar_type(self.blocks))
        sizes = np.bincount(blocks, minlength=self.blocks)
        return np.split(blocks.argsort(kind="stable"), sizes.cumsum()[:-1])


class Blocks(NamedTuple):
    """Stored blocks. Shard ``k`` has the columns from ``firsts[k]`` to before the next."""

    store: Store
    deal: Deal
    firsts: ndarray

    def rows(self, cache: Cache, block: int) -> Rows:
        documents = self.deal.groups(cache)[block]

        def read() -> Rows:
            keys = [f"{shard}/rows" for shard in range(len(self.firsts) - 1)]
            packed, edges = read_pieces(self.store, keys, range(block, block + 1), np.uint32)
            return Rows.joined(documents, packed, edges[:, 0].copy(), self.firsts)

        return cache.get(("block", block), read)

    def squares(self, cache: Cache, split: int) -> ndarray:
        """For each column, the sum of its features' squared scales."""
        keys = [f"{shard}/squares-{split}" for shard in range(len(self.firsts) - 1)]
        return cache.get(("squares", split), lambda: np.hstack(list(map(self.store.read, keys))))


@dataclass(frozen=True)
class BlockWriter:
    """Reads the tries in ``source``, and writes blocks to ``target``."""

    source: Store
    target: Store
    features: FeatureMap
    shards: Sequence[TrieShard]
    deal: Deal

    def weightings(self, graph: Graph, splits: Sequence[Split]) -> list[Weighting]:
        """What each split learns, or none if the features are not weighted."""
        if not self.features.is_weighted:
            return []
        totals = sum(self._on_shards(graph, "weighting", self._totals, splits))
        return list(map(partial(Weighting.fit, self.features), splits, np.asarray(totals)))

    def write(self, graph: Graph, weightings: Sequence[Weighting]) -> Blocks:
        columns = self._on_shards(graph, "rows", self._write_pieces, weightings)
        return Blocks(self.target, self.deal, np.cumsum([0, *columns]))

    def _on_shards(self, graph: Graph, name: str, task: Callable, given: Sequence) -> list:
        after, numbers = [graph.share(name, given)], range(len(self.shards))
        tasks = (graph.task((name, k), task, graph.cache, k, after=after) for k in numbers)
        return list(graph.compute(tasks))

    def _widths(self, shard: TrieShard) -> ndarray:
        """How many features in the range of n each column stands for."""
        levels, columns = (shard.read(self.source, name) for name in ("levels", "columns"))
        return np.bincount(columns, within(levels, self.features.ngrams), 1)

    def _totals(self, cache: Cache, number: int, splits: Sequence[Split]) -> ndarray:
        shard = self.shards[number]
        counts = cache.get(number, lambda: count_holders(shard.trie(self.source), splits))
        return column_totals(counts, self._widths(shard), self.features.min_df)

    def _write_pieces(self, cache: Cache, number: int, weightings: Sequence[Weighting]) -> int:
        """Store a shard's piece of every block, and give the number of its columns."""
        trie, squares = self.shards[number].trie(self.source), self._widths(self.shards[number])
        if weightings:
            counts = cache.get(number, lambda: count_holders(trie, [w.split for w in weightings]))
            pairs = zip(weightings, counts, strict=True)
            squares = squares * np.square([w.scales_from(*c) for w, c in pairs], dtype=float)
        squares = np.atleast_2d(squares).astype(np.float32)
        is_kept = squares.max(axis=0) > 0
        pieces = trie.rows(is_kept, self.deal.groups(cache))
        write_bundle(self.target, f"{number}/rows", *Rows.packed(pieces))
        for split, each in enumerate(squares):
            self.target.write(f"{number}/squares-{split}", each[is_kept])
        return int(is_kept.sum())
