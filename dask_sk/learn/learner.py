"""What a learner says, and the solving that all of them share.

Splits are solved side by side, as columns of the same passes.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.learn.rule import Rule
from dask_sk.solve import lanczos
from dask_sk.solve.lanczos import Solution
from dask_sk.solve.operator import Column, Operator
from dask_sk.splits import Split
from dask_sk.units import Ngrams

# Documents times columns in one block of vectors.
BLOCK_VALUES = 1 << 21

# A corpus's kernel over a range of n, with the weighting that each split learns.
Operators = Callable[[Ngrams, Sequence[Split]], Operator]


class Learner(ABC):
    """It learns from the solutions ``Z = Re[(Kc + shift · I)⁻¹ targets]`` on its training rows."""

    @abstractmethod
    def components(self, classes: int) -> int:
        """The size of a document's projection, and the most targets of a split."""

    @abstractmethod
    def targets(self, split: Split) -> ndarray:
        """The (targets, training documents) right-hand sides, each centred."""

    @abstractmethod
    def shift(self, alpha: float) -> complex: ...

    @abstractmethod
    def rule(
        self, split: Split, targets: ndarray, solved: ndarray, products: ndarray
    ) -> tuple[ndarray, Rule]:
        """From ``Z`` and ``K Z`` on the training rows, each with a column for each target.

        It gives the (targets, components) matrix ``M`` such that a document with the kernel row
        ``k`` projects to ``k Z M``, and the rule that reads that projection.
        """


class Fit(NamedTuple):
    """A learner's answer for one split and one α."""

    ngrams: Ngrams
    alpha: float
    residual: float
    coefficients: ndarray  # U: (documents, components), zero outside training
    projections: ndarray  # K U, for every document
    rule: Rule


def solve_splits(
    learner: Learner,
    operators: Operators,
    ngrams: Ngrams,
    splits: Sequence[Split],
    alphas: Sequence[float],
    tolerance: float = lanczos.TOLERANCE,
) -> Iterator[tuple[int, Fit]]:
    """Each split's number and fit for each α; at one α, in the order of the splits."""
    width = max(BLOCK_VALUES // len(splits[0].labels), 1)
    at_once = max(width // learner.components(splits[0].classes), 1)
    shifts = [learner.shift(alpha) for alpha in alphas]
    for first in range(0, len(splits), at_once):
        batch = splits[first : first + at_once]
        operator, targets = operators(ngrams, batch), [learner.targets(split) for split in batch]
        rows = [np.flatnonzero(split.training) for split in batch]
        columns = [Column(at, rows[at], y) for at, some in enumerate(targets) for y in some]
        problem = (type(learner).__name__, ngrams, min(alphas), tolerance, width)
        solutions = []
        for start in range(0, len(columns), width):
            journal = operator.journal(repr([*problem, start, *(each.digest for each in batch)]))
            block = columns[start : start + width]
            solutions += lanczos.solve(operator, block, shifts, tolerance, journal)
        _warn_unless_converged(solutions, tolerance)
        owners = np.array([column.split for column in columns], int)
        for which, alpha in enumerate(alphas):
            all_solved, all_products = _solved(operator, columns, solutions, which, width)
            for at, split in enumerate(batch):
                chosen = np.flatnonzero(owners == at)
                solved, products = all_solved[:, chosen], all_products[:, chosen]
                known = rows[at]
                mixing, rule = learner.rule(split, targets[at], solved[known], products[known])
                residual = max((solutions[i].residual for i in chosen), default=0.0)
                fit = Fit(ngrams, alpha, residual, solved @ mixing, products @ mixing, rule)
                yield first + at, fit


def _warn_unless_converged(solutions: list[Solution], tolerance: float) -> None:
    worst = max((solution.residual for solution in solutions), default=0.0)
    if not worst <= tolerance:
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(
            f"The solve did not converge: its relative residual is {worst:.1e} after "
            f"{lanczos.MAX_PASSES:,} passes, and the goal is {tolerance:.0e}. Raise alpha.",
            ConvergenceWarning,
            stacklevel=2,
        )


def _solved(
    operator: Operator, columns: list[Column], solutions: list[Solution], which: int, width: int
) -> tuple[ndarray, ndarray]:
    """``Z`` and ``K Z`` at one α, on every row."""
    solved, products = np.zeros((2, operator.size, len(columns)))
    for number, (column, solution) in enumerate(zip(columns, solutions, strict=True)):
        solved[column.rows, number] = solution.values[which]
    owners = np.array([column.split for column in columns])
    for start in range(0, len(columns), width):
        block = slice(start, start + width)
        products[:, block] = operator.product(solved[:, block].copy(), owners[block])
    return solved, products
