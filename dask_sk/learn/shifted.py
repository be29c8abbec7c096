"""The learners that solve a linear system, with a shift on the centred kernel's diagonal."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from dask_sk.learn.learner import Learner, Solutions
from dask_sk.solve import guessing, lanczos
from dask_sk.solve.iteration import Column
from dask_sk.solve.operator import Operator


class ShiftedLearner(Learner):
    """It learns from ``Z = Re[(Kc + shift · I)⁻¹ targets]``, where each target is centred."""

    error_per_residual = 2

    @abstractmethod
    def shift(self, alpha: float) -> complex: ...

    def solve(
        self, operator: Operator, columns: list[Column], alphas: Sequence[float], widest: int
    ) -> Solutions:
        columns = [each._replace(goal=each.goal * _norm(each)) for each in columns]
        shifts = [self.shift(alpha) for alpha in alphas]
        width = operator.reserve(max(min(widest, len(columns)), 1), len(shifts))
        solutions = _solve(operator, columns, shifts, width, repr((type(self).__name__, alphas)))
        pairs = zip(solutions, columns, strict=True)
        residuals = np.array([each.residual / (column.goal or 1) for each, column in pairs])
        values = np.empty((len(shifts), len(columns), operator.size))
        for number in reversed(range(len(columns))):
            values[:, number] = solutions.pop().values[0]
        return Solutions(values, np.zeros(values.shape[:2]), residuals, width)


def _norm(column: Column) -> float:
    scales = 1 if column.weights is None else np.sqrt(column.weights)
    return float(np.linalg.norm(column.values * scales))


def _solve(
    operator: Operator, columns: list[Column], shifts: list[complex], width: int, name: str
) -> list[lanczos.Solution]:
    """In blocks of ``width``. A lone model of a whole corpus starts from that of its first part."""
    is_whole = all(each.rows.all() and each.weights is None for each in columns)
    is_lone = len(shifts) == 1 and bool(columns) and is_whole
    earlier, solutions = operator.recall(name) if is_lone else None, []
    for start in range(0, len(columns), width):
        block = columns[start : start + width]
        if earlier is None:
            solutions += lanczos.solve(operator, block, shifts)
        else:
            solutions += guessing.solve_from(earlier, operator, block, shifts[0])
    if is_lone:
        operator.remember(name, guessing.seeds(columns, solutions, shifts[0]))
    return solutions
