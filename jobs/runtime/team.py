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


class Seat(NamedTuple):
    worker: str | None  # its address; None for this process, or for whichever worker comes
    thread: int


ANYWHERE = Seat(None, 0)


class Team:
    """It gives each thread one task at a time, since dask steals from a worker that has more."""

    def __init__(self, graph: Graph, costs: Sequence[float]) -> None:
        self.graph, self._costs, self._numbers = graph, costs, count()
        self.seats, self._homes = list[Seat](), dict[int, Seat]()
        self._names = dict[str | None, Any]()

    def muster(self) -> None:
        """Deal the pieces again if workers have come or gone."""
        client = self.graph.client
        with cluster_errors():
            threads = sorted(client.nthreads().items()) if client else [(None, self.graph.slots)]
        seats = [Seat(worker, at) for worker, many in threads or [(None, 1)] for at in range(many)]
        if seats != self.seats:
            self.seats, self._homes = seats, place(self._costs, seats, self._homes)
            # The scheduler resolves a host name, so a worker may not know its own address.
            with cluster_errors():
                known = client.scheduler_info(n_workers=-1).get("workers", {}) if client else {}
            self._names = {address: each["name"] for address, each in known.items()}

    def task(
        self, name: str, seat: Seat, function: Callable, *arguments: Any, after: Any = ()
    ) -> Delayed:
        key = (name, next(self._numbers))
        return self.graph.task(key, function, *arguments, after=after, home=seat.worker)

    def on_pieces(
        self, name: str, function: Callable, after: Sequence, add: Callable, most: int
    ) -> list[Delayed]:
        """Up to ``most`` parts of the sum of ``function(cache, pieces, *after)`` over the team.

        ``add`` must not care how the terms are grouped. In this process it is left to the caller.
        """
        shares, terms = defaultdict[Seat, list[int]](list), defaultdict[Any, list[Delayed]](list)
        for piece, seat in sorted(self._homes.items()):
            shares[seat].append(piece)
        for seat, pieces in sorted(shares.items()):
            call = (_at_home, function, self.graph.cache, self._names.get(seat.worker), pieces)
            terms[seat.worker].append(self.task(name, seat, *call, after=after))
        if not self.graph.client:
            return terms[None]
        # Up a binary tree, so that a worker receives two results and sends one.
        workers, tops = list(terms), len(terms) if len(terms) <= most else 1
        for at, worker in reversed(list(enumerate(workers))):
            if len(terms[worker]) > 1:
                terms[worker] = [self.task("add", Seat(worker, 0), add, after=terms[worker])]
            if at >= tops:
                terms[workers[(at - 1) // 2]] += terms[worker]
        return [terms[worker][0] for worker in workers[:tops]]


def place(
    costs: Sequence[float], seats: Sequence[Seat], before: dict[int, Seat]
) -> dict[int, Seat]:
    """Each piece's seat: the one ``before``, unless that has gone or now has over its share."""
    load, share = dict.fromkeys(seats, 0.0), sum(costs) / len(seats)
    order, homes = sorted(range(len(costs)), key=lambda piece: -costs[piece]), {}
    for piece in order:
        if (seat := before.get(piece)) in load and load[seat] + costs[piece] <= share:
            homes[piece] = seat
            load[seat] += costs[piece]
    for piece in (each for each in order if each not in homes):
        # Threads are taken in turn from each worker, so that all their memories are used.
        homes[piece] = min(seats, key=lambda s: (load[s], s != before.get(piece), s.thread))
        load[homes[piece]] += costs[piece]
    return homes


def _at_home(function: Callable, cache: Cache, home: Any, *arguments: Any) -> Any:
    # A task that runs elsewhere must not use up that worker's budget.
    is_away = home is not None and home != distributed.get_worker().name
    return function(replace(cache, budget=0) if is_away else cache, *arguments)
