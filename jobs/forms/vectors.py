"""A solve's vectors on the workers, each of which has a slice of the rows.

A pass is one small graph, which depends on the last one's results:

    extend → multiply → add → cut → absorb → measure

The client sends each column's step, and receives its inner products.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from dask.delayed import Delayed
from numpy import ndarray

from dask_sk.compute.sums import Sums, values_of
from dask_sk.jobs.runtime.team import ANYWHERE, Seat, Team, place
from dask_sk.solve import rows
from dask_sk.solve.operator import Vectors
from dask_sk.solve.rows import Rows, Step
from dask_sk.storage.checkpoints import Checkpoint, Checkpoints

_EARLY_CHECKPOINTS, _CHECKPOINT_PASSES = (4, 16), 64


@dataclass
class SpreadVectors(Vectors):
    team: Team
    multiply: Callable[[Sequence[Any], ndarray], list[Delayed]]
    checkpoints: Checkpoints | None
    keeps_result: bool  # for a later run of the job
    _states: list[Any] = field(default_factory=list)  # each slice's, as tasks or their results

    def begin(self) -> Sequence[ndarray]:
        latest = self.checkpoints.latest() if self.checkpoints else None
        self._history, self._homes = list(latest[1] if latest else ()), dict[int, Seat]()
        self._saved = len(self._history)
        self._load(latest[0] if latest else None)
        return self._history.copy()

    def advance(self, steps: Sequence[Step]) -> ndarray:
        done = len(self._history)
        if done in _EARLY_CHECKPOINTS or not done % _CHECKPOINT_PASSES:
            checkpoint = self._save()
            # Reading it back cuts the chain of tasks, and gives rows to workers that have joined.
            if checkpoint and self.team.graph.client:
                self._load(checkpoint)
        self._muster()
        following = self._each("extend", rows.extend, steps)
        parts, states = self.multiply(following, self._splits(steps)), []
        for at, span in enumerate(self._spans):
            ours, seat = parts, self._homes[at]
            if len(parts) == 1 and self.team.graph.client:
                ours, span = (
                    [self.team.task("cut", ANYWHERE, _cut, span, after=parts)],
                    slice(None),
                )
            after = [self._states[at], following[at], *ours]
            call = (_absorb, steps, self.kept, span)
            states.append(self.team.task("absorb", seat, *call, after=after))
        self._states = states
        measures = self._each("measure", rows.measure, self._chunk, self.kept)
        started = self.team.graph.start([*states, *measures])
        self._states = started[: len(states)]
        self._history.append(np.vstack(self.team.graph.finish(started[len(states) :])).sum(axis=0))
        return self._history[-1]

    def solutions(self, steps: Sequence[Step]) -> list[ndarray]:
        self._states = self.team.graph.start(self._each("finish", _finish, steps))
        if self.keeps_result:
            self._save()
        solutions = [np.empty((2, len(self.shifts), self.operator.size)) for _ in steps]
        for span in self._spans:
            (states,) = self.team.graph.finish([self._states.pop(0)])
            for solution, state in zip(solutions, states, strict=True):
                solution[..., span] = state.solutions[0]
        return solutions

    @property
    def _chunk(self) -> int:
        return rows.chunk_rows(self.operator.size)

    def _muster(self) -> None:
        self.team.muster()
        if not self._homes or not set(self._homes.values()) <= set(self.team.seats):
            self._homes = place([1] * len(self._spans), self.team.seats, self._homes)

    def _each(self, name: str, function: Callable, *arguments: Any) -> list[Delayed]:
        """A task for each slice, which is given its states last."""
        return [
            self.team.task(name, self._homes[at], function, *arguments, after=[states])
            for at, states in enumerate(self._states)
        ]

    def _load(self, checkpoint: Checkpoint | None) -> None:
        """Divide the rows among today's threads."""
        self.team.muster()
        chunks = -(-self.operator.size // self._chunk)
        count = min(chunks, len(self.team.seats))
        edges = [chunks * at // count * self._chunk for at in range(count)]
        self._edges = [*edges, self.operator.size]
        self._spans, self._states = [slice(*ends) for ends in pairwise(self._edges)], []
        self._homes, tasks = place([1] * count, self.team.seats, {}), []
        for at, span in enumerate(self._spans):
            if checkpoint:
                call: tuple = ("restore", _restore, checkpoint, span, len(self.columns))
            else:
                call = ("start", rows.start, [column.cut(span) for column in self.columns])
            tasks.append(self.team.task(call[0], self._homes[at], *call[1:], len(self.shifts)))
        self._states = self.team.graph.start(tasks)

    def _save(self) -> Checkpoint | None:
        if not self.checkpoints or len(self._history) == self._saved:
            return None
        history, graph = np.array(self._history), self.team.graph
        checkpoint = self.checkpoints.after(history, self._edges)
        tasks = [
            self.team.task("checkpoint", self._homes[at], _write, checkpoint, at, after=[states])
            for at, states in enumerate(self._states)
        ]
        graph.finish(graph.start(tasks))
        self.checkpoints.record(checkpoint, history)
        self._saved = len(history)
        return checkpoint


def _cut(span: slice, total: Sums) -> Sums:
    return total.cut(span)


def _absorb(
    steps: list[Step], kept: int, span: slice, states: list[Rows], following: ndarray, *parts: Sums
) -> list[Rows]:
    return rows.absorb(steps, kept, states, following, values_of(span, *parts))


def _finish(steps: list[Step], states: list[Rows]) -> list[Rows]:
    return list(map(rows.finish, steps, states))


def _write(checkpoint: Checkpoint, number: int, states: list[Rows]) -> None:
    checkpoint.write_rows(number, map(rows.pack, states))


def _restore(checkpoint: Checkpoint, span: slice, columns: int, shifts: int) -> list[Rows]:
    return [rows.unpack(checkpoint.read_rows(span, column), shifts) for column in range(columns)]
