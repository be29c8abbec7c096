"""Find ``(Kc + σI)⁻¹ y`` for many shifts σ and many ``y``, seeing only an `Operator`.

``Kc`` is the kernel on a column's rows, centred on those. A shift leaves the Krylov space as it
is, so one Lanczos run on ``(Kc, y)`` serves them all. This side of the solve holds only numbers:
each pass sends a `Step` for each column, and gets back a few inner products. Where rows have
weights ``W``, it finds ``(Kc + σW⁻¹)⁻¹ y``, with weighted means in the centring.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.solve.iteration import Column
from dask_sk.solve.operator import MAX_PASSES, Operator, iterate
from dask_sk.solve.rows import Lanczos, Step


class Solution(NamedTuple):
    values: ndarray  # (real, imaginary; shifts; the kernel's rows), zero outside the column's
    residual: float  # its norm, at the worst shift


class _Tridiagonal:
    """One column's tridiagonal matrix ``T``, as the LU factors of each ``T + σI``.

    Each pass adds a direction to the plain solution. Its residuals are orthogonal, so weighting
    the solutions by their inverse squares gives the one of least residual, as MINRES does.
    """

    def __init__(self, column: Column, shifts: Sequence[complex]) -> None:
        self._shifts, self.goal = np.array(shifts, complex), column.goal
        self._rows = len(column.values) if column.weights is None else column.weights.sum()
        self._squares = list[float]()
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
        if not self.residual > self.goal or len(self._squares) >= MAX_PASSES:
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


class _Recurrence(list[_Tridiagonal]):
    @property
    def steps(self) -> list[Step]:
        return [each.step for each in self]

    @property
    def is_done(self) -> bool:
        return not any(each.step.multiplies for each in self)

    @property
    def excess(self) -> ndarray:
        return np.array([each.residual / (each.goal or np.inf) for each in self])

    def observe(self, sums: ndarray) -> None:
        for each, gram in zip(self, sums, strict=True):
            each.observe(gram)


def solve(
    operator: Operator, columns: Sequence[Column], shifts: Sequence[complex]
) -> list[Solution]:
    """Solve every column for every shift, all columns sharing each pass over the kernel.

    A column stops at its goal, or after `MAX_PASSES`: the caller must look at the residual.
    """
    is_weighted = any(column.weights is not None for column in columns)
    iteration = Lanczos(tuple(shifts), operator.kept_vectors(len(columns)), is_weighted)
    ended, values = iterate(
        operator.vectors(columns, iteration),
        lambda: _Recurrence(_Tridiagonal(column, shifts) for column in columns),
    )
    return [Solution(one, each.residual) for one, each in zip(values, ended, strict=True)]
