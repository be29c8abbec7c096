"""Running tasks through dask, on a client's workers or on this process's threads."""

import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import dask
import distributed
from dask.system import CPU_COUNT
from distributed.comm import CommClosedError

import dask_sk
from dask_sk.errors import DaskSKError, InputError, InterruptedJobError
from dask_sk.jobs.cache import Cache, cache_for, empty_cache
from dask_sk.jobs.progress import Progress
from dask_sk.storage.folder import RESUME, Folder

T = TypeVar("T")
Task = Callable[[], T]
_RETRIES = 2


class Resources(NamedTuple):
    """The workers, and the threads and bytes of memory of each."""

    workers: int
    threads: int
    memory: int

    @property
    def slots(self) -> int:
        return self.workers * self.threads


class Residence:
    """Tasks that come back pass after pass to the workers that cache their data."""

    def __init__(self, budget: int) -> None:
        self.name, self.budget = uuid.uuid4().hex, budget
        self._homes: dict[int, str] = {}

    def settle(self, tasks: int, threads: dict[str, int]) -> list[str]:
        """Each task's worker: its last one, unless that has gone or now has over its share."""
        share = {name: -(-tasks * own // sum(threads.values())) for name, own in threads.items()}
        load = Counter[str]()
        for task in range(tasks):
            home = self._homes.pop(task, "")
            if load[home] < share.get(home, 0):
                self._homes[task] = home
                load[home] += 1
        for task in range(tasks):
            if task not in self._homes:
                self._homes[task] = min(threads, key=lambda name: load[name] / threads[name])
                load[self._homes[task]] += 1
        return [self._homes[task] for task in range(tasks)]


class Runner:
    """Runs tasks: functions of no arguments that may safely run twice."""

    def __init__(self, client: Any = None, progress: Progress | None = None) -> None:
        self.client, self.progress = client, progress or Progress()
        with _cluster_errors():
            self.resources = _resources(client)

    @classmethod
    def current(cls, progress: Progress | None = None) -> "Runner":
        """On the current `distributed.Client` if there is one, otherwise on threads."""
        with suppress(ValueError):
            # Waiting for tasks from inside a task would hold the thread that they need.
            distributed.get_worker()
            return cls(None, progress)
        with suppress(ValueError):
            return cls(distributed.Client.current(), progress)
        return cls(None, progress)

    def stage(self, name: str, tasks: Iterable[Task[T]], total: int) -> list[T]:
        """Run ``total`` tasks with small results as one stage of the progress display."""
        results = []
        with self.progress.stage(name, total):
            for result in self.run(name, tasks):
                results.append(result)
                self.progress.advance()
        return results

    def run(self, name: str, tasks: Iterable[Task[T]], ahead: int = 16) -> Iterator[T]:
        """Results in the order of the tasks, of which ``ahead`` per thread exist at a time."""
        calls = ((partial(_call, dask_sk.__version__, task), None) for task in tasks)
        return self._run(name, calls, ahead)

    def run_resident(
        self, name: str, tasks: Sequence[Callable[[Cache], T]], residence: Residence
    ) -> Iterator[T]:
        """Like `run`, but a task goes where it went before, and gets that worker's cache."""
        with _cluster_errors():
            threads = self.client.nthreads() if self.client else {}
        homes = residence.settle(len(tasks), threads) if threads else [None] * len(tasks)
        calls = (
            (partial(_call_cached, task, residence.name, residence.budget, home), home)
            for task, home in zip(tasks, homes, strict=True)
        )
        return self._run(name, calls, 16)

    def run_sharing(
        self, name: str, tasks: Iterable[Callable[[Cache], T]], ahead: int
    ) -> Iterator[T]:
        """Like `run`, but the tasks on each worker share a cache."""
        owner = uuid.uuid4().hex
        calls = ((partial(_call_cached, task, owner, 0, None), None) for task in tasks)
        return self._run(name, calls, ahead)

    def _run(self, name: str, calls: Iterator[tuple[Task[T], Any]], ahead: int) -> Iterator[T]:
        prefix = name.replace(" ", "_")
        # A partial is opaque to dask, which would otherwise search the arguments for graphs.
        tasks = (
            (dask.delayed(call, name=prefix)(dask_key_name=f"{prefix}-{uuid.uuid4().hex}"), home)
            for call, home in calls
        )
        window = ahead * self.resources.slots
        if self.client:
            with _cluster_errors():
                yield from self._on_cluster(tasks, window)
            return
        # A pool of our own, so that no task is still writing once a failed stage has ended.
        with ThreadPoolExecutor(self.resources.slots) as pool:
            while batch := [task for task, _ in islice(tasks, window)]:
                how = {"scheduler": "threads", "pool": pool} if batch[1:] else {"scheduler": "sync"}
                yield from dask.compute(*batch, **how)

    def _on_cluster(self, tasks: Iterator[tuple[Any, Any]], window: int) -> Iterator[Any]:
        running = distributed.as_completed(loop=self.client.loop)
        numbers: dict[str, int] = {}
        finished: dict[int, Any] = {}
        submitted = delivered = 0
        while True:
            # Topping up by halves keeps the submissions few and the workers fed.
            if submitted - delivered <= window // 2 + 1:
                for future in self._submit(list(islice(tasks, window - submitted + delivered))):
                    numbers[future.key], submitted = submitted, submitted + 1
                    running.add(future)
            if delivered == submitted:
                return
            batch = running.next_batch()
            keys = [numbers.pop(future.key) for future in batch]
            finished.update(zip(keys, self.client.gather(batch), strict=True))
            # The scheduler would recompute a held result if its worker died.
            for future in batch:
                future.release()
            while delivered in finished:
                yield finished.pop(delivered)
                delivered += 1

    def _submit(self, batch: list[tuple[Any, Any]]) -> list[Any]:
        futures: dict[str, Any] = {}
        for home in {home for _, home in batch}:
            own = [task for task, other in batch if other == home]
            where = {"workers": [home], "allow_other_workers": True} if home else {}
            computed = self.client.compute(own, optimize_graph=False, retries=_RETRIES, **where)
            futures.update(zip((task.key for task in own), computed, strict=True))
        return [futures[task.key] for task, _ in batch]

    def release_memory(self) -> None:
        """Empty the workers' caches."""
        if not self.client:
            empty_cache()
        elif self.client.status == "running":
            with suppress(OSError):
                self.client.run(empty_cache, on_error="ignore")

    def check_workers_see(self, folder: Folder, key: str | None = None) -> None:
        """Refuse a folder whose file ``key``, or else a new file, differs on any worker."""
        if not self.client:
            return
        probe = key or f".probe-{uuid.uuid4().hex}"
        try:
            if not key:
                folder.write(probe, probe.encode())
            expected = _peek(folder, probe)
            with _cluster_errors():
                seen = self.client.run(_peek, folder, probe, on_error="return")
        finally:
            if not key:
                folder.remove(probe)
        for worker, answer in seen.items():
            if answer != expected and not isinstance(answer, OSError):
                cause = f" ({answer})" if isinstance(answer, Exception) else ""
                raise InputError(
                    f"The worker at {worker} cannot see {folder}{cause}. Keep the store (--store) "
                    "and any model on a file system or at a URL that every worker shares, with "
                    "credentials in each one's environment."
                )


def _peek(folder: Folder, key: str) -> bytes | None:
    data = folder.read(key)
    return None if data is None else data.tobytes()


def _resources(client: Any) -> Resources:
    if client is None:
        return Resources(1, CPU_COUNT, distributed.system.MEMORY_LIMIT)

    # Nested, so that it is sent by value and answers where dask-sk is not installed.
    def describe(dask_worker: Any) -> tuple[str, int, int]:
        try:
            from dask_sk import __version__ as version
        except ImportError:
            version = "no"
        from distributed.system import MEMORY_LIMIT

        return (
            version,
            dask_worker.state.nthreads,
            dask_worker.memory_manager.memory_limit or MEMORY_LIMIT,
        )

    workers: dict[str, Any] = {}
    while not workers:
        client.wait_for_workers(1)
        workers = client.run(describe, on_error="ignore")
    for address, (version, _, _) in workers.items():
        _check_version(f"The worker at {address}", version, dask_sk.__version__)
    _, threads, memory = zip(*workers.values(), strict=True)
    return Resources(len(workers), max(threads), int(min(memory)))


def _check_version(who: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        has = "no dask-sk" if theirs == "no" else f"dask-sk {theirs}"
        raise InputError(f"{who} has {has}, and the client has {ours}. Install the same version.")


def _call(version: str, task: Task[T]) -> T:
    _check_version("A worker that joined later", dask_sk.__version__, version)
    empty_cache()
    return task()


def _call_cached(task: Callable[[Cache], T], owner: str, budget: int, home: str | None) -> T:
    cache = cache_for(owner, budget)
    # A task that an idle worker has stolen must not use up that worker's budget.
    return task(cache if home is None or home == distributed.get_worker().address else Cache())


@contextmanager
def _cluster_errors() -> Iterator[None]:
    try:
        yield
    except DaskSKError:
        raise
    except distributed.KilledWorker as error:
        raise InterruptedJobError(
            f"Workers died again and again on task {error.task}, probably for lack of memory. "
            f"Give them more and {RESUME}"
        ) from error
    except (
        CancelledError,
        CommClosedError,
        ConnectionError,
        distributed.client.ClosedClientError,
    ) as error:
        raise InterruptedJobError(
            f"The connection to the scheduler was lost. Start it and {RESUME}"
        ) from error
