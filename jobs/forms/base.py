"""What every form of a stored kernel offers, and what they share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from dask_sk.errors import InputError
from dask_sk.inference import FeatureMap
from dask_sk.jobs.forms import costs
from dask_sk.jobs.forms.costs import Costs, Sample
from dask_sk.jobs.forms.indexing import CorpusIndex, Weighable
from dask_sk.jobs.forms.solving import (
    NO_SOLVES,
    Forecast,
    Pass,
    Workload,
    solvers_for,
    with_solving,
)
from dask_sk.jobs.runtime.resources import USABLE_SHARE, WORKER_BYTES
from dask_sk.jobs.runtime.session import Session
from dask_sk.learn.splits import Split
from dask_sk.learn.weighting import Weighting
from dask_sk.messages import show_bytes
from dask_sk.options.groups import DEFAULT_NGRAMS, KernelOptions
from dask_sk.options.registry import FAMILIES
from dask_sk.results import Work
from dask_sk.solvers.contract import Solver
from dask_sk.storage.manifest import Manifest
from dask_sk.storage.store import Partitions, StoredKernel
from dask_sk.storage.tiles import tiled

if TYPE_CHECKING:
    from dask_sk.jobs.forms.descending import StoredRows
    from dask_sk.jobs.forms.passes import StoredOperator

    Fusible = StoredOperator | StoredRows

MAX_FILES = 20_000_000
_TOP_FILES = 4  # the manifest, and the groups of the store and its texts
# One over each document's norm, and the weighting that a split learns.
Scaling = tuple[np.ndarray, Weighting | None]


@dataclass
class KernelForm(ABC):
    """One way to hold the kernels of a store's partitions ``rows``. Making one writes nothing."""

    name: ClassVar[str]
    title: ClassVar[str]
    keeps_labels: ClassVar[bool] = False  # for export
    may_be_rectangular: ClassVar[bool] = False
    has_rows: ClassVar[bool] = False  # for a solver to visit, beside products
    memory_remedy: ClassVar[str] = ""
    disk_remedy: ClassVar[str] = "use fewer documents"

    session: Session
    options: KernelOptions
    manifest: Manifest
    rows: Partitions
    sample: Sample
    workload: Workload = NO_SOLVES
    embedding: costs.Embedding = costs.NO_EMBEDDING
    passes: int = 0

    @property
    @abstractmethod
    def costs(self) -> Costs: ...

    @abstractmethod
    def prepare(self) -> Work:
        """Compute whatever is missing or damaged."""

    @classmethod
    def incompatibility(cls, options: KernelOptions) -> str | None:
        """Why this form cannot serve these options on any corpus, if it cannot."""
        return None

    @classmethod
    def among(cls, kernels: Sequence[StoredKernel]) -> Sequence[StoredKernel]:
        """Those of a store's kernels that are in this form."""
        return [each for each in kernels if each.title == cls.name]

    def after_append(self, adds: bool) -> "KernelForm":
        """What must grow with the store. With ``adds``, the options' kernels are made too."""
        if tiled(self.manifest.kernels):
            raise InputError(
                f"{self.session.store} holds tiles, which grow with it. Leave out --gram: the "
                "next training indexes only the new documents."
            )
        return self

    @property
    def is_stored(self) -> bool:
        """Whether the store has it already, and it should therefore be chosen."""
        return False

    @property
    @abstractmethod
    def stored(self) -> Sequence[StoredKernel]:
        """The kernels that it enters in the store's manifest."""

    @abstractmethod
    def operator(self, features: FeatureMap, splits: Sequence[Split]) -> "Fusible":
        """A prepared kernel, over any part of its range of n. Each split learns its own scales."""

    @abstractmethod
    def scaling(self, features: FeatureMap, split: Split) -> Scaling: ...

    def weighable(self, features: FeatureMap) -> list[Weighable]:
        """The shards that have any n in its range."""
        return self.index.weighable(features)

    def implicit_operator(self, features: FeatureMap, splits: Sequence[Split]) -> Any:
        """The kernel as its family multiplies by the index."""
        return FAMILIES[features.family]["operator"](self, features, splits)

    @property
    def solvers(self) -> dict[str, Solver]:
        return solvers_for(self.has_rows)

    @cached_property
    def index(self) -> CorpusIndex:
        job = self.session, self.options, self.manifest, self.rows, self.sample
        return FAMILIES[self.options.family]["corpus_index"](*job, self.workload.weights)

    @cached_property
    def forecast(self) -> Forecast:
        return Forecast(self.workload)

    @property
    def sizes(self) -> tuple[int, int]:
        """The documents and the characters of its rows."""
        return self.rows[-1].span.stop, costs.characters(self.rows)

    def whole_job(self, building: Costs, one: Pass) -> Costs:
        """Add the corpus, the solves and the model to the costs of building the kernel."""
        sides, resources = (*self.rows, *self.manifest.against), self.session.resources
        building = building._replace(
            disk=building.disk + costs.characters(sides),
            files=building.files + (2 + 2 * self.keeps_labels) * len(sides) + _TOP_FILES,
        )
        job = with_solving(building, self.session, self.workload, self.sizes, one)
        job = self.embedding.added_to(job, self.rows, resources)
        if not (weights := self.workload.weights):
            return job
        likely = self.options.feature_maps[0]
        likely = likely.over(DEFAULT_NGRAMS) if self.options.ngrams == "auto" else likely
        return job.with_model(self.index.features(likely), weights, likely)

    @property
    def build_memory(self) -> int:
        return WORKER_BYTES + self.session.resources.threads * self.costs.task_bytes

    @property
    def spare(self) -> int:
        """What a worker can cache beside the tasks that prepare it."""
        return self.session.resources.spare(self.costs.task_bytes)

    def refusal(self) -> str | None:
        """Why it does not fit, if it does not: the need, the limit and the remedy."""
        store, limit = self.session.store, self.session.resources.memory
        need = max(int(self.build_memory / USABLE_SHARE), self.costs.solve_memory)
        if need > limit:
            return (
                f"The job needs {show_bytes(need)} of memory for each worker, and the limit is "
                f"{show_bytes(limit)}. Raise --memory-limit, give each worker fewer threads, or "
                f"split long documents{self.memory_remedy}."
            )
        free, need = store.folder.free_bytes(), self.costs.peak_disk
        if free is not None and need > free:
            need -= store.bytes_held(self.stored) if self.manifest.kernels else 0
            if need > free:
                return (
                    f"The job needs {show_bytes(need)} of disk, and {store} has {show_bytes(free)} "
                    f"free. Give a --store with more room, or {self.disk_remedy}."
                )
        if self.costs.files > MAX_FILES:
            return (
                f"The job needs {self.costs.files:,} files and {show_bytes(self.costs.disk)}, and "
                f"the limit is {MAX_FILES:,} files. Raise --tile-size, or {self.disk_remedy}."
            )
        return None
