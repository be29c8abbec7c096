"""A solve's vectors with checkpoints in a store, in this process or on a cluster's workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from dask.delayed import Delayed
from numpy import ndarray

from dask_sk.compute.sums import Sums, values_of
from dask_sk.jobs.runtime.team import ANYWHERE, ClusterTeam, place
from dask_sk.solvers.iteration import AnyStep, Iteration
from dask_sk.solvers.operator import Vectors
from dask_sk.storage.work import Checkpoint, Checkpoints

_EARLY_CHECKPOINTS, _CHECKPOINT_PASSES = (4, 16), 64


def is_checkpoint(steps: int) -> bool:
    return steps in _EARLY_CHECKPOINTS or not steps % _CHECKPOINT_PASSES


@dataclass
class CheckpointedVectors(Vectors):
    checkpoints: Checkpoints
    keeps_result: bool  # for a later run of the job

    def begin(self) -> Sequence[ndarray]:
        if latest := self.checkpoints.latest():
            self._load(latest[0])
        self._history = list(latest[1] if latest else super().begin())
        self._saved = len(self._history)
        return self._history.copy()

    def advance(self, steps: Sequence[AnyStep]) -> ndarray:
        if is_checkpoint(len(self._history)) and len(self._history) > self._saved:
            self._checkpoint()
        self._history.append(super().advance(steps))
        return self._history[-1]

    def finish(self, steps: Sequence[AnyStep]) -> None:
        super().finish(steps)
        if self.keeps_result and len(self._history) > self._saved:
            self._save()

    def _checkpoint(self) -> None:
        self._save()

    def _save(self) -> Checkpoint:
        history = np.array(self._history)
        checkpoint = self.checkpoints.after(history, [0, *(span.stop for span in self._spans)])
        calls = [partial(_write, self.iteration, checkpoint, at) for at in range(len(self._spans))]
        self._fetch(self._run("checkpoint", calls, self._states))
        self.checkpoints.record(checkpoint, history)
        self._saved = len(history)
        return checkpoint

    def _load(self, checkpoint: Checkpoint) -> None:
        restore = partial(_restore, self.iteration, checkpoint, len(self.columns))
        self._states = []
        self._states = self._run("restore", [partial(restore, span) for span in self._divide()])


@dataclass
class ClusterVectors(CheckpointedVectors):
    """Each slice stays on a worker. The client sends each column's step, and receives its sums.

    A pass is one small graph: extend → multiply → add → cut → absorb → measure.
    """

    team: ClusterTeam
    multiply: Callable[[Sequence[Any], ndarray], list[Delayed]]

    def _checkpoint(self) -> None:
        """Save and reload, which cuts the chain of tasks and gives new workers some rows."""
        self._load(self._save())

    def _divide(self) -> list[slice]:
        self.team.rebalance()
        self.operator.threads = len(self.team.slots)
        self._homes = place([1] * len(spans := super()._divide()), self.team.slots, {})
        return spans

    def _step(self, steps: Sequence[AnyStep], splits: ndarray, measure: Callable) -> list[ndarray]:
        self.team.rebalance()
        if not set(self._homes.values()) <= set(self.team.slots):
            self._homes = place([1] * len(self._spans), self.team.slots, self._homes)
        states = self._passed(steps, splits) if len(splits) else []
        measures = self._tasks("measure", [measure] * len(self._spans), states or self._states)
        started = self.team.graph.start([*states, *measures])
        self._states = started[: len(states)] or self._states
        return self._fetch(started[len(states) :])

    def _passed(self, steps: Sequence[AnyStep], splits: ndarray) -> list[Delayed]:
        """Each slice's states after a pass."""
        extend = [partial(self.iteration.extend, steps)] * len(self._spans)
        following = self._tasks("extend", extend, self._states)
        parts, states = self.multiply(following, splits), []
        for at, span in enumerate(self._spans):
            ours = parts
            if len(parts) == 1:
                ours = [self.team.task("cut", ANYWHERE, partial(Sums.cut, span=span), after=parts)]
                span = slice(None)
            after = [self._states[at], following[at], *ours]
            call = (_absorb, self.iteration, steps, span)
            states.append(self.team.task("absorb", self._homes[at], *call, after=after))
        return states

    def _tasks(self, name: str, calls: Sequence[Callable], *states: Sequence) -> list[Delayed]:
        rows = enumerate(zip(calls, *states, strict=True))
        return [self.team.task(name, self._homes[at], row[0], after=row[1:]) for at, row in rows]

    def _run(self, name: str, calls: Sequence[Callable], *states: Sequence) -> list:
        return self.team.graph.start(self._tasks(name, calls, *states))

    def _fetch(self, results: list) -> list:
        return self.team.graph.finish(results)


def _absorb(
    iteration: Iteration, steps: list, span: slice, states: list, following: ndarray, *parts: Sums
) -> list:
    return iteration.absorb(steps, states, following, values_of(span, *parts))


def _write(iteration: Iteration, checkpoint: Checkpoint, number: int, states: list) -> None:
    checkpoint.write_rows(number, map(iteration.pack, states))


def _restore(iteration: Iteration, checkpoint: Checkpoint, columns: int, span: slice) -> list:
    return [iteration.unpack(checkpoint.read_rows(span, column)) for column in range(columns)]
