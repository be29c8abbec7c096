"""A job's store and workers, and the steps from a corpus to kernels that can be solved."""

import os
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from dask_sk.errors import MissingFileError
from dask_sk.jobs.cluster import Cluster
from dask_sk.jobs.gram import StoredGram
from dask_sk.jobs.implicit_gram import ImplicitGram
from dask_sk.jobs.layout import ingest, lay_out, lay_out_append
from dask_sk.jobs.plan import Order, Plan, Planner, choose_tile_size
from dask_sk.jobs.sample import Sample
from dask_sk.jobs.shards import compute_shards
from dask_sk.jobs.tile_gram import TileGram
from dask_sk.jobs.tiles import compute_tiles
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.folder import storage_errors
from dask_sk.storage.labels import Labels, write_labels
from dask_sk.storage.scratch import Scratch
from dask_sk.storage.store import Store
from dask_sk.units import show_bytes, show_seconds


class Workspace(ExitStack):
    """Without a named store it uses a temporary one, which it deletes when it closes."""

    def __init__(self, store: "str | os.PathLike[str] | None", cluster: Cluster) -> None:
        super().__init__()
        self.cluster, self.progress = cluster, cluster.progress
        self.is_temporary = store is None
        if store is None:
            with storage_errors(tempfile.gettempdir()):
                folder = tempfile.TemporaryDirectory(prefix="dask-sk-", ignore_cleanup_errors=True)
            store = self.enter_context(folder)
        self.store = Store.at(store)
        self.scratch = Scratch(self.store, keeps_journals=not self.is_temporary)
        self.push(lambda failure, *_: None if failure else self.scratch.discard())
        self.enter_context(cluster)

    def planner(self, corpus: Corpus, order: Order, against: Corpus | None = None) -> Planner:
        existing, resources = self.store.find_manifest(), self.cluster.resources
        tile_size = order.tile_size or choose_tile_size(corpus, resources)
        layout = lay_out(self.store, existing, corpus, tile_size, against)
        self._say_if_tile_size_differs(order, layout.manifest.tile_size)
        return Planner(order, layout, resources, Sample(corpus))

    def plan(self, corpus: Corpus, order: Order, against: Corpus | None = None) -> Plan:
        with self.progress.stage("plan"):
            return self.planner(corpus, order, against).choose(self.store)

    def plan_append(self, corpus: Corpus, order: Order, against: Corpus | None) -> Plan:
        """Every tiled kernel of the store grows, as do those in the order."""
        existing = self.store.find_manifest()
        if existing is None:
            raise MissingFileError(f"There is no store at {self.store}. Leave out --append.")
        layout = lay_out_append(self.store, existing, corpus, against, self.progress)
        self._say_if_tile_size_differs(order, existing.tile_size)
        return Planner(order, layout, self.cluster.resources, Sample(corpus)).tiles(existing.tiled)

    def _say_if_tile_size_differs(self, order: Order, stored: int) -> None:
        if order.tile_size not in (None, stored):
            self.progress.say(f"The store keeps its tile size of {stored:,}.")

    def build(self, plan: Plan) -> dict[str, Any]:
        """Check the plan, store the corpus and compute what is missing; say how much that was."""
        plan.check(self.store)
        if plan.reason:
            form = "tiles" if plan.gram == "tiles" else "the implicit form"
            self.progress.say(f"Using {form}: {plan.reason}.")
        self.progress.say(
            f"Plan: {show_bytes(plan.costs.disk)} of disk, {show_bytes(plan.memory)} a worker, "
            f"about {show_seconds(plan.seconds)}."
        )
        if self.is_temporary and plan.seconds > 60:
            self.progress.say("With --store DIR, this job could continue after an interruption.")
        runner = self.cluster.runner()
        runner.check_workers_see(self.store.folder)
        ingest(self.store, plan.layout, plan.requests, self.progress)
        compute = compute_tiles if plan.gram == "tiles" else compute_shards
        work = compute(runner, self.store, plan.layout.manifest, plan.requests)
        return {"gram": plan.gram, **work}

    def keep_labels(self, plan: Plan, side: str, corpus: Corpus, labels: Labels) -> None:
        """For export. A run without labels leaves the earlier ones."""
        if plan.gram == "tiles" and not self.is_temporary and any(labels):
            write_labels(self.store, side, plan.layout.partitions_of(corpus), labels)

    def gram(self, plan: Plan, kernel: str) -> StoredGram:
        """One of the kernels that `build` has finished."""
        request = next(each for each in plan.requests if each.kernel == kernel)
        return (TileGram if plan.gram == "tiles" else ImplicitGram)(
            self.cluster.runner(),
            self.store,
            plan.layout.manifest,
            replace(request, shard_bits=plan.shard_bits),
            plan.order.weighting,
            plan.costs.cache_bytes,
            self.scratch,
        )
