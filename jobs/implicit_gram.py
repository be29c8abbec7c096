"""Multiplying by a kernel straight from the shards of its index."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dask_sk.core.features import Shard
from dask_sk.core.implicit import UNSCALED, Product, Sweep, add_squares
from dask_sk.core.lanczos import Multiply
from dask_sk.core.lanes import LANES
from dask_sk.core.settings import Ngrams, each_n
from dask_sk.core.weighting import Weighting, census, scales_of
from dask_sk.jobs.cache import Cache
from dask_sk.jobs.gram import StoredGram
from dask_sk.jobs.runner import Residence
from dask_sk.storage.manifest import identity
from dask_sk.storage.store import Store

Weightings = Sequence[Weighting | None]


class _Shards(NamedTuple):
    """The shards that one task sweeps."""

    store: Store
    corpus: str
    kernel: str
    shards: list[Shard]

    def sweeps(self, cache: Cache) -> Iterator[tuple[Shard, Sweep]]:
        for shard in self.shards:
            yield (
                shard,
                cache.get(shard, partial(self.store.sweep, self.corpus, self.kernel, shard)),
            )


class ImplicitGram(StoredGram):
    _latest: "ImplicitProduct | None" = None

    def multiplier(self, ngrams: Ngrams, splits: Sequence[np.ndarray]) -> Multiply:
        self._latest = ImplicitProduct(self, ngrams, splits)
        return self._latest

    def scaling(self, ngrams: Ngrams, split: np.ndarray) -> tuple[np.ndarray, Weighting | None]:
        product = self._latest
        if product is None or product.ngrams != ngrams or product.last_split is not split:
            product = ImplicitProduct(self, ngrams, [split])
        return product.inverse_norms[:, -1], product.weightings[-1]


class ImplicitProduct:
    """One range of n, with each split's weighting and the norms that follow from it."""

    def __init__(self, gram: StoredGram, ngrams: Ngrams, splits: Sequence[np.ndarray]) -> None:
        self._gram, self._residence = gram, Residence(gram.cache_bytes)
        self.ngrams, self.last_split = ngrams, splits[-1]
        shards = [shard for shard in gram.request.shards() if shard.n in each_n(ngrams)]
        # Dealing back and forth evens out the work, which falls as n grows.
        count = min(gram.runner.resources.slots, len(shards))
        turns = [min(at % (2 * count), ~at % (2 * count)) for at in range(len(shards))]
        place = (gram.store, identity(gram.partitions), gram.request.kernel)
        self._groups = [
            _Shards(*place, [s for s, turn in zip(shards, turns, strict=True) if turn == group])
            for group in range(count)
        ]
        self.weightings = self._fit(splits)
        shared, own = self._sum("norms", _diagonals, self.weightings, len(splits[0]))
        # Both have a column for each weighting.
        self.inverse_norms = 1 / np.sqrt(np.where(shared + own > 0, shared + own, np.inf))
        self._own = own

    def _fit(self, splits: Sequence[np.ndarray]) -> Weightings:
        if self._gram.weighting == "none":
            return [None]
        totals = self._sum("weighting", _censuses, splits)
        return [
            Weighting.fit(self._gram.weighting, split, np.append(own[: split.max() + 1], own[-1]))
            for split, own in zip(splits, totals, strict=True)
        ]

    def _sum(self, name: str, function: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
        tasks = [partial(function, group, *arguments) for group in self._groups]
        results = self._gram.runner.run_resident(name, tasks, self._residence)
        return sum(results, next(results))

    def __call__(self, vectors: np.ndarray, owners: np.ndarray) -> np.ndarray:
        if self.weightings[0] is None:
            owners = np.zeros_like(owners)
        inverse_norms = self.inverse_norms[:, owners]
        scaled = vectors * inverse_norms
        used = {int(owner): self.weightings[owner] for owner in owners}
        product = self._sum("multiply", _products, used, owners.tolist(), scaled)
        self._gram.count_pass()
        return (product + self._own[:, owners] * scaled) * inverse_norms


def _scales(
    cache: Cache, shard: Shard, sweep: Sweep, number: int, weighting: Weighting | None
) -> np.ndarray:
    return cache.get((shard, number), partial(scales_of, weighting, sweep.lengths, sweep.postings))


def _censuses(group: _Shards, splits: Sequence[np.ndarray], cache: Cache) -> np.ndarray:
    totals = np.zeros((len(splits), max(split.max() for split in splits) + 2), np.int64)
    for _, sweep in group.sweeps(cache):
        for total, split in zip(totals, splits, strict=True):
            counted = census(sweep, split)
            total[: len(counted) - 1] += counted[:-1]
            total[-1] += counted[-1]
    return totals


def _diagonals(group: _Shards, weightings: Weightings, size: int, cache: Cache) -> np.ndarray:
    """The (2, documents, weightings) self-kernels: of shared features, and of a document's own."""
    shared, own = np.zeros((len(weightings), size)), np.zeros(size)
    for shard, sweep in group.sweeps(cache):
        own += sweep.own[1]
        for number, weighting in enumerate(weightings):
            scales = _scales(cache, shard, sweep, number, weighting)
            add_squares(sweep.lengths, sweep.postings, scales, shared[number])
    owns = [own * each.own_scales()[each.split] ** 2 if each else own for each in weightings]
    return np.stack([shared.T, np.column_stack(owns)])


def _products(
    group: _Shards,
    weightings: dict[int, Weighting | None],
    owners: list[int],
    vectors: np.ndarray,
    cache: Cache,
) -> np.ndarray:
    starts = range(0, len(owners), LANES)
    products = [Product(vectors[:, start : start + LANES]) for start in starts]
    for shard, sweep in group.sweeps(cache):
        for start, product in zip(starts, products, strict=True):
            own = owners[start : start + LANES]
            scales = [_scales(cache, shard, sweep, number, weightings[number]) for number in own]
            product.add(sweep, _side_by_side(scales, product.width))
    return np.hstack([product.result() for product in products])


def _side_by_side(scales: list[np.ndarray], width: int) -> np.ndarray:
    if not len(scales[0]):
        return UNSCALED
    return scales[0] if width == 1 else np.stack(scales + scales[:1] * (width - len(scales)), 1)
