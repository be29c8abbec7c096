"""The implicit form: the index of the whole corpus, one range of keys at a time."""

from collections.abc import Sequence
from functools import cached_property, partial

from dask_sk.compute.postings import Index
from dask_sk.compute.shards import fold_unshared
from dask_sk.jobs.forms import costs
from dask_sk.jobs.forms.base import Scaling, StoredForm
from dask_sk.jobs.forms.costs import Costs
from dask_sk.jobs.forms.implicit_operator import ImplicitOperator
from dask_sk.ngrams.features import Shard, shards_of
from dask_sk.ngrams.index import build_index
from dask_sk.ngrams.text import decode
from dask_sk.ranges import Ngrams
from dask_sk.results import Work
from dask_sk.splits import Split
from dask_sk.storage.shards import StoredShards, shard_keys
from dask_sk.storage.store import Partitions, Store, identity

# Seconds on one core.
_PER_HASHED_CHARACTER, _PER_POSTING = 3e-9, 2.2e-9


class ImplicitForm(StoredForm):
    name, title = "implicit", "the implicit form"
    _latest: ImplicitOperator | None = None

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

    def operator(self, kernel: str, ngrams: Ngrams, splits: Sequence[Split]) -> ImplicitOperator:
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
