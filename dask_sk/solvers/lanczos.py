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

from dask_sk.solvers.contract import Solutions, Solver
from dask_sk.solvers.iteration import Column
from dask_sk.solvers.lanczos_rows import Lanczos, Step
from dask_sk.solvers.operator import MAX_PASSES, Operator, iterate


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
        updates[:, 1:].T[:] = 1 / length / self._pivots, -beside / self._pivots, self._plain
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


def seeds(columns: Sequence[Column], solutions: list[Solution], shift: complex) -> list[ndarray]:
    """What `solve_from` needs of a solve on every row: its targets, then its solutions."""
    part = int(bool(shift.imag))
    return [*(each.values for each in columns), *(each.values[part, 0] for each in solutions)]


def solve_from(
    earlier: ndarray, operator: Operator, columns: Sequence[Column], shift: complex
) -> list[Solution]:
    """`solve` whole columns at one shift, starting from the `seeds` of a solve on the first rows.

    Lanczos needs a real residual. For a shift ``s + iτ``, a guess keeps only the earlier imaginary
    part ``b``, and takes the real part ``-(Kc + s) b / τ``, which cancels the imaginary residual.
    """

    def shifted(vectors: ndarray) -> ndarray:
        products = operator.product(vectors, np.array([column.split for column in columns]))
        return products - products.mean(axis=1, keepdims=True) + shift.real * vectors

    (old_targets, solved), targets = np.split(earlier, 2), np.array([c.values for c in columns])
    # Classes may have been added, or labels corrected: each new target is some mix of the old.
    mixing = np.linalg.lstsq(old_targets.T, targets[:, : earlier.shape[1]].T, rcond=1e-6)[0]
    real = np.pad(mixing.T @ solved, [(0, 0), (0, operator.size - earlier.shape[1])])
    real -= real.mean(axis=1, keepdims=True)
    imaginary = np.zeros_like(real)
    if shift.imag:
        real, imaginary = shifted(real) / -shift.imag, real
    residuals = targets - shifted(real) + shift.imag * imaginary
    rest = [each._replace(values=y - y.mean()) for each, y in zip(columns, residuals, strict=True)]
    solutions = solve(operator, rest, [shift])
    for solution, *guess in zip(solutions, real, imaginary, strict=True):
        solution.values[:, 0] += guess
    return solutions


class LanczosSolver(Solver):
    losses = ("squared", "shifted")
    error_per_residual = 2
    shares_passes = True

    def state_vectors(self, penalties: int, kept: int) -> int:
        return 4 + 6 * penalties + kept

    def minimise(
        self, operator: Operator, columns: list[Column], penalties: Sequence[complex], widest: int
    ) -> Solutions:
        columns = [each._replace(goal=each.goal * _norm(each)) for each in columns]
        width = operator.reserve(max(min(widest, len(columns)), 1), len(penalties))
        solutions = _solve_blocks(operator, columns, list(penalties), width)
        pairs = zip(solutions, columns, strict=True)
        residuals = np.array([each.residual / (column.goal or 1) for each, column in pairs])
        values = np.empty((len(penalties), len(columns), operator.size))
        for number in reversed(range(len(columns))):
            values[:, number] = solutions.pop().values[0]
        return Solutions(values, np.zeros(values.shape[:2]), residuals, width)


def _norm(column: Column) -> float:
    scales = 1 if column.weights is None else np.sqrt(column.weights)
    return float(np.linalg.norm(column.values * scales))


def _solve_blocks(
    operator: Operator, columns: list[Column], shifts: list[complex], width: int
) -> list[Solution]:
    """Solve ``width`` columns at a time. After an append, start from the earlier solution."""
    is_whole = all(each.rows.all() and each.weights is None for each in columns)
    is_lone = len(shifts) == 1 and bool(columns) and is_whole
    name = repr(shifts)
    earlier, solutions = operator.recall(name) if is_lone else None, []
    for start in range(0, len(columns), width):
        block = columns[start : start + width]
        if earlier is None:
            solutions += solve(operator, block, shifts)
        else:
            solutions += solve_from(earlier, operator, block, shifts[0])
    if is_lone:
        operator.remember(name, seeds(columns, solutions, shifts[0]))
    return solutions
