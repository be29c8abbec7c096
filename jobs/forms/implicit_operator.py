"""Multiplying by a kernel straight from the shards of its index."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dask_sk.compute.lanes import LANES
from dask_sk.compute.postings import ShardLists
from dask_sk.compute.shards import UNSCALED, Product, add_squares
from dask_sk.jobs.forms.base import StoredForm, StoredOperator
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.ngrams.features import Shard, shards_of
from dask_sk.ngrams.weighting import Weighting, class_totals, scales_of
from dask_sk.ranges import Ngrams
from dask_sk.splits import Split
from dask_sk.storage.shards import shard_keys
from dask_sk.storage.store import Store, identity

Splits = Sequence[Split]
Weightings = Sequence[Weighting | None]


class _Learnt(NamedTuple):
    """What each split learns. The arrays are (documents, weightings)."""

    weightings: Weightings
    inverse_norms: np.ndarray
    unshared: np.ndarray  # the part of each self-kernel that no posting list holds


class _Group(NamedTuple):
    """The shards of one task."""

    store: Store
    corpus: str
    kernel: str
    shards: list[Shard]

    def read(self, shard: Shard) -> ShardLists:
        return ShardLists(*map(self.store.read, shard_keys(self.corpus, self.kernel, shard)))

    def each(self, cache: Cache) -> Iterator[tuple[Shard, ShardLists]]:
        return ((shard, cache.get(shard, partial(self.read, shard))) for shard in self.shards)


class ImplicitOperator(StoredOperator):
    def __init__(self, form: StoredForm, kernel: str, ngrams: Ngrams, splits: Splits) -> None:
        super().__init__(form, kernel)
        self.ngrams, self.splits = ngrams, splits
        self._learnt: _Learnt | None = None
        shards = shards_of(ngrams, form.shard_bits)
        # Dealing back and forth evens out the work, which falls as n grows.
        count = min(self.graph.slots, len(shards))
        place = (form.session.store, identity(form.rows), kernel)
        self._groups = [_Group(*place, []) for _ in range(count)]
        for at, shard in enumerate(shards):
            self._groups[min(at % (2 * count), ~at % (2 * count))].shards.append(shard)

    @property
    def learnt(self) -> _Learnt:
        if self._learnt is None:
            weightings: Weightings = [None]
            if (scheme := self.form.options.weighting) != "none":
                totals = self._sum("weighting", _class_totals, self.splits)
                weightings = list(map(partial(Weighting.fit, scheme), self.splits, totals))
            shared, unshared = self._sum("norms", _diagonals, weightings, self.size)
            inverse_norms = 1 / np.sqrt(np.where(shared + unshared > 0, shared + unshared, np.inf))
            self._learnt = _Learnt(weightings, inverse_norms, unshared)
        return self._learnt

    def _sum(self, name: str, function: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
        calls = [partial(function, group, *arguments) for group in self._groups]
        results = self.graph.run_pass(name, calls)
        return sum(results, next(results))

    def product(self, vectors: np.ndarray, splits: np.ndarray) -> np.ndarray:
        weightings, inverse_norms, unshared = self.learnt
        if weightings[0] is None:
            splits = np.zeros_like(splits)
        scaled = vectors * inverse_norms[:, splits]
        columns = [(split, weightings[split]) for split in splits.tolist()]
        product = self._sum("multiply", _products, columns, scaled)
        self.count_pass()
        return (product + unshared[:, splits] * scaled) * inverse_norms[:, splits]


def _scales(cache: Cache, key: tuple, lists: ShardLists, weighting: Weighting | None) -> np.ndarray:
    return cache.get(key, partial(scales_of, weighting, lists.lengths, lists.postings))


def _class_totals(group: _Group, splits: Splits, cache: Cache) -> np.ndarray:
    return np.sum([[class_totals(lists, s) for s in splits] for _, lists in group.each(cache)], 0)


def _diagonals(group: _Group, weightings: Weightings, size: int, cache: Cache) -> np.ndarray:
    """The (2, documents, weightings) self-kernels: of shared features, and of the others."""
    shared, unshared = np.zeros((len(weightings), size)), np.zeros(size)
    for shard, lists in group.each(cache):
        unshared += lists.unshared[1]
        for split, weighting in enumerate(weightings):
            scales = _scales(cache, (shard, split), lists, weighting)
            add_squares(lists, scales, shared[split])
    scaled = [unshared * by.unshared_scales()[0] ** 2 if by else unshared for by in weightings]
    return np.stack([shared.T, np.column_stack(scaled)])


def _products(group: _Group, columns: list[tuple], vectors: np.ndarray, cache: Cache) -> np.ndarray:
    """``columns`` has each one's split and weighting."""
    blocks = [slice(start, start + LANES) for start in range(0, len(columns), LANES)]
    products = [Product(vectors[:, block]) for block in blocks]
    for shard, lists in group.each(cache):
        for block, product in zip(blocks, products, strict=True):
            scales = [_scales(cache, (shard, at), lists, by) for at, by in columns[block]]
            product.add(lists, _side_by_side(scales, product.width))
    return np.hstack([product.result() for product in products])


def _side_by_side(scales: list[np.ndarray], width: int) -> np.ndarray:
    if not len(scales[0]):
        return UNSCALED
    return scales[0] if width == 1 else np.stack(scales + scales[:1] * (width - len(scales)), 1)
