"""The implicit form: the index of the whole corpus, one range of keys at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from dask_sk.compute.lanes import LANES
from dask_sk.compute.postings import Index, ShardLists
from dask_sk.compute.shards import UNSCALED, Product, add_squares, fold_unshared
from dask_sk.jobs.forms import costs
from dask_sk.jobs.forms.base import Scaling, StoredForm, StoredOperator
from dask_sk.jobs.forms.costs import Costs
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.ngrams.features import Shard, shards_of
from dask_sk.ngrams.index import build_index
from dask_sk.ngrams.text import decode
from dask_sk.ngrams.weighting import Weighting, class_totals, scales_of
from dask_sk.results import Work
from dask_sk.splits import Split
from dask_sk.storage.shards import StoredShards, shard_keys
from dask_sk.storage.store import Partitions, Store, identity
from dask_sk.units import Ngrams

# Seconds on one core.
_PER_HASHED_CHARACTER, _PER_POSTING = 3e-9, 2.2e-9
Splits = Sequence[Split]
Weightings = Sequence[Weighting | None]


class ImplicitForm(StoredForm):
    name, title = "implicit", "the implicit form"
    _latest: "ImplicitOperator | None" = None

    @cached_property
    def shard_bits(self) -> int:
        """Stored shards are kept unless they are too large for these workers to make."""
        ours = (each for each in self.manifest.kernels if isinstance(each, StoredShards))
        for bits in (each.shard_bits for each in ours if each.rows == self.rows):
            if costs.shards_fit(self.rows, bits, self.components, self.session.resources):
                return bits
        return super().shard_bits

    @property
    def stored(self) -> Sequence[StoredShards]:
        span, bits = self.options.span, self.shard_bits
        return [StoredShards(name, span, self.rows, (), bits) for name in self.options.kernels]

    def _kernel_costs(self) -> Costs:
        characters, documents = costs.characters(self.rows), self.rows[-1].span.stop
        each_kernel, sizes, postings = len(shards_of(self.options.span, self.shard_bits)), [], []
        for kernel in self.options.kernels:
            densities = self.sample.densities(kernel, self.options.span)
            postings.append(sum(density.postings(characters) for density in densities))
            # About a third of the features are shared, and the rest leave their one posting behind.
            features = sum(density.features(characters) for density in densities)
            size = (postings[-1] - 0.6 * features) * (2 if documents <= 1 << 16 else 4)
            sizes.append(size + 1.6 * features + 16 * documents * each_kernel)
        shards, bits = each_kernel * len(sizes), self.shard_bits
        rate = _PER_HASHED_CHARACTER + costs.PER_INDEXED_CHARACTER / 2**bits
        files, disk = 2 * (2 * len(self.rows) + 3 * shards), int(characters + sum(sizes))
        task, seconds = costs.shard_task_bytes(self.rows, bits), shards * characters * rate
        alone = Costs(task, int(max(sizes)), files, disk, shards=shards, build_seconds=seconds)
        task = int(1.5 * max(sizes) / each_kernel + 200 * documents)
        return alone.on(self.session.resources, documents, task, _PER_POSTING * max(postings))

    def prepare(self) -> Work:
        shards = shards_of(self.options.span, self.shard_bits)
        wanted = [(kernel, shard) for kernel in self.options.kernels for shard in shards]
        store_shard = partial(_store_shard, self.session.store, self.rows)
        computed = sum(self.session.stage("shards", store_shard, wanted, self.spare))
        return {"shards_computed": computed, "shards_reused": len(wanted) - computed}

    def operator(self, kernel: str, ngrams: Ngrams, splits: Sequence[Split]) -> "ImplicitOperator":
        self._latest = ImplicitOperator(self, kernel, ngrams, splits)
        return self._latest

    def scaling(self, kernel: str, ngrams: Ngrams, split: Split) -> Scaling:
        last, wanted = self._latest, (kernel, ngrams, split.digest)
        if not last or (last.kernel, last.ngrams, last.splits[-1].digest) != wanted:
            last = self.operator(kernel, ngrams, [split])
        return last.learnt.inverse_norms[:, -1], last.learnt.weightings[-1]


def index_shard(store: Store, partitions: Partitions, kernel: str, shard: Shard) -> Index:
    """Hashing all the text again for each shard costs less than shuffling its keys would."""
    return build_index((decode(store.text(each)) for each in partitions), kernel, shard)


def _store_shard(store: Store, partitions: Partitions, wanted: tuple[str, Shard]) -> bool:
    keys = shard_keys(identity(partitions), *wanted)
    if is_missing := not store.has(*keys):
        store.write_all(keys, fold_unshared(index_shard(store, partitions, *wanted)))
    return is_missing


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
