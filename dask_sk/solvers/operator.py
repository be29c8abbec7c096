"""A kernel as the solver sees it: something that multiplies vectors, and knows where they live."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import call
from typing import Protocol, TypeVar

import numpy as np
from numpy import ndarray

from dask_sk.errors import DamagedError
from dask_sk.solvers.iteration import AnyStep, Column, Iteration, chunk_rows

# Keeping this many Lanczos vectors saves a quarter of the passes, and more would cost more.
KEPT_VECTORS = 32
MAX_PASSES = 2000
_ATTEMPTS = 5


class Operator(ABC):
    """A symmetric (size, size) kernel ``K``. A subclass needs only `product`."""

    basis_bytes = 64 << 20  # the most that is worth reading on every pass
    is_search = False  # whether it serves a trial of `--auto`, which no plan foresees
    depth = 1.0  # the work of solving a column: the factors of e by which its error must fall
    threads = 1  # that `map` has

    def __init__(self, size: int) -> None:
        self.size = size

    @abstractmethod
    def product(self, vectors: ndarray, splits: ndarray) -> ndarray:
        """``vectors @ K`` for a (columns, size) array, given each column's split."""

    def map(self, function: Callable, *columns: Sequence) -> list:
        """Call a function on each item, as the built-in does, but perhaps on several threads."""
        return list(map(function, *columns))

    def reserve(self, columns: int, shifts: int) -> int:
        """Make room to solve this many columns at once, or else as many as it returns."""
        return columns

    def kept_vectors(self, columns: int) -> int:
        return KEPT_VECTORS if 8 * KEPT_VECTORS * columns * self.size <= self.basis_bytes else 0

    def vectors(self, columns: Sequence[Column], iteration: Iteration) -> "Vectors":
        return Vectors(self, columns, iteration)

    def note_progress(self, columns: float) -> None:
        """Record that a step has brought the solve so many columns' worth nearer to its end."""
        return

    def remember(self, name: str, arrays: Sequence[ndarray]) -> None:
        """Keep some vectors for when documents have been added, if there is anywhere to."""
        return

    def recall(self, name: str) -> ndarray | None:
        """What was remembered when the kernel had only its first rows."""
        return None


@dataclass
class Vectors:
    """The state of one solve, as a slice of the rows for each of the operator's threads."""

    operator: Operator
    columns: Sequence[Column]
    iteration: Iteration

    def begin(self) -> Sequence[ndarray]:
        """Start, or continue after some earlier steps, for which it gives what `advance` did."""
        cuts = ([column.cut(span) for column in self.columns] for span in self._divide())
        self._states = self._run("start", [partial(self.iteration.start, cut) for cut in cuts])
        return []

    def advance(self, steps: Sequence[AnyStep]) -> ndarray:
        """Make a pass, if any step multiplies, and give each column's sums."""
        pairs = zip(self.columns, steps, strict=True)
        splits = np.array([column.split for column, step in pairs if step.multiplies])
        measure = partial(self.iteration.measure, chunk_rows(self.operator.size), steps)
        return np.vstack(self._step(steps, splits, measure)).sum(axis=0)

    def finish(self, steps: Sequence[AnyStep]) -> None:
        calls = [partial(self.iteration.finish, steps)] * len(self._spans)
        self._states = self._run("finish", calls, self._states)

    def solutions(self) -> list[ndarray]:
        """Join the slices of a finished solve, and free each one as it is copied."""
        solutions: list[ndarray] = []
        for span in self._spans:
            parts = list(map(self.iteration.solution, *self._fetch([self._states.pop(0)])))
            shape = (*parts[0].shape[:-1], self.operator.size)
            solutions = solutions or [np.empty(shape) for _ in parts]
            for solution, part in zip(solutions, parts, strict=True):
                solution[..., span] = part
        return solutions

    def _divide(self) -> list[slice]:
        """Give each thread whole chunks of the rows."""
        size, chunk = self.operator.size, chunk_rows(self.operator.size)
        count = min(chunks := -(-size // chunk), self.operator.threads)
        edges = [chunks * at // count * chunk for at in range(count)]
        self._spans = [slice(*ends) for ends in pairwise([*edges, size])]
        return self._spans

    def _step(self, steps: Sequence[AnyStep], splits: ndarray, measure: Callable) -> list[ndarray]:
        each, states = self.operator.map, self._states
        if len(splits):
            following = each(partial(self.iteration.extend, steps), states)
            whole = self.operator.product(np.hstack(following), splits)
            products = [whole[:, span] for span in self._spans]
            self._states = each(partial(self.iteration.absorb, steps), states, following, products)
        return each(measure, self._states)

    def _run(self, name: str, calls: Sequence[Callable], *states: Sequence) -> list:
        """Make one call for each slice, on its state if that is given."""
        return self.operator.map(call, calls, *states)

    def _fetch(self, results: list) -> list:
        """The values of what `_run` gave."""
        return results


class Recurrence(Protocol):
    """The side of a solve that holds only numbers."""

    @property
    def steps(self) -> Sequence[AnyStep]: ...

    @property
    def is_done(self) -> bool: ...

    @property
    def excess(self) -> ndarray:
        """Each column's residual, as a multiple of its goal."""

    def observe(self, sums: ndarray) -> None:
        """Work out the next steps from what `Vectors.advance` gave."""


R = TypeVar("R", bound=Recurrence)


def iterate(vectors: Vectors, start: Callable[[], R]) -> tuple[R, list[ndarray]]:
    """Run a new recurrence to its end, and give it with each column's solution."""
    # Checkpoints may be damaged, or deleted by an identical job that has gone further.
    for _ in range(_ATTEMPTS - 1):
        with suppress(DamagedError):
            return _iterate(vectors, start())
    return _iterate(vectors, start())


def _iterate(vectors: Vectors, recurrence: R) -> tuple[R, list[ndarray]]:
    history, first, done = iter(vectors.begin()), None, 0.0
    while not recurrence.is_done:
        sums = next(history, None)
        recurrence.observe(vectors.advance(recurrence.steps) if sums is None else sums)
        # A residual falls by about the same factor in every pass.
        left = np.log(np.nan_to_num(recurrence.excess).clip(1))
        first = np.maximum(left, 1e-9) if first is None else first
        gained = max(len(left) - float(np.sum(np.minimum(left / first, 1))) - done, 0)
        vectors.operator.note_progress(gained)
        done += gained
    vectors.finish(recurrence.steps)
    return recurrence, vectors.solutions()


class MatrixOperator(Operator):
    def __init__(self, matrix: ndarray) -> None:
        super().__init__(len(matrix))
        self._matrix = matrix

    def product(self, vectors: ndarray, splits: ndarray) -> ndarray:
        return vectors @ self._matrix.T
