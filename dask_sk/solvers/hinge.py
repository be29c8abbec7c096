"""Minimise the squared hinge for many columns of labels, seeing only an `Operator`.

    α (aᵀ K a + b²) + Σ w max(0, 1 - y (K a + b))²

The kernel is its own preconditioner, so a pass gives the gradient ``g`` and
``K g``. The point then moves to the least value along ``g``, the last move and the intercept
``b``. Newton's method finds that with no further product. While the documents inside the margin
stay the same, this is the method of conjugate gradients.

That needs a kernel with no negative eigenvalue, which a gapped one may have. ``K + εI``, with the
weights ``w α / (α - ε w)``, has the same solution, so such a column is solved again with that.
"""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.solvers.contract import Solutions, Solver
from dask_sk.solvers.hinge_rows import Hinge, Point
from dask_sk.solvers.iteration import Column
from dask_sk.solvers.operator import MAX_PASSES, Operator, iterate

_MOST_TRIALS = 20
# A search ends when Newton's method foretells under this share of what it did at first.
_CLOSE_ENOUGH = 0.1
# The values of ε to try, as shares of the largest that leaves every weight positive.
_LIFTS = (0.0, 0.5, 0.95)


class Minimum(NamedTuple):
    values: ndarray  # a, which is zero outside the column's rows
    intercept: float
    residual: float  # the gradient's norm over α, which bounds the error in the weights


class _Search:
    """Every column's search, in step. Points are (columns, 3), as `Point.along`."""

    def __init__(self, columns: Sequence[Column], alphas: Sequence[float]) -> None:
        self._alphas, self._goals = np.array(alphas), np.array([each.goal for each in columns])
        self.residuals, self.points = np.full(len(columns), np.inf), np.zeros((len(columns), 3))
        self._going, self._searching = np.ones(len(columns), bool), np.zeros(len(columns), bool)
        self._passes = self._trials = 0
        self.is_indefinite = np.zeros(len(columns), bool)

    @property
    def steps(self) -> list[Point]:
        moves = not self._searching.any()
        wanted = (self._going if moves else self._searching).tolist()
        return [Point(at, moves and on, on) for at, on in zip(self.points, wanted, strict=True)]

    @property
    def is_done(self) -> bool:
        return not self._going.any()

    @property
    def excess(self) -> ndarray:
        return self.residuals / self._goals

    def observe(self, sums: ndarray) -> None:
        curvatures, slopes = sums[:, :3].copy(), sums[:, 3].copy()
        curvatures[:, 2, 2] += self._alphas
        slopes[:, 2] += self._alphas * self.points[:, 2]
        moves = _newton(curvatures, slopes)
        if self._searching.any():
            self._search(curvatures, slopes, moves)
            return
        self._passes, self._trials = self._passes + 1, 0
        norms = np.sqrt(np.abs(sums[:, 4, 0]) + slopes[:, 2] ** 2) / self._alphas
        self.residuals = np.where(self._going, norms, self.residuals)
        self._going &= self.residuals > self._goals
        self.is_indefinite |= self._going & (sums[:, 4, 0] < 0)
        self._going &= ~self.is_indefinite & (self._passes < MAX_PASSES)
        self._best, self._slopes = self.points * [0, 0, 1], slopes
        self._promised = _dot(slopes, moves)
        self.points, self._searching = self._best + moves * self._going[:, None], self._going.copy()

    def _search(self, curvatures: ndarray, slopes: ndarray, moves: ndarray) -> None:
        """Go on from each trial point, or back towards the best one where it has overshot."""
        self._trials += 1
        line = self.points - self._best
        rise = _dot(slopes, line)
        overshot = self._searching & (rise > -0.5 * _dot(self._slopes, line)) & (rise > 0)
        better = self._searching & ~overshot
        bend = np.einsum("ci,cij,cj->c", line, curvatures, line)
        back = np.clip(rise[overshot] / np.maximum(bend[overshot], 1e-300), 0.1, 0.9)
        self._best[better], self._slopes[better] = self.points[better], slopes[better]
        self.points = self.points + moves * better[:, None]
        self.points[overshot] -= back[:, None] * line[overshot]
        self._searching &= overshot | (_dot(slopes, moves) < _CLOSE_ENOUGH * self._promised)
        if self._trials == _MOST_TRIALS:
            self.points[self._searching], self._searching[:] = self._best[self._searching], False


def _dot(left: ndarray, right: ndarray) -> ndarray:
    return (left * right).sum(axis=1)


def _newton(curvatures: ndarray, slopes: ndarray) -> ndarray:
    """Newton's steps, along directions that may differ hugely in size, or be zero or parallel."""
    diagonals = curvatures.diagonal(axis1=1, axis2=2)
    scales = 1 / np.sqrt(np.where(diagonals > 0, diagonals, np.inf))
    scaled = curvatures * scales[:, :, None] * scales[:, None, :]
    values, vectors = np.linalg.eigh(scaled)
    along = np.einsum("cij,ci->cj", vectors, slopes * scales)
    along /= np.where(values > 1e-12, values, np.inf)
    return -scales * np.einsum("cij,cj->ci", vectors, along)


def solve(operator: Operator, columns: Sequence[Column], alphas: Sequence[float]) -> list[Minimum]:
    """Each column has labels of 1 and -1, and its own α. All share each pass over the kernel.

    A column stops at its goal, or after `MAX_PASSES`: the caller must look at the residual.
    """
    found, left = dict[int, Minimum](), list(range(len(columns)))
    for lift in _LIFTS:
        some, theirs = [columns[at] for at in left], tuple(alphas[at] for at in left)
        heaviest = (1 if each.weights is None else each.weights.max() for each in some)
        lifts = tuple(
            float(lift * alpha / most) for alpha, most in zip(theirs, heaviest, strict=True)
        )
        ended, values = iterate(
            operator.vectors(some, Hinge(theirs, lifts)), partial(_Search, some, theirs)
        )
        minima = map(Minimum, values, ended.points[:, 2].tolist(), ended.residuals.tolist())
        found.update(zip(left, minima, strict=True))
        if not (left := list(compress(left, ended.is_indefinite))):
            break
    return list(found.values())


class GradientSolver(Solver):
    losses = ("squared_hinge",)
    error_per_residual = 0.1

    def state_vectors(self, penalties: int, kept: int) -> int:
        return 7

    def minimise(
        self, operator: Operator, columns: list[Column], penalties: Sequence[float], widest: int
    ) -> Solutions:
        pairs = [(column, alpha) for alpha in penalties for column in columns]
        width, shape = operator.reserve(min(widest, len(pairs)), 1), (len(penalties), len(columns))
        values = np.empty((len(pairs), operator.size))
        intercepts, residuals = np.empty((2, len(pairs)))
        for start in range(0, len(pairs), width):
            block, alphas = zip(*pairs[start : start + width], strict=True)
            for at, solution in enumerate(solve(operator, block, alphas), start):
                values[at], intercepts[at], residuals[at] = solution
        worst = residuals.reshape(shape).max(axis=0) / [column.goal for column in columns]
        return Solutions(values.reshape(*shape, -1), intercepts.reshape(shape), worst, width)
