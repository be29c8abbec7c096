"""Graphs of `dask.delayed` tasks, submitted in bounded windows to a client or to threads."""

import logging
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial
from itertools import count, islice, takewhile
from typing import Any
from weakref import WeakSet

import dask
import distributed
from dask.delayed import Delayed

import dask_sk
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.jobs.runtime.workers import check_version, cluster_errors

# With no timeout, an earlier window's tasks come before a later one's.
_SUBMISSION = {"optimize_graph": False, "retries": 2, "fifo_timeout": 0}
_QUIET_SECONDS = 15


class Graph:
    """Tasks that belong together, and share a `Cache` on each worker. Each may safely run twice."""

    def __init__(self, client: Any, slots: int, cache: Cache) -> None:
        self.client, self.slots, self.cache = client, slots, cache
        # A future that its holder drops is released, as is usual in dask.
        self._futures, self._calls = WeakSet[Any](), count()

    def task(
        self,
        key: tuple,
        function: Callable,
        *arguments: Any,
        after: Any = (),
        home: str | None = None,
    ) -> Delayed:
        """A task for ``function(*arguments, *results of the tasks after)``.

        ``key`` is the name that the dashboard shows, and what tells this task from its siblings.
        It runs on the worker ``home``, while there is one.
        """
        # Bound here, since dask would otherwise take the arguments apart in search of tasks.
        call = partial(_run, dask_sk.__version__, self.cache, partial(function, *arguments))
        name = (f"{key[0]}-{self.cache.graph}", *key[1:])
        with dask.annotate(workers=[home], allow_other_workers=True) if home else nullcontext():
            return dask.delayed(call, name=key[0])(*after, dask_key_name=name)

    def map(self, name: str, function: Callable, items: Iterable, ahead: int = 16) -> Iterator:
        """`compute` a task for each item."""
        # dask would take a later call's task for an earlier one that had the same key.
        call = next(self._calls)
        tasks = (self.task((name, call, at), function, item) for at, item in enumerate(items))
        return self.compute(tasks, ahead)

    def compute(self, tasks: Iterable[Delayed], ahead: int = 16) -> Iterator[Any]:
        """The results in order. Only ``ahead`` tasks a thread are submitted at a time."""
        tasks, window = iter(tasks), ahead * self.slots
        if not self.client:
            # A pool of our own, so that no task is still writing once a failed stage has ended.
            with ThreadPoolExecutor(self.slots) as pool:
                while batch := list(islice(tasks, window)):
                    yield from dask.compute(*batch, scheduler=pool, optimize_graph=False)
            return
        pending: deque[Any] = deque()
        while True:
            # Topping up by halves keeps the submissions few and the workers fed.
            if len(pending) <= window // 2:
                pending.extend(self.start(list(islice(tasks, window - len(pending)))))
            if not pending:
                return
            done = max(len(list(takewhile(distributed.Future.done, pending))), 1)
            yield from self.finish([pending.popleft() for _ in range(done)])

    def start(self, tasks: Sequence[Delayed]) -> list[Any]:
        """Submit tasks that later windows need. What this gives stands for them in ``after``."""
        if not self.client or not tasks:
            return list(map(_Done, self.compute(tasks))) if tasks else []
        with cluster_errors():
            futures = self.client.compute(tasks, **_SUBMISSION)
        self._futures.update(futures)
        return futures

    def finish(self, started: list[Any]) -> list[Any]:
        """The results of what `start` gave, which can then no longer be depended on."""
        if not self.client:
            return [each.value for each in started]
        with cluster_errors():
            self._wait(started)
            results = self.client.gather(started)
        # The scheduler would recompute a held result if its worker died.
        self.cancel(started)
        return results

    def _wait(self, futures: list[Any]) -> None:
        """Wait for futures. If it were stopped while waiting, `gather` would log a traceback."""
        has_said = False
        while True:
            with suppress(TimeoutError):
                waiting = [each for each in futures if not each.done()]
                list(distributed.as_completed(waiting, self.client.loop, timeout=_QUIET_SECONDS))
                return
            if not has_said and (has_said := not self.client.nthreads()):
                logging.getLogger("dask_sk").warning("Waiting for a worker, since all have gone.")

    def share(self, name: str, value: Any) -> Any:
        """Send a value once, for many tasks to have in ``after``."""
        if not self.client:
            return _Done(value)
        return self.start([self.task((name, uuid.uuid4().hex), _itself, value)])[0]

    def cancel(self, futures: Iterable[Any] | None = None) -> None:
        """Release futures, by default all, so that the scheduler drops whatever only they need.

        `Client.cancel` fails an assertion in the scheduler where unwanted tasks depend on one.
        """
        for future in list(self._futures if futures is None else futures):
            self._futures.discard(future)
            future.release()


class _Done:
    """Stands for a result in this process, and keeps dask from taking it apart."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _itself(value: Any) -> Any:
    return value


def _run(version: str, cache: Cache, call: Callable[..., Any], *needed: Any) -> Any:
    check_version("A worker that joined later", dask_sk.__version__, version)
    cache.open()
    return call(*(each.value if isinstance(each, _Done) else each for each in needed))
