"""What the two stored forms of a kernel share."""

from dataclasses import dataclass

from dask_sk.jobs.runner import Runner
from dask_sk.storage.journal import Journals, SolveJournal
from dask_sk.storage.manifest import Manifest, Partition, Request, identity
from dask_sk.storage.store import Store


@dataclass
class StoredGram:
    """A request that a store has finished, ready to be multiplied by its workers."""

    runner: Runner
    store: Store
    manifest: Manifest
    request: Request
    weighting: str
    cache_bytes: int
    journals: Journals | None
    passes: int = 0

    @property
    def partitions(self) -> tuple[Partition, ...]:
        return self.manifest.partitions[: self.request.partitions]

    def journal(self, problem: str) -> SolveJournal | None:
        if self.journals is None:
            return None
        kernel = (self.request.kernel, self.request.form, self.weighting)
        return self.journals.open(identity(self.partitions), *kernel, problem)

    def count_pass(self) -> None:
        self.passes += 1
        self.runner.progress.advance()
