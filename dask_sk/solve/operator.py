"""A kernel as the solver sees it: something that multiplies vectors, and knows where they live."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
from numpy import ndarray

from dask_sk.errors import DamagedError
from dask_sk.solve.iteration import AnyStep, Column, Iteration, chunk_rows

# Keeping this many Lanczos vectors saves a quarter of the passes, and more would cost more.
KEPT_VECTORS = 32
MAX_PASSES = 2000
_ATTEMPTS = 5


class OutOfTime(Exception):
    """A solve was abandoned at its operator's deadline."""


class Operator(ABC):
    """A symmetric (size, size) kernel ``K``. A subclass needs only `product`."""

    basis_bytes = 64 << 20  # the most that is worth reading on every pass
    deadline = math.inf  # by `time.monotonic`
    depth = 1.0  # the work of solving a column: the factors of e by which its error must fall

    def __init__(self, size: int) -> None:
        self.size = size

    @abstractmethod
    def product(self, vectors: ndarray, splits: ndarray) -> ndarray:
        """``vectors @ K`` for a (columns, size) array, given each column's split."""

    def __add__(self, other: "Operator") -> "Operator":
        return _Sum(self, other)

    def reserve(self, columns: int, shifts: int) -> int:
        """Make room to solve this many columns at once, or else as many as it returns."""
        return columns

    def kept_vectors(self, columns: int) -> int:
        return KEPT_VECTORS if 8 * KEPT_VECTORS * columns * self.size <= self.basis_bytes else 0

    def vectors(self, columns: Sequence[Column], iteration: Iteration) -> "Vectors":
        return Vectors(self, columns, iteration)

    def note_progress(self, columns: float) -> None:
        """A step has brought the solve so many columns' worth nearer to its end."""
        return

    def remember(self, name: str, arrays: Sequence[ndarray]) -> None:
        """Keep some vectors for when documents have been added, if there is anywhere to."""
        return

    def recall(self, name: str) -> ndarray | None:
        """What was remembered when the kernel had only its first rows."""
        return None


@dataclass
class Vectors:
    """The vectors of one solve, in this process. A subclass keeps them elsewhere."""

    operator: Operator
    columns: Sequence[Column]
    iteration: Iteration

    def begin(self) -> Sequence[ndarray]:
        """Start, or continue after some earlier steps, for which it gives what `advance` did."""
        self._states = self.iteration.start(self.columns)
        return []

    def advance(self, steps: Sequence[AnyStep]) -> ndarray:
        """Make a pass, if any step multiplies, and give each column's sums."""
        iteration = self.iteration
        if len(splits := self._splits(steps)):
            following = iteration.extend(steps, self._states)
            products = self.operator.product(following, splits)
            self._states = iteration.absorb(steps, self._states, following, products)
        return iteration.measure(chunk_rows(self.operator.size), steps, self._states).sum(axis=0)

    def solutions(self, steps: Sequence[AnyStep]) -> list[ndarray]:
        return list(map(self.iteration.solution, self.iteration.finish(steps, self._states)))

    def _splits(self, steps: Sequence[AnyStep]) -> ndarray:
        pairs = zip(self.columns, steps, strict=True)
        return np.array([column.split for column, step in pairs if step.multiplies])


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
        if time.monotonic() > vectors.operator.deadline:
            raise OutOfTime
        sums = next(history, None)
        recurrence.observe(vectors.advance(recurrence.steps) if sums is None else sums)
        # A residual falls by about the same factor in every pass.
        left = np.log(np.nan_to_num(recurrence.excess).clip(1))
        first = np.maximum(left, 1e-9) if first is None else first
        gained = max(len(left) - float(np.sum(np.minimum(left / first, 1))) - done, 0)
        vectors.operator.note_progress(gained)
        done += gained
    return recurrence, vectors.solutions(recurrence.steps)


class MatrixOperator(Operator):
    def __init__(self, matrix: ndarray) -> None:
        super().__init__(len(matrix))
        self._matrix = matrix

    def product(self, vectors: ndarray, splits: ndarray) -> ndarray:
        return vectors @ self._matrix.T


class _Sum(Operator):
    def __init__(self, *terms: Operator) -> None:
        super().__init__(terms[0].size)
        self._terms = terms

    def product(self, vectors: ndarray, splits: ndarray) -> ndarray:
        return np.add(*(term.product(vectors, splits) for term in self._terms))
