"""Starting a solve from the solution of a similar one, whose kernel had fewer rows.

Lanczos needs a real residual. For a shift ``s + iτ``, a guess keeps only the earlier imaginary
part ``b``, and takes the real part ``a = -(Kc + s) b / τ``, which cancels the imaginary residual.
"""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from dask_sk.solve.iteration import Column
from dask_sk.solve.lanczos import Solution, solve
from dask_sk.solve.operator import Operator


def seeds(columns: Sequence[Column], solutions: list[Solution], shift: complex) -> list[ndarray]:
    """What `solve_from` needs of a solve on every row: its targets, then its solutions."""
    part = int(bool(shift.imag))
    return [*(each.values for each in columns), *(each.values[part, 0] for each in solutions)]


def solve_from(
    earlier: ndarray, operator: Operator, columns: Sequence[Column], shift: complex
) -> list[Solution]:
    """As `solve`, for columns on every row and one shift, given the `seeds` of the first rows."""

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
