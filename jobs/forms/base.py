"""What every form of a kernel offers, and what the stored ones share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from dask_sk.jobs.forms import costs
from dask_sk.jobs.forms.costs import Costs, Sample
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.runtime.workers import USABLE_SHARE, WORKER_BYTES
from dask_sk.ngrams.weighting import Weighting
from dask_sk.options.groups import KernelOptions
from dask_sk.results import Work
from dask_sk.solve.operator import Journal, Operator
from dask_sk.splits import Split
from dask_sk.storage.manifest import Manifest
from dask_sk.storage.store import Partitions, StoredKernel, identity
from dask_sk.units import Ngrams, each_n, show_bytes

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
    memory_remedy: ClassVar[str] = ""
    disk_remedy: ClassVar[str] = "use fewer documents"

    session: Session
    options: KernelOptions
    manifest: Manifest
    rows: Partitions
    sample: Sample
    components: int = 0  # of the job's model, if it makes one
    passes: int = 0

    @classmethod
    def objection(cls, options: KernelOptions) -> str | None:
        """Why it cannot serve these options on any corpus."""
        return None

    @property
    def is_stored(self) -> bool:
        """Whether the store has it already, and it should therefore be chosen."""
        return False

    @property
    @abstractmethod
    def stored(self) -> Sequence[StoredKernel]:
        """What it enters in the manifest."""

    @abstractmethod
    def scaling(self, kernel: str, ngrams: Ngrams, split: Split) -> Scaling: ...

    @abstractmethod
    def _kernel_costs(self) -> Costs: ...

    @cached_property
    def shard_bits(self) -> int:
        """Of the index from which a model's weights come."""
        ns = len(each_n(self.options.span))
        return costs.shard_bits(self.rows, ns, self.components, self.session.resources)

    @cached_property
    def costs(self) -> Costs:
        """A model's weights come from shards of the index, and pass through the store."""
        kernel = self._kernel_costs()
        if not self.components:
            return kernel
        densities = self.sample.densities(self.options.kernels[0], self.options.span)
        features = int(sum(each.features(costs.characters(self.rows)) for each in densities))
        return kernel._replace(
            disk=kernel.disk + features * (16 + 4 * self.components),
            task_bytes=max(kernel.task_bytes, costs.shard_task_bytes(self.rows, self.shard_bits)),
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
        if (need := int(self.build_memory / USABLE_SHARE)) > limit:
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


class StoredOperator(Operator):
    """Its passes run on the workers, are counted, and are journalled in the store."""

    def __init__(self, form: StoredForm, kernel: str) -> None:
        super().__init__(form.rows[-1].span.stop)
        self.form, self.kernel = form, kernel
        self.graph = form.session.graph(form.costs.cache_bytes)

    def journal(self, problem: str) -> Journal | None:
        form = self.form
        kernel = (identity(form.rows), self.kernel, form.name, form.options.weighting)
        return form.session.scratch.journal(*kernel, problem)

    def count_pass(self) -> None:
        self.form.passes += 1
        self.form.session.progress.advance()
