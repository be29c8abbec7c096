"""Dual coordinate descent, for the SVM and for ridge. It needs the documents' rows.

Its epochs hardly grow with the corpus. Each split, α and group of eight targets is a problem of its
own, and problems run side by side.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product

import numpy as np

from dask_sk.index.sweeps import from_lanes, in_lanes, lane_groups
from dask_sk.solvers.contract import Solutions, Solver
from dask_sk.solvers.descent_state import Problem, State
from dask_sk.solvers.iteration import Column
from dask_sk.solvers.operator import Operator

# From this goal up, a table of 32-bit numbers is exact enough, and quicker.
_SINGLE_PRECISION = 2e-4
# Below it, exactness is what is wanted, and so much more of it takes only a few epochs.
_STRICTER = 0.02
_FEW = 0.03  # as a share of the documents


class RowOperator(Operator):
    """A kernel whose documents' features can be visited one at a time."""

    @abstractmethod
    def descend(self, problems: Iterable[Problem]) -> Iterator[State]:
        """Each problem's last state."""


class RidgeDescent(Solver):
    losses = ("squared",)
    error_per_residual = 0.2
    needs_rows = True

    def state_vectors(self, penalties: int, kept: int) -> int:
        return 3

    def minimise(
        self, operator: Operator, columns: list[Column], penalties: Sequence[float], widest: int
    ) -> Solutions:
        assert isinstance(operator, RowOperator)
        wanted = list(product(range(len(penalties)), _groups(columns)))
        problems = (self._problem(columns[group], penalties[at]) for at, group in wanted)
        values, products = np.empty((2, len(penalties), len(columns), operator.size))
        intercepts, excess = np.empty((2, *values.shape[:2]))
        for (at, group), state in zip(wanted, operator.descend(problems), strict=True):
            values[at, group] = from_lanes(state.coefficients, group)
            products[at, group] = from_lanes(state.scores, group)
            intercepts[at, group] = from_lanes(state.intercepts, group)[:, 0]
            excess[at, group] = state.excess[-1]
        return Solutions(values, intercepts, excess.max(axis=0), widest, products)

    def _problem(self, columns: list[Column], alpha: float) -> Problem:
        first, targets = columns[0], np.array([each.padded(each.values) for each in columns])
        penalties = np.full(len(first.rows), np.inf)
        penalties[first.rows] = alpha / (1 if first.weights is None else first.weights)
        is_hinge, is_double = "squared_hinge" in self.losses, first.goal < _SINGLE_PRECISION
        goal = first.goal * (_STRICTER if is_double else 1) * (2 * np.abs(targets).max() or 1.0)
        is_lopsided = (
            is_hinge and len(columns) > 1 and bool((targets > 0).any(axis=0).mean() < _FEW)
        )
        kind = is_hinge, is_double, is_lopsided
        return Problem(first.split, in_lanes(targets), penalties, goal, *kind)


class HingeDescent(RidgeDescent):
    losses = ("squared_hinge",)


def _groups(columns: list[Column]) -> Iterator[slice]:
    """The columns that share each visit, which are of one split."""
    first = 0
    for _, some in groupby(columns, lambda column: column.split):
        count = len(list(some))
        yield from (slice(first + each.start, first + each.stop) for each in lane_groups(count))
        first += count
