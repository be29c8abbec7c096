"""A session's way to dask: the workers that it starts or borrows, and its graphs on them."""

import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from dask_sk.errors import InputError
from dask_sk.jobs.runtime import cluster, workers
from dask_sk.jobs.runtime.blas import one_blas_thread
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.jobs.runtime.graph import Graph
from dask_sk.jobs.runtime.progress import Progress
from dask_sk.jobs.runtime.resources import Resources, Venue
from dask_sk.jobs.runtime.team import ClusterTeam, ThreadTeam
from dask_sk.options.groups import ClusterOptions
from dask_sk.storage.folder import Folder


@dataclass(eq=False)
class Connection:
    """It connects when it must. Whatever it starts ends with ``running``."""

    venue: Venue
    options: ClusterOptions
    progress: Progress
    running: ExitStack

    def __post_init__(self) -> None:
        self._made: tuple[Any, Resources] | None = None
        self._job = uuid.uuid4().hex

    @property
    def client(self) -> Any:
        return self._connect()[0]

    @property
    def resources(self) -> Resources:
        return cluster.local_resources(self.options) if self.venue.is_local else self._connect()[1]

    def check_can_wait(self) -> None:
        if not self.options.is_remote and (self.venue.is_local or not cluster.current_client()):
            raise InputError(
                "--min-workers waits for a scheduler's workers, so it needs --scheduler or "
                "--scheduler-file. For local ones, use --workers."
            )

    def graph(self, spare: int | None) -> Graph:
        client, resources = self._connect()
        budget = max(resources.spare() if spare is None else spare, 0)
        budget *= 1 if client else resources.workers
        graph = Graph(client, resources.slots, Cache(self._job, uuid.uuid4().hex, budget))
        self.running.callback(graph.cancel)
        return graph

    def team(self, graph: Graph, costs: Sequence[float], run: Callable) -> ThreadTeam | ClusterTeam:
        if self.client:
            return ClusterTeam(graph, costs)
        return ThreadTeam(run, graph.slots, graph.cache, costs)

    def check_workers_see(self, folder: Folder, key: str | None) -> None:
        if self.client:
            workers.check_they_see(self.client, folder, key)

    def _connect(self) -> tuple[Any, Resources]:
        if self._made is None:
            self._made = self._make()
            self.running.enter_context(one_blas_thread())
        return self._made

    def _make(self) -> tuple[Any, Resources]:
        match self.venue:
            case Venue.OWN_THREADS:
                return self._borrow(None)
            case Venue.CURRENT_CLIENT:
                return self._borrow(cluster.current_client())
            case Venue.LOCAL_THREADS:
                return self._borrow(None)[0], self.resources
        with self.progress.stage("cluster"), workers.cluster_errors():
            client, resources = self._start()
        is_blank = self.venue.is_local and not find_spec("bokeh")
        remedy = " (needs dask-sk's dashboard extra)" * is_blank
        self.progress.say(f"Dashboard: {client.dashboard_link}{remedy}")
        return client, resources

    def _start(self) -> tuple[Any, Resources]:
        if self.venue.is_local:
            return self.running.enter_context(cluster.start_local(self.resources)), self.resources
        return self._borrow(self.running.enter_context(cluster.connect(self.options)))

    def _borrow(self, client: Any) -> tuple[Any, Resources]:
        """Use workers that outlive the job, and have them release its cache when it ends."""
        resources = workers.describe(client, self.options.min_workers or 1, self.progress.say)
        self._job = f"{client.id if client else ''}/{self._job}"
        self.running.enter_context(workers.caching(client, self._job))
        return client, resources
