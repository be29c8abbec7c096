"""What the two stored forms of a kernel share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dask_sk.core.lanczos import Multiply
from dask_sk.core.settings import Ngrams
from dask_sk.core.weighting import Weighting
from dask_sk.jobs.runner import Runner
from dask_sk.storage.manifest import Manifest, Partition, Request, identity
from dask_sk.storage.scratch import Scratch, SolveJournal
from dask_sk.storage.store import Store


@dataclass
class StoredGram(ABC):
    """A request that a store has finished, ready to be multiplied by its workers."""

    runner: Runner
    store: Store
    manifest: Manifest
    request: Request
    weighting: str
    cache_bytes: int
    scratch: Scratch
    passes: int = 0

    @property
    def partitions(self) -> tuple[Partition, ...]:
        return self.manifest.partitions[: self.request.partitions]

    @abstractmethod
    def multiplier(self, ngrams: Ngrams, splits: Sequence[np.ndarray]) -> Multiply: ...

    @abstractmethod
    def scaling(self, ngrams: Ngrams, split: np.ndarray) -> tuple[np.ndarray, Weighting | None]:
        """One over each document's norm, and the weighting that the split learns."""

    def journal(self, problem: str) -> SolveJournal | None:
        kernel = (self.request.kernel, self.request.form, self.weighting)
        return self.scratch.journal(identity(self.partitions), *kernel, problem)

    def count_pass(self) -> None:
        self.passes += 1
        self.runner.progress.advance()
