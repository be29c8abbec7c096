"""The threads that share a pass: which pieces each has, and how their results come together."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import distributed
from dask.delayed import Delayed

from dask_sk.jobs.runtime.cache import Cache
from dask_sk.jobs.runtime.graph import Graph
from dask_sk.jobs.runtime.workers import cluster_errors


class Slot(NamedTuple):
    """One thread of one worker."""

    worker: str | None  # its address; None for this process, or for whichever worker comes
    thread: int


ANYWHERE = Slot(None, 0)


class ThreadTeam:
    """This process's threads, which call their functions directly."""

    def __init__(self, run: Callable, threads: int, cache: Cache, costs: Sequence[float]) -> None:
        homes = place(costs, [Slot(None, at) for at in range(threads)], {})
        self._run, self._cache, self._shares = run, cache, list(_shares(homes).values())

    def share(self, name: str, value: Any) -> Any:
        return value

    def total(self, name: str, function: Callable, shared: Sequence, add: Callable) -> Any:
        """Add up ``function(cache, pieces, *shared)`` over the threads' shares of the pieces."""
        self._cache.open()
        return add(*self._run(lambda pieces: function(self._cache, pieces, *shared), self._shares))


class ClusterTeam:
    """A cluster's threads. Each has one task at a time, or dask would steal from its worker."""

    def __init__(self, graph: Graph, costs: Sequence[float]) -> None:
        self.graph, self._costs, self._numbers = graph, costs, count()
        self.slots, self._homes = list[Slot](), dict[int, Slot]()
        self._names = dict[str | None, Any]()

    def rebalance(self) -> None:
        """Deal the pieces again if workers have come or gone."""
        client = self.graph.client
        with cluster_errors():
            threads = sorted(client.nthreads().items())
        slots = [Slot(worker, at) for worker, many in threads or [(None, 1)] for at in range(many)]
        if slots != self.slots:
            self.slots, self._homes = slots, place(self._costs, slots, self._homes)
            # The scheduler resolves a host name, so a worker may not know its own address.
            with cluster_errors():
                known = client.scheduler_info(n_workers=-1).get("workers", {})
            self._names = {address: each["name"] for address, each in known.items()}

    def task(
        self, name: str, slot: Slot, function: Callable, *arguments: Any, after: Any = ()
    ) -> Delayed:
        key = (name, next(self._numbers))
        return self.graph.task(key, function, *arguments, after=after, home=slot.worker)

    def share(self, name: str, value: Any) -> Any:
        return self.graph.share(name, value)

    def total(self, name: str, function: Callable, shared: Sequence, add: Callable) -> Any:
        """Add up ``function(cache, pieces, *shared)`` over the workers' shares of the pieces."""
        self.rebalance()
        return add(*self.graph.finish(self.graph.start(self.parts(name, function, shared, add))))

    def parts(self, name: str, function: Callable, after: Sequence, add: Callable) -> list[Delayed]:
        """One or two tasks that add up to the `total`. ``add`` may group the terms in any way.

        Whoever needs the total fetches every part, which beyond two costs more than adding them.
        """
        terms = defaultdict[Any, list[Delayed]](list)
        for slot, pieces in sorted(_shares(self._homes).items()):
            call = (_at_home, function, self.graph.cache, self._names.get(slot.worker), pieces)
            terms[slot.worker].append(self.task(name, slot, *call, after=after))
        # Up a binary tree, so that a worker receives two results and sends one.
        workers, tops = list(terms), len(terms) if len(terms) <= 2 else 1
        for at, worker in reversed(list(enumerate(workers))):
            if len(terms[worker]) > 1:
                terms[worker] = [self.task("add", Slot(worker, 0), add, after=terms[worker])]
            if at >= tops:
                terms[workers[(at - 1) // 2]] += terms[worker]
        return [terms[worker][0] for worker in workers[:tops]]


def place(
    costs: Sequence[float], slots: Sequence[Slot], before: dict[int, Slot]
) -> dict[int, Slot]:
    """Each piece's slot: the one ``before``, unless that has gone or now has over its share."""
    load, share = dict.fromkeys(slots, 0.0), sum(costs) / len(slots)
    order, homes = sorted(range(len(costs)), key=lambda piece: -costs[piece]), {}
    for piece in order:
        if (slot := before.get(piece)) in load and load[slot] + costs[piece] <= share:
            homes[piece] = slot
            load[slot] += costs[piece]
    for piece in (each for each in order if each not in homes):
        # Threads are taken in turn from each worker, so that all their memories are used.
        homes[piece] = min(slots, key=lambda s: (load[s], s != before.get(piece), s.thread))
        load[homes[piece]] += costs[piece]
    return homes


def _shares(homes: dict[int, Slot]) -> dict[Slot, list[int]]:
    shares = defaultdict(list)
    for piece, slot in sorted(homes.items()):
        shares[slot].append(piece)
    return shares


def _at_home(function: Callable, cache: Cache, home: Any, *arguments: Any) -> Any:
    # A task that runs elsewhere must not use up that worker's budget.
    is_away = home is not None and home != distributed.get_worker().name
    return function(replace(cache, budget=0) if is_away else cache, *arguments)
