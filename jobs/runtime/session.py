"""One job's cluster, store, progress and cached data: one place to start, cancel and clean up."""

import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from dask_sk.jobs.runtime.progress import Progress
from dask_sk.jobs.runtime.resources import Resources, Venue
from dask_sk.options.groups import ClusterOptions
from dask_sk.options.paths import Place
from dask_sk.storage.faults import storage_errors
from dask_sk.storage.folder import Folder
from dask_sk.storage.store import Store
from dask_sk.storage.temporary import temporary_prefix
from dask_sk.storage.work import Scratch

if TYPE_CHECKING:
    from dask_sk.jobs.runtime.connection import Connection
    from dask_sk.jobs.runtime.graph import Graph
    from dask_sk.jobs.runtime.team import ClusterTeam, ThreadTeam


@dataclass(eq=False)
class Session(ExitStack):
    """One job's resources. Each starts when it is needed, and ends with the ``with`` block."""

    options: ClusterOptions = field(default_factory=ClusterOptions)
    place: Place | None = None  # of the store, unless it is to be a temporary one
    progress: Progress = field(default_factory=Progress)
    # Where the options say nothing: local workers, rather than the current client or threads.
    starts_workers: bool = False
    # Whether this process's threads then stand in for those workers.
    prefers_threads: bool = False

    def __post_init__(self) -> None:
        super().__init__()
        self.named_store = None if self.place is None else Store.at(self.place)
        self._venue, self._running = self._choose_venue(), ExitStack()
        if self.options.min_workers:
            self._connection.check_can_wait()

    def _choose_venue(self) -> Venue:
        if self.options.is_given:
            return Venue.LOCAL_WORKERS if self.options.is_local else Venue.SCHEDULER
        if self.starts_workers:
            return Venue.LOCAL_THREADS if self.prefers_threads else Venue.LOCAL_WORKERS
        return Venue.CURRENT_CLIENT

    def __exit__(self, *failure: Any) -> None:
        # The workers stop before the folders that they write in are deleted.
        self.push(self._running)
        super().__exit__(*failure)

    @cached_property
    def store(self) -> Store:
        if self.named_store:
            return self.named_store
        with storage_errors(tempfile.gettempdir()):
            folder = tempfile.TemporaryDirectory(
                prefix=temporary_prefix(), ignore_cleanup_errors=True
            )
        return Store.at(self.enter_context(folder))

    @cached_property
    def scratch(self) -> Scratch:
        """The job's unfinished work, which is kept if it fails, for the next run to continue."""
        scratch = Scratch(self.store)
        self.push(lambda failure, *_: None if failure else scratch.discard())
        return scratch

    @cached_property
    def _connection(self) -> "Connection":
        # Loading dask takes half a second, which a job with no tasks is spared.
        from dask_sk.jobs.runtime.connection import Connection

        return Connection(self._venue, self.options, self.progress, self._running)

    @property
    def client(self) -> Any:
        """A `distributed.Client`, or None where tasks run on threads."""
        return self._connection.client

    @property
    def resources(self) -> Resources:
        """The workers and their memory. Local ones need not have started."""
        return self._connection.resources

    @property
    def is_on_threads(self) -> bool:
        """Whether tasks run on this process's threads. Asking starts no local worker."""
        return self._venue is Venue.LOCAL_THREADS if self._venue.is_local else not self.client

    @property
    def shares_store(self) -> bool:
        """Whether the workers see the store. Another machine's cannot see a temporary one."""
        return self.named_store is not None or self._venue.is_local or not self.client

    def here(self) -> "Session":
        """A part of this job that runs on this process's threads, whatever cluster there is."""
        part = Session(progress=self.progress)
        part._venue = Venue.OWN_THREADS
        return self._running.enter_context(part)

    def graph(self, spare: int | None = None) -> "Graph":
        """A new graph, beside whose tasks a worker has ``spare`` bytes for cached data."""
        return self._connection.graph(spare)

    def team(self, costs: Sequence[float], spare: int) -> "ThreadTeam | ClusterTeam":
        """The threads that share pieces of these costs, with ``spare`` bytes to cache them."""
        return self._connection.team(self.graph(spare), costs, self.map)

    def map(self, function: Callable, *columns: Sequence) -> list:
        """Call a function on each item, on this process's threads and with no scheduler."""
        return list((self._pool.map if columns[0][1:] else map)(function, *columns))

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return self._running.enter_context(ThreadPoolExecutor(self.resources.slots))

    def stage(self, name: str, task: Callable, items: Sequence, spare: int | None = None) -> list:
        """Run a task with a small result for each item, as one stage of the progress display."""
        return self.progress.gather(name, self.graph(spare).map(name, task, items), len(items))

    def check_workers_see(self, folder: Folder, key: str | None = None) -> None:
        self._connection.check_workers_see(folder, key)
