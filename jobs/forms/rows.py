"""The form of rows: each document's features, for a solver that visits one document at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from numpy import ndarray

from dask_sk.compute.lanes import LANES
from dask_sk.compute.lookup import directory, join
from dask_sk.features.windows import build_trie
from dask_sk.index.trie import Entries
from dask_sk.index.visits import MOST_BLOCKS
from dask_sk.inference import FeatureMap, each_n
from dask_sk.inference.text import CodePoints, decode
from dask_sk.jobs.forms.base import KernelForm, Scaling
from dask_sk.jobs.forms.blocks import Deal, block_count
from dask_sk.jobs.forms.costs import Costs
from dask_sk.jobs.forms.descending import StoredRows
from dask_sk.jobs.forms.indexing import Weighable
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.jobs.runtime.resources import WORKER_BYTES
from dask_sk.learn.columns import trie_weights
from dask_sk.learn.solving import TOLERANCE
from dask_sk.learn.splits import Split
from dask_sk.learn.weights import Scaled, Weighed
from dask_sk.options.groups import KernelOptions
from dask_sk.results import Work
from dask_sk.storage.shards import segments_of
from dask_sk.storage.store import Partitions, Store
from dask_sk.storage.tries import StoredTries, TrieShard
from dask_sk.storage.work import passing

# A shard has the first number of characters or more, and at most the second.
_SHARD_CHARACTERS, _USUAL_BITS, _SEGMENT_BITS = (500_000, 12_000_000), 4, 22
# Beyond this, a job on threads leaves its blocks to the operating system's cache of files.
_MOST_CACHED = 3_000_000_000
_LEAST_ALPHA = 0.005
# The share of a corpus's distinct n-grams that occur twice; and the share of all its n-grams that
# end in a row, without a floor on the weight and with one.
_REPEATED, _POSTED = 0.3, (0.55, 0.28)
# Seconds on one core: for a character and a distinct n-gram, and for a byte of rows in a solve.
_PER_CHARACTER, _PER_NGRAM, _PER_BYTE = 110e-9, 70e-9, 15e-9


class RowForm(KernelForm):
    name = title = "rows"
    has_rows = True
    memory_remedy = ", or use --gram implicit, whose shards can be smaller"
    _latest: StoredRows | None = None
    _features: dict[TrieShard, int]

    @classmethod
    def incompatibility(cls, options: KernelOptions) -> str | None:
        if options.kernels == ("presence",):
            return None
        return "Rows hold the presence kernel alone. Use --gram implicit, or leave --gram out."

    @property
    def suits(self) -> bool:
        """Whether descent will solve the job. It is slow where α is tiny beside the weights."""
        solver, workload = self.solvers.get(self.workload.loss), self.workload
        return (
            bool(solver and solver.needs_rows)
            and workload.alpha >= _LEAST_ALPHA * workload.heaviest
        )

    @cached_property
    def stored(self) -> list[StoredTries]:
        features, (least, most) = self.options.feature_maps[0], _SHARD_CHARACTERS
        # A weight counts a document several times, so that one occurrence may be enough.
        times = 2 if features.min_df > self.workload.heaviest else 1
        bits = min(max(self.sizes[1] // least, 1).bit_length() - 1, _USUAL_BITS)
        bits = max(bits, (self.sizes[1] // most).bit_length())
        return [StoredTries(replace(features.unweighted, min_df=times), self.rows, (), bits)]

    def shards(self, features: FeatureMap) -> list[TrieShard]:
        """The shards that have any n in its range."""
        shards = self.stored[0].shards()
        return [each for each in shards if set(each_n(each.share.ngrams)) & set(features.ns)]

    @property
    def deal(self) -> Deal:
        return Deal(self.sizes[0], block_count(self.sizes[1]))

    @cached_property
    def passing(self) -> Store:
        """Where blocks lie. They are quick to make again, so no later run looks for them."""
        return self.session.enter_context(passing(self.session.store))

    @property
    def spare(self) -> int:
        return self._capped(super().spare)

    def _capped(self, spare: int) -> int:
        most = _MOST_CACHED // self.session.resources.workers
        return max(min(spare, most) if self.session.is_on_threads else spare, 0)

    def prepare(self) -> Work:
        graph, shards = self.session.graph(self.spare), self.stored[0].shards()
        texts = graph.cache, self.session.store, segments_of(self.rows, _SEGMENT_BITS)
        built = graph.map("shards", partial(_build, *texts, self.stored[0].features.min_df), shards)
        are_new, sizes = zip(
            *self.session.progress.gather("shards", built, len(shards)), strict=True
        )
        self._features = dict(zip(shards, sizes, strict=True))
        return {"shards_computed": sum(are_new), "shards_reused": len(shards) - sum(are_new)}

    def operator(self, features: FeatureMap, splits: Sequence[Split]) -> StoredRows:
        if self._latest:
            self._latest.discard()
        self._latest = StoredRows(self, features, splits)
        return self._latest

    def scaling(self, features: FeatureMap, split: Split) -> Scaling:
        last = self._latest
        if not last or last.features != features or split.digest not in last.digests:
            last = self.operator(features, [split])
        if not last.weightings:
            return last.inverse_norms[0], None
        at = last.digests.index(split.digest)
        return last.inverse_norms[at], last.weightings[at]

    def weighable(self, features: FeatureMap) -> list[Weighable]:
        weigh = partial(partial, _weigh, self.session.store)
        return [
            Weighable(each.key, each_n(each.share.ngrams), self._features[each], weigh(each))
            for each in self.shards(features)
        ]

    @cached_property
    def costs(self) -> Costs:
        (documents, characters), resources = self.sizes, self.session.resources
        feature_map, stored = self.options.feature_maps[0], self.stored[0]
        ngrams, shards = self.sample.ngrams(feature_map, characters), len(stored.shards())
        features = ngrams * (_REPEATED if stored.features.min_df > 1 else 1)
        postings = characters * len(feature_map.ns) * _POSTED[bool(feature_map.min_weight)]
        # The commonest pairs of characters make some shards twice as large as the others.
        share, each = min(2 / (1 << stored.shard_bits), 1), 112 + 12 * self.workload.width
        task = share * (40 * characters + 20 * ngrams + each * features)
        costs = Costs(
            task_bytes=int(task) + 100 * documents,
            pass_bytes=int(4 * postings + 16 * documents),
            files=19 * shards + 2 * len(self.rows) + 9,
            disk=int(10 * characters + 17 * features + 4 * documents * shards),
            shards=shards,
            build_seconds=(_PER_CHARACTER * characters + _PER_NGRAM * ngrams) / resources.slots,
        )
        costs = self._with_descents(costs, features)
        costs = costs.with_model(features, self.workload.weights, feature_map)
        return self.embedding.added_to(costs, self.rows, resources)

    def _with_descents(self, costs: Costs, features: float) -> Costs:
        """Add the blocks, and the problems that the threads solve side by side."""
        resources, workload, documents = self.session.resources, self.workload, self.sizes[0]
        lanes = LANES if workload.components > 2 else 1
        state = 8 * lanes * (features + 4 * documents)
        task = 2 * state + costs.pass_bytes * min((MOST_BLOCKS + 2) / self.deal.blocks, 2)
        costs = costs._replace(cache_bytes=self._capped(resources.spare(task)))
        if not workload.solves:
            return costs
        depth = sum(each.columns * each.shifts * each.depth for each in workload.solves)
        problems = depth / -math.log(TOLERANCE) / max(lanes / 2, 1)
        seconds = _PER_BYTE * costs.pass_bytes * max(problems / resources.slots, 1)
        cached = min(costs.cache_bytes, costs.pass_bytes)
        return costs._replace(
            solve_memory=int(WORKER_BYTES + resources.threads * task + cached),
            solve_seconds=seconds + workload.search_seconds,
            checkpoint_bytes=int(2 * state * resources.slots) if self.session.named_store else 0,
            result_bytes=costs.pass_bytes + 4 * documents * costs.shards,
        )


def _build(
    cache: Cache, store: Store, segments: list[Partitions], least: int, shard: TrieShard
) -> tuple[bool, int]:
    """Store a shard. Give whether it was missing, and the number of its features."""
    if is_missing := not store.has(*shard.arrays):
        shard.write(store, *build_trie(_texts(cache, store, segments), shard.share, least))
    return is_missing, int(shard.read(store, "size")[0])


def _texts(cache: Cache, store: Store, segments: list[Partitions]) -> Iterator[CodePoints]:
    def read(segment: Partitions) -> CodePoints:
        return decode(b"".join(map(store.text, segment)))

    return (cache.get(at, partial(read, segment)) for at, segment in enumerate(segments))


def _weigh(
    store: Store, shard: TrieShard, fit: Scaled, keys: ndarray | None
) -> tuple[Weighed, ndarray]:
    entries = shard.entries(store)
    if keys is not None:
        among = join(entries.keys, keys, directory(keys))[0]
        entries = Entries(*(each[among] for each in entries))
    return trie_weights(shard.trie(store), entries, fit), entries.levels
