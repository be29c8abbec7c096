"""One job's cluster, store, progress and cached data: one place to start, cancel and clean up."""

import tempfile
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from dask_sk.errors import InputError
from dask_sk.jobs.runtime import cache, cluster, workers
from dask_sk.jobs.runtime.blas import one_blas_thread
from dask_sk.jobs.runtime.graph import Graph
from dask_sk.jobs.runtime.progress import Progress
from dask_sk.jobs.runtime.team import ClusterTeam, ThreadTeam
from dask_sk.options.groups import ClusterOptions
from dask_sk.options.paths import Place
from dask_sk.storage.faults import storage_errors
from dask_sk.storage.folder import Folder
from dask_sk.storage.store import Store
from dask_sk.storage.temporary import temporary_prefix
from dask_sk.storage.work import Scratch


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
        self._is_local = self.options.is_local if self.options.is_given else self.starts_workers
        is_waiting = self.options.min_workers and not self.options.is_remote
        if is_waiting and (self._is_local or not cluster.current_client()):
            raise InputError(
                "--min-workers waits for a scheduler's workers, so it needs --scheduler or "
                "--scheduler-file. For local ones, use --workers."
            )
        self._connection: tuple[Any, workers.Resources] | None = None
        self._running, self._job = ExitStack(), uuid.uuid4().hex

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

    @property
    def client(self) -> Any:
        """A `distributed.Client`, or None where tasks run on threads."""
        return self._connect()[0]

    @property
    def resources(self) -> workers.Resources:
        """The workers and their memory. Local ones need not have started."""
        return cluster.local_resources(self.options) if self._is_local else self._connect()[1]

    @property
    def is_on_threads(self) -> bool:
        """Whether tasks run on this process's threads. Asking starts no local worker."""
        if self._is_local:
            return self.prefers_threads and not self.options.is_given
        return not self.client

    @property
    def shares_store(self) -> bool:
        """Whether the workers see the store. Another machine's cannot see a temporary one."""
        return self.named_store is not None or self._is_local or not self.client

    def here(self) -> "Session":
        """A part of this job that runs on this process's threads, whatever cluster there is."""
        part = Session(progress=self.progress)
        part._connection = part._borrow(None)
        return self._running.enter_context(part)

    def graph(self, spare: int | None = None) -> Graph:
        """A new graph, beside whose tasks a worker has ``spare`` bytes for cached data."""
        client, resources = self._connect()
        budget = max(resources.spare() if spare is None else spare, 0)
        budget *= 1 if client else resources.workers
        graph = Graph(client, resources.slots, cache.Cache(self._job, uuid.uuid4().hex, budget))
        self._running.callback(graph.cancel)
        return graph

    def team(self, costs: Sequence[float], spare: int) -> ThreadTeam | ClusterTeam:
        """The threads that share pieces of these costs, with ``spare`` bytes to cache them."""
        graph = self.graph(spare)
        if self.client:
            return ClusterTeam(graph, costs)
        return ThreadTeam(self.map, graph.slots, graph.cache, costs)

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
        if self.client:
            workers.check_they_see(self.client, folder, key)

    def _connect(self) -> tuple[Any, workers.Resources]:
        if self._connection is None:
            if self._is_local and self.is_on_threads:
                self._connection = self._borrow(None)[0], self.resources
            elif self._is_local or self.options.is_remote:
                with self.progress.stage("cluster"), workers.cluster_errors():
                    self._connection = self._start()
                self.progress.say(f"Dashboard: {self.client.dashboard_link}")
            else:
                self._connection = self._borrow(cluster.current_client())
            self._running.enter_context(one_blas_thread())
        return self._connection

    def _start(self) -> tuple[Any, workers.Resources]:
        if self._is_local:
            return self._running.enter_context(cluster.start_local(self.resources)), self.resources
        client = self._running.enter_context(cluster.connect(self.options))
        return self._borrow(client)

    def _borrow(self, client: Any) -> tuple[Any, workers.Resources]:
        """Use workers that outlive the job, and have them release its cache when it ends."""
        resources = workers.describe(client, self.options.min_workers or 1, self.progress.say)
        self._job = f"{client.id if client else ''}/{self._job}"
        self._running.enter_context(workers.caching(client, self._job))
        return client, resources
