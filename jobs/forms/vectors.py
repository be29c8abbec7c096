"""A solve's vectors on the workers, each of which has a slice of the rows.

A pass is one small graph, which depends on the last one's results:

    extend → multiply → add → cut → absorb → measure

The client sends each column's step, and receives its sums. Some steps only measure.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from dask.delayed import Delayed
from numpy import ndarray

from dask_sk.compute.sums import Sums, values_of
from dask_sk.jobs.runtime.team import ANYWHERE, Seat, Team, place
from dask_sk.solve.iteration import AnyStep, Iteration, chunk_rows
from dask_sk.solve.operator import Vectors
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

    def advance(self, steps: Sequence[AnyStep]) -> ndarray:
        if is_checkpoint(len(self._history)):
            checkpoint = self._save()
            # Reading it back cuts the chain of tasks, and gives rows to workers that have joined.
            if checkpoint and self.team.graph.client:
                self._load(checkpoint)
        self._muster()
        states = self._passed(steps, splits) if len(splits := self._splits(steps)) else []
        self._states = states or self._states
        measures = self._each("measure", self.iteration.measure, self._chunk, steps)
        started = self.team.graph.start([*states, *measures])
        self._states = started[: len(states)] or self._states
        self._history.append(np.vstack(self.team.graph.finish(started[len(states) :])).sum(axis=0))
        return self._history[-1]

    def _passed(self, steps: Sequence[AnyStep], splits: ndarray) -> list[Delayed]:
        """Each slice's states after a pass."""
        following = self._each("extend", self.iteration.extend, steps)
        parts, states = self.multiply(following, splits), []
        for at, span in enumerate(self._spans):
            ours = parts
            if len(parts) == 1 and self.team.graph.client:
                ours = [self.team.task("cut", ANYWHERE, _cut, span, after=parts)]
                span = slice(None)
            after = [self._states[at], following[at], *ours]
            call = (_absorb, self.iteration, steps, span)
            states.append(self.team.task("absorb", self._homes[at], *call, after=after))
        return states

    def solutions(self, steps: Sequence[AnyStep]) -> list[ndarray]:
        self._states = self.team.graph.start(self._each("finish", self.iteration.finish, steps))
        if self.keeps_result:
            self._save()
        solutions: list[ndarray] = []
        for span in self._spans:
            parts = list(
                map(self.iteration.solution, *self.team.graph.finish([self._states.pop(0)]))
            )
            shape = (*parts[0].shape[:-1], self.operator.size)
            solutions = solutions or [np.empty(shape) for _ in parts]
            for solution, part in zip(solutions, parts, strict=True):
                solution[..., span] = part
        return solutions

    @property
    def _chunk(self) -> int:
        return chunk_rows(self.operator.size)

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
                call: tuple = (
                    "restore",
                    _restore,
                    self.iteration,
                    checkpoint,
                    span,
                    len(self.columns),
                )
            else:
                call = (
                    "start",
                    self.iteration.start,
                    [column.cut(span) for column in self.columns],
                )
            tasks.append(self.team.task(call[0], self._homes[at], *call[1:]))
        self._states = self.team.graph.start(tasks)

    def _save(self) -> Checkpoint | None:
        if not self.checkpoints or len(self._history) == self._saved:
            return None
        history, graph = np.array(self._history), self.team.graph
        checkpoint = self.checkpoints.after(history, self._edges)
        write = partial(_write, self.iteration, checkpoint)
        tasks = [
            self.team.task("checkpoint", self._homes[at], write, at, after=[states])
            for at, states in enumerate(self._states)
        ]
        graph.finish(graph.start(tasks))
        self.checkpoints.record(checkpoint, history)
        self._saved = len(history)
        return checkpoint


def is_checkpoint(steps: int) -> bool:
    return steps in _EARLY_CHECKPOINTS or not steps % _CHECKPOINT_PASSES


def _cut(span: slice, total: Sums) -> Sums:
    return total.cut(span)


def _absorb(
    iteration: Iteration, steps: list, span: slice, states: list, following: ndarray, *parts: Sums
) -> list:
    return iteration.absorb(steps, states, following, values_of(span, *parts))


def _write(iteration: Iteration, checkpoint: Checkpoint, number: int, states: list) -> None:
    checkpoint.write_rows(number, map(iteration.pack, states))


def _restore(iteration: Iteration, checkpoint: Checkpoint, span: slice, columns: int) -> list:
    return [iteration.unpack(checkpoint.read_rows(span, column)) for column in range(columns)]
