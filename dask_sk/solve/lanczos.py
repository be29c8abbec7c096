"""Find ``(Kc + σI)⁻¹ y`` for many shifts σ and many ``y``, seeing only an `Operator`.

``Kc`` is the kernel on a column's rows, centred on those. A shift leaves the Krylov space as it
is, so one Lanczos run on ``(Kc, y)`` serves them all. This side of the solve holds only numbers:
each pass sends a `Step` for each column, and gets back a few inner products.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.errors import DamagedError
from dask_sk.solve.operator import Operator, Vectors
from dask_sk.solve.rows import Column, Step

MAX_PASSES = 2000
_ATTEMPTS = 5


class Solution(NamedTuple):
    values: ndarray  # (real, imaginary; shifts; the kernel's rows), zero outside the column's
    residual: float  # its norm, at the worst shift


class _Recurrence:
    """One column's tridiagonal matrix ``T``, as the LU factors of each ``T + σI``.

    Each pass adds a direction to the plain solution. Its residuals are orthogonal, so weighting
    the solutions by their inverse squares gives the one of least residual, as MINRES does.
    """

    def __init__(self, column: Column, shifts: Sequence[complex]) -> None:
        self._shifts, self._goal = np.array(shifts, complex), column.goal
        self._rows, self._squares = len(column.values), list[float]()
        self._pivots = self._plain = np.ones_like(self._shifts)
        self._smoothed = np.full(len(shifts), np.inf)
        self.step = Step(np.array([0.0, 0, 0, 1]), np.zeros((len(shifts), 4), complex))

    @property
    def residual(self) -> float:
        return float(self._smoothed.max())

    def observe(self, gram: ndarray) -> None:
        """Work out the next step from a pass's inner products."""
        if self.step.weights is None:
            return
        self._squares.append(gram[2, 1])
        length, updates = np.sqrt(gram[2, 1]), np.zeros_like(self.step.updates)
        beside = length if len(self._squares) > 1 else 0.0
        self._plain = self._plain * length / (-self._pivots if beside else 1)
        updates[:, 0] = self._smooth(np.abs(self._plain))
        if not self.residual > self._goal or len(self._squares) >= MAX_PASSES:
            self.step = Step(None, updates)
            return
        diagonal, weights = self._orthogonalise(gram, length, beside)
        self._pivots = diagonal + self._shifts - beside**2 / self._pivots
        updates[:, 1:] = np.array(
            [1 / length / self._pivots, -beside / self._pivots, self._plain]
        ).T
        self.step = Step(weights, updates)

    def _smooth(self, plain: ndarray) -> ndarray:
        """The share of the latest plain solutions, which have these residuals."""
        if len(self._squares) == 1:
            self._smoothed = plain
            return np.ones_like(plain)
        cosine = self._smoothed / np.maximum(np.hypot(self._smoothed, plain), 1e-300)
        self._smoothed = cosine * plain
        return cosine**2

    def _orthogonalise(self, gram: ndarray, length: float, beside: float) -> tuple[float, ndarray]:
        """The diagonal entry of ``T``, and the weights of the next vector."""
        recent = np.array([-beside / np.sqrt(gram[1, 0]) if beside else 0.0, 0, 1 / length])
        diagonal = (gram[2] * recent).sum() / length
        recent[1] = -diagonal / length
        overlaps, squares = (gram * recent).sum(axis=1), self._squares[: len(gram) - 3]
        # The vectors lose their orthogonality mostly towards the first ones.
        basis = -overlaps[3 : 3 + len(squares)] / squares
        return diagonal, np.concatenate([[-overlaps[0] / self._rows], recent, basis])


def solve(
    operator: Operator, columns: Sequence[Column], shifts: Sequence[complex]
) -> list[Solution]:
    """Solve every column for every shift, all columns sharing each pass over the kernel.

    A column stops at its goal, or after `MAX_PASSES`: the caller must look at the residual.
    """
    vectors = operator.vectors(columns, shifts)
    # Checkpoints may be damaged, or deleted by an identical job that has gone further.
    for _ in range(_ATTEMPTS - 1):
        with suppress(DamagedError):
            return _run(vectors, [_Recurrence(column, shifts) for column in columns])
    return _run(vectors, [_Recurrence(column, shifts) for column in columns])


def _run(vectors: Vectors, recurrences: list[_Recurrence]) -> list[Solution]:
    history = iter(vectors.begin())
    while any(each.step.weights is not None for each in recurrences):
        if (grams := next(history, None)) is None:
            grams = vectors.advance([each.step for each in recurrences])
        for recurrence, gram in zip(recurrences, grams, strict=True):
            recurrence.observe(gram)
    values = vectors.solutions([each.step for each in recurrences])
    return [Solution(one, each.residual) for one, each in zip(values, recurrences, strict=True)]
