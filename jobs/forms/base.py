"""What every form of a kernel offers, and what the stored ones share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from dask_sk.jobs.forms import costs
from dask_sk.jobs.forms.costs import Costs, Sample
from dask_sk.jobs.forms.indexing import CorpusIndex
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.runtime.workers import USABLE_SHARE, WORKER_BYTES
from dask_sk.ngrams.weighting import Weighting
from dask_sk.options.groups import KernelOptions
from dask_sk.results import Work
from dask_sk.solve.operator import Operator
from dask_sk.splits import Split
from dask_sk.storage.manifest import Manifest
from dask_sk.storage.store import Partitions, StoredKernel
from dask_sk.units import Ngrams, show_bytes

if TYPE_CHECKING:
    from dask_sk.jobs.forms.passes import StoredOperator

MAX_FILES = 20_000_000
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
    components: int = 0  # of the job's model, if it makes one
    solves: bool = True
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
        return CorpusIndex(*job, self.components)

    def index_solving(self, building: Costs) -> Costs:
        """These costs, with those of solving from the index."""
        index, documents = self.index.costs, self.rows[-1].span.stop
        # A shard that is not kept, and its sums in every lane.
        task = 4 * index.pass_bytes * len(self.options.kernels) // index.shards
        solving = building._replace(pass_bytes=index.pass_bytes)
        shared = solving.on(self.session.resources, documents, task, self.index.pass_seconds)
        return shared._replace(pass_bytes=building.pass_bytes)

    def with_corpus(self, kernel: Costs) -> Costs:
        """Add the texts, labels and vectors, and a model's weights, which are stored twice."""
        sides = (*self.rows, *self.manifest.against)
        kernel = self.embedding.added_to(kernel, self.rows, self.session.resources)
        disk = kernel.disk + costs.characters(sides)
        if self.components:
            densities = self.sample.densities(self.options.kernels[0], self.options.span)
            features = sum(each.features(costs.characters(self.rows)) for each in densities)
            disk += int(features * (36 + 8 * self.components))
        return kernel._replace(
            disk=disk, files=kernel.files + (2 + 2 * self.keeps_labels) * len(sides)
        )

    @property
    def build_memory(self) -> int:
        return WORKER_BYTES + self.session.resources.threads * self.costs.task_bytes

    @property
    def spare(self) -> int:
        """What a worker can cache beside the tasks that prepare it."""
        return self.session.resources.spare(self.costs.task_bytes)

    def refusal(self) -> str | None:
        store, limit = self.session.store, self.session.resources.memory
        need = max(int(self.build_memory / USABLE_SHARE), self.costs.solve_memory * self.solves)
        if need > limit:
            return (
                f"The job needs {show_bytes(need)} of memory for each worker, and the limit is "
                f"{show_bytes(limit)}. Raise --memory-limit, give each worker fewer threads, or "
                f"split long documents{self.memory_remedy}."
            )
        free, need = store.folder.free_bytes(), self.costs.disk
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
