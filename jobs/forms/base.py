"""What every form of a kernel offers, and what the stored ones share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from dask_sk.jobs.forms import costs
from dask_sk.jobs.forms.costs import Costs, Sample
from dask_sk.jobs.forms.forecast import Forecast
from dask_sk.jobs.forms.indexing import CorpusIndex
from dask_sk.jobs.forms.solving import ONE_SOLVE, Pass, Workload, with_solving
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.runtime.workers import USABLE_SHARE, WORKER_BYTES
from dask_sk.ngrams.weighting import Weighting
from dask_sk.options.groups import DEFAULT_NGRAMS, KernelOptions
from dask_sk.results import Work
from dask_sk.solve.operator import Operator
from dask_sk.splits import Split
from dask_sk.storage.manifest import Manifest
from dask_sk.storage.store import Partitions, StoredKernel
from dask_sk.units import Ngrams, show_bytes

if TYPE_CHECKING:
    from dask_sk.jobs.forms.passes import StoredOperator

MAX_FILES = 20_000_000
_TOP_FILES = 4  # the manifest, and the groups of the store and its texts
_PER_FEATURE, _PER_WEIGHT = 400e-9, 100e-9  # seconds on one core
# One over each document's norm, and the weighting that a split learns.
Scaling = tuple[np.ndarray, Weighting | None]


class KernelForm(ABC):
    """One way to hold a corpus's kernels. Making one computes and writes nothing."""

    name: ClassVar[str]

    @property
    @abstractmethod
    def costs(self) -> Costs: ...

    @abstractmethod
    def refusal(self) -> str | None:
        """Why it does not fit: the need, the limit and the remedy."""

    @abstractmethod
    def prepare(self) -> Work:
        """Compute whatever is missing or damaged."""

    @abstractmethod
    def operator(self, kernel: str, ngrams: Ngrams, splits: Sequence[Split]) -> Operator:
        """A prepared kernel, normalised over any part of its range of n."""


@dataclass
class StoredForm(KernelForm):
    """A form that workers make in a store, from its partitions ``rows``."""

    title: ClassVar[str]
    keeps_labels: ClassVar[bool] = False  # for export
    may_be_rectangular: ClassVar[bool] = False
    memory_remedy: ClassVar[str] = ""
    disk_remedy: ClassVar[str] = "use fewer documents"

    session: Session
    options: KernelOptions
    manifest: Manifest
    rows: Partitions
    sample: Sample
    workload: Workload = ONE_SOLVE
    embedding: costs.Embedding = costs.NO_EMBEDDING
    passes: int = 0

    @classmethod
    def objection(cls, options: KernelOptions) -> str | None:
        """Why it cannot serve these options on any corpus."""
        return None

    @classmethod
    @abstractmethod
    def among(cls, kernels: Sequence[StoredKernel]) -> Sequence[StoredKernel]:
        """Those of a store's kernels that are in this form."""

    @abstractmethod
    def after_append(self, adds: bool) -> "StoredForm":
        """What must grow with the store. With ``adds``, the options' kernels are made too."""

    @property
    def is_stored(self) -> bool:
        """Whether the store has it already, and it should therefore be chosen."""
        return False

    @property
    @abstractmethod
    def stored(self) -> Sequence[StoredKernel]:
        """What it enters in the manifest."""

    @abstractmethod
    def operator(
        self, kernel: str, ngrams: Ngrams, splits: Sequence[Split], weighting: str = "none"
    ) -> "StoredOperator":
        """With a ``weighting`` that each split learns, unless the form has an `objection` to it."""

    @abstractmethod
    def scaling(
        self, kernel: str, ngrams: Ngrams, split: Split, weighting: str = "none"
    ) -> Scaling: ...

    @cached_property
    def index(self) -> CorpusIndex:
        job = self.session, self.options, self.manifest, self.rows, self.sample
        return CorpusIndex(*job, self.workload.weights)

    @cached_property
    def forecast(self) -> Forecast:
        return Forecast(self.workload)

    @property
    def sizes(self) -> tuple[int, int]:
        """The documents and the characters of its rows."""
        return self.rows[-1].span.stop, costs.characters(self.rows)

    @property
    def index_pass(self) -> Pass:
        index = self.index.costs
        # A shard that is not kept, and its sums in every lane.
        task = 4 * index.pass_bytes * len(self.options.kernels) // index.shards
        return Pass(index.pass_bytes, task, self.index.pass_seconds)

    def whole_job(self, building: Costs, one: Pass) -> Costs:
        """From those of building the kernel on one core: with the corpus, solves and model."""
        sides, resources = (*self.rows, *self.manifest.against), self.session.resources
        building = building._replace(
            disk=building.disk + costs.characters(sides),
            files=building.files + (2 + 2 * self.keeps_labels) * len(sides) + _TOP_FILES,
            build_seconds=building.build_seconds + costs.PER_FILE * building.files,
        )
        job = with_solving(building, self.session, self.workload, self.sizes, one)
        job = self.embedding.added_to(job, self.rows, resources)
        if not (weights := self.workload.weights):
            return job
        densities = self.sample.densities(self.options.kernels[0], self._likely_ngrams)
        features = sum(each.features(self.sizes[1]) for each in densities)
        each = 4 * (weights + (self.options.weighting != "none"))
        # They are stored by shard and then in order, before they are copied to the model.
        seconds = features * (_PER_FEATURE + _PER_WEIGHT * weights) / resources.slots
        return job._replace(
            weight_bytes=int(features * (24 + 2 * each)),
            model_bytes=int(features * (8 + each)),
            solve_seconds=job.solve_seconds + seconds,
        )

    @property
    def _likely_ngrams(self) -> Ngrams:
        return DEFAULT_NGRAMS if self.options.ngrams == "auto" else self.options.span

    @property
    def build_memory(self) -> int:
        return WORKER_BYTES + self.session.resources.threads * self.costs.task_bytes

    @property
    def spare(self) -> int:
        """What a worker can cache beside the tasks that prepare it."""
        return self.session.resources.spare(self.costs.task_bytes)

    def refusal(self) -> str | None:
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
