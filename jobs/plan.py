"""The plan that every job makes first: its partitions, its form and whether it fits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from dask_sk.core.features import MAX_SHARD_BITS
from dask_sk.core.settings import (
    GRAMS,
    MAX_TILE_SIZE,
    Ngrams,
    Settings,
    choice,
    each_n,
    whole_number,
)
from dask_sk.errors import InputError, PlanError
from dask_sk.jobs import costs
from dask_sk.jobs.costs import Costs
from dask_sk.jobs.layout import PARTITION_CHARACTERS, Layout
from dask_sk.jobs.runner import Resources
from dask_sk.jobs.sample import Sample
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.manifest import Manifest, Partition, Request
from dask_sk.storage.store import Store
from dask_sk.units import show_bytes

MAX_FILES = 20_000_000
_TILE_SIZES = (2048, 1024, 512, 256)
# Larger shards hash the text fewer times, but their buckets leave the processor's cache.
_SHARD_CHARACTERS = 48_000_000


@dataclass(frozen=True)
class Order:
    """The kernels that a job needs, and in what form."""

    kernels: tuple[str, ...]
    ngrams: Ngrams
    gram: str = "tiles"
    tile_size: int | None = None
    weighting: str = "none"
    reduced: bool = True  # False where the range is yet to be tuned
    solves: bool = False
    model_components: int = 0  # 0 where the job makes no model

    @classmethod
    def for_training(
        cls, settings: Settings, gram: Any, tile_size: Any, kernels: Sequence[str] = ()
    ) -> "Order":
        order = cls(
            tuple(kernels) or (settings.kernel,),
            settings.span,
            choice("gram", gram, GRAMS),
            parse_tile_size(tile_size),
            settings.weighting,
            reduced=settings.ngrams is not None,
            solves=True,
        )
        if order.gram == "tiles" and order.weighting != "none":
            raise InputError(
                f"--weighting {order.weighting} learns weights in each fold, which stored tiles "
                "cannot hold. Use --gram implicit, or leave --gram out."
            )
        return order


def parse_tile_size(value: Any) -> int | None:
    return None if value is None else whole_number("tile_size", value, 1, MAX_TILE_SIZE)


def choose_tile_size(corpus: Corpus, resources: Resources) -> int:
    """The largest usual size whose tasks fit a worker."""
    mean, longest = float(corpus.lengths.mean()), int(corpus.lengths.max())
    for size in _TILE_SIZES:
        characters = max(min(int(size * mean), PARTITION_CHARACTERS), longest)
        if resources.threads * costs.tile_task_bytes(size, characters) <= costs.room(resources):
            return size
    return _TILE_SIZES[-1]


@dataclass(frozen=True)
class Plan:
    order: Order
    layout: Layout
    resources: Resources
    requests: tuple[Request, ...]
    costs: Costs
    shard_bits: int  # for the implicit form and for a model's weights
    reason: str = ""  # why "auto" chose this form

    @property
    def gram(self) -> str:
        return "implicit" if self.requests[0].form == "implicit" else "tiles"

    @property
    def memory(self) -> int:
        return max(self.costs.build_memory, self.costs.solve_memory * self.order.solves)

    @property
    def seconds(self) -> float:
        return self.costs.build_seconds + self.costs.solve_seconds * self.order.solves

    def refusal(self, store: Store) -> str | None:
        """Why the job cannot run: the need, the limit and the remedy."""
        return self._lack_of_memory() or self._lack_of_disk(store)

    def check(self, store: Store) -> None:
        if refusal := self.refusal(store):
            raise PlanError(refusal)

    def _lack_of_memory(self) -> str | None:
        need = int(self.costs.build_memory / costs.USABLE_SHARE)
        if need <= self.resources.memory:
            return None
        remedy = "Raise --memory-limit, give each worker fewer threads, or split long documents"
        if self.gram == "tiles":
            remedy += ", or lower --tile-size in a new store"
        return (
            f"The job needs {show_bytes(need)} of memory for each worker, and the limit is "
            f"{show_bytes(self.resources.memory)}. {remedy}."
        )

    def _lack_of_disk(self, store: Store) -> str | None:
        remedy = "use fewer documents"
        if self.gram == "tiles":
            remedy = "train with --gram implicit, which stores no tiles"
        free = store.folder.free_bytes()
        if free is not None and self.costs.disk > free:
            held = (
                0 if self.layout.is_new else store.bytes_held(self.layout.manifest, self.requests)
            )
            need = self.costs.disk - held
            if need > free:
                return (
                    f"The job needs {show_bytes(need)} of disk, and {store} has {show_bytes(free)} "
                    f"free. Give a --store with more room, or {remedy}."
                )
        if self.costs.files > MAX_FILES:
            return (
                f"The job needs {self.costs.files:,} files and {show_bytes(self.costs.disk)}, and "
                f"the limit is {MAX_FILES:,} files. Raise --tile-size, or {remedy}."
            )
        return None


@dataclass(frozen=True)
class Planner:
    """Plans an order in either form."""

    order: Order
    layout: Layout
    resources: Resources
    sample: Sample

    def choose(self, store: Store) -> Plan:
        if self.order.gram != "auto":
            return self.tiles() if self.order.gram == "tiles" else self.implicit()
        if self.order.weighting != "none":
            return replace(self.implicit(), reason="weighted n-grams need it")
        tiles = self.tiles()
        if _has_tiles(self.layout.manifest, tiles.requests):
            return replace(tiles, reason="the store already has them")
        size, held = tiles.costs.swept_bytes, tiles.costs.cache_bytes * self.resources.workers
        sizes = f"the kernel takes {show_bytes(size)}, and the workers can hold {show_bytes(held)}"
        if size > held:
            return replace(self.implicit(), reason=sizes)
        if tiles.refusal(store):
            return replace(self.implicit(), reason="the tiles would not fit the store or a worker")
        return replace(tiles, reason=sizes)

    def tiles(self, also: Sequence[Request] = ()) -> Plan:
        order, count = self.order, self.layout.partitions
        form = "kernel" if order.reduced else "counts"
        asked = [Request(kernel, order.ngrams, count, form) for kernel in order.kernels]
        requests = tuple(dict.fromkeys([*asked, *(replace(r, partitions=count) for r in also)]))
        own = costs.tile_costs(self.layout.manifest, requests, self.sample, self.resources)
        return self._plan(requests, own, self._shard_bits(self.layout.own))

    def implicit(self) -> Plan:
        order, count, manifest = self.order, self.layout.partitions, self.layout.manifest
        bits = self._shard_bits(self.layout.own)
        stored = (r for r in manifest.requests if r.form == "implicit" and r.partitions == count)
        # Stored shards are kept unless they are too large for these workers to make.
        fitting = (r.shard_bits for r in stored if self._fits(self.layout.own, r.shard_bits))
        bits = next(fitting, bits)
        requests = tuple(Request(k, order.ngrams, count, "implicit", bits) for k in order.kernels)
        own = costs.implicit_costs(manifest, requests, self.sample, self.resources, bits)
        return self._plan(requests, own, bits)

    def _plan(self, requests: tuple[Request, ...], own: Costs, bits: int) -> Plan:
        if self.order.model_components:
            own = self._with_model(own, requests[0], bits)
        return Plan(self.order, self.layout, self.resources, requests, own, bits)

    def _with_model(self, own: Costs, request: Request, bits: int) -> Costs:
        """A model's weights come from shards of the index, and pass through the store."""
        partitions = self.layout.own
        characters = sum(partition.characters for partition in partitions)
        features = costs.model_features(self.sample, request, characters)
        task = costs.shard_task_bytes(partitions, bits)
        return own._replace(
            disk=own.disk + features * (16 + 4 * self.order.model_components),
            build_memory=max(own.build_memory, costs.WORKER_BYTES + self.resources.threads * task),
        )

    def _fits(self, partitions: Sequence[Partition], bits: int) -> bool:
        task = costs.shard_task_bytes(partitions, bits)
        characters = sum(partition.characters for partition in partitions)
        # With many classes the weights outgrow the index that they come from.
        task += (2 * self.order.model_components * characters) >> bits
        return self.resources.threads * task <= costs.room(self.resources)

    def _shard_bits(self, partitions: Sequence[Partition]) -> int:
        """The fewest shards that fit a worker and, on a large corpus, keep every thread busy."""
        characters = sum(partition.characters for partition in partitions)
        busy = min(self.resources.slots, characters // PARTITION_CHARACTERS)
        for bits in range(MAX_SHARD_BITS):
            enough = len(each_n(self.order.ngrams)) << bits >= busy
            if enough and characters >> bits <= _SHARD_CHARACTERS and self._fits(partitions, bits):
                return bits
        return MAX_SHARD_BITS


def _has_tiles(manifest: Manifest, requests: Sequence[Request]) -> bool:
    return all(set(each_n(r.ngrams)) <= manifest.counted(r.kernel) for r in requests)
