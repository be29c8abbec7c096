"""Solve ``(Kc² + αI) z = Kc y`` for many α and many ``y``, seeing only products with ``K``.

``z = Re[(Kc + i√α I)⁻¹ y]``, and a shift leaves the Krylov space as it is, so one Lanczos run on
``(Kc, y)`` serves every α. Each column is centred on its own rows.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple, Protocol

import numpy as np

from dask_sk.core.basis import Arena, Basis

TOLERANCE = 1e-6
MAX_PASSES = 2000

# (vectors of shape (documents, columns), the split of each column) -> K @ vectors
Multiply = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Journal(Protocol):
    """Where a solve records its passes, so that another process can continue it."""

    def replay(self) -> Iterator[np.ndarray]: ...

    def record(self, step: np.ndarray) -> None: ...


class Column(NamedTuple):
    """One right-hand side: a centred unit vector over some rows of the kernel."""

    split: int
    rows: np.ndarray
    target: np.ndarray


class Solution(NamedTuple):
    values: np.ndarray  # (alphas, rows)
    passes: int
    residual: float  # relative, at the smallest alpha


class _Recurrence:
    def __init__(self, column: Column, alpha: float, arena: Arena) -> None:
        self.column, self.vector, self.residual = column, column.target, 1.0
        self._previous = np.zeros_like(column.target)
        self._basis = Basis(len(column.rows), arena)
        self._basis.append(column.target)
        self._diagonal: list[float] = []
        self._beside = [0.0]
        self._shift, self._pivot = 1j * math.sqrt(alpha), complex(1)

    def step(self, product: np.ndarray) -> np.ndarray:
        """The tridiagonal matrix's next two entries, followed by the next vector."""
        vector = product[self.column.rows]
        vector -= vector.mean()
        diagonal = vector @ self.vector
        vector -= diagonal * self.vector + self._beside[-1] * self._previous
        self._basis.remove_from(vector)
        vector -= vector.mean()
        beside = np.linalg.norm(vector)
        return np.concatenate([[diagonal, beside], vector / (beside or 1.0)])

    def accept(self, step: np.ndarray) -> None:
        diagonal, beside = float(step[0]), float(step[1])
        # The residual is β times the solution's last entry, which the LU pivots give.
        self._pivot = diagonal + self._shift - self._beside[-1] ** 2 / self._pivot
        self.residual *= beside / abs(self._pivot)
        self._diagonal.append(diagonal)
        self._beside.append(beside)
        self._previous, self.vector = self.vector, step[2:].copy()
        self._basis.append(self.vector)

    def solution(self, alphas: Sequence[float]) -> Solution:
        from scipy.linalg import solve_banded

        passes = len(self._diagonal)
        weights = np.zeros((len(alphas), passes + 1))
        bands = np.array([self._beside[:-1], self._diagonal, self._beside[1:]], complex)
        for row, alpha in zip(weights, alphas, strict=True):
            bands[1].imag = math.sqrt(alpha)
            row[:-1] = solve_banded((1, 1), bands, np.eye(1, passes, dtype=complex)[0]).real
        return Solution(self._basis.combine(weights), passes, self.residual)


def solve(
    multiply: Multiply,
    size: int,
    columns: Sequence[Column],
    alphas: Sequence[float],
    tolerance: float = TOLERANCE,
    journal: Journal | None = None,
) -> list[Solution]:
    """Solve every column for every α, all columns sharing each pass over the (size, size) kernel.

    A column stops at a relative residual of ``tolerance``, or after `MAX_PASSES`: the caller
    must look at `Solution.residual`.
    """
    with closing(Arena()) as arena:
        recurrences = [_Recurrence(column, min(alphas), arena) for column in columns]
        recorded = journal.replay() if journal else iter(())
        for _ in range(MAX_PASSES):
            active = [each for each in recurrences if each.residual > tolerance]
            if not active:
                break
            step = next(recorded, None)
            if step is None:
                step = _step(multiply, size, active)
                if journal:
                    journal.record(step)
            ends = np.cumsum([len(each.vector) + 2 for each in active])
            for each, part in zip(active, np.split(step, ends[:-1]), strict=True):
                each.accept(part)
        return [each.solution(alphas) for each in recurrences]


def _step(multiply: Multiply, size: int, active: list[_Recurrence]) -> np.ndarray:
    vectors = np.zeros((size, len(active)))
    for number, each in enumerate(active):
        vectors[each.column.rows, number] = each.vector
    products = multiply(vectors, np.array([each.column.split for each in active]))
    return np.concatenate([each.step(products[:, number]) for number, each in enumerate(active)])
