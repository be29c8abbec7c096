"""What a learner says, and the solving that all of them share.

Splits are solved side by side, as columns of the same passes.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.compute.lanes import LANES
from dask_sk.learn.rule import Rule
from dask_sk.solve import guessing, lanczos
from dask_sk.solve.lanczos import Solution
from dask_sk.solve.operator import Operator
from dask_sk.solve.rows import Column
from dask_sk.splits import Split
from dask_sk.units import Ngrams

# Documents times columns in one block of vectors, unless that would leave lanes empty.
BLOCK_VALUES = 1 << 21
TOLERANCE = 1e-4
# By default, so few documents are solved further, which costs next to nothing.
_FEW_DOCUMENTS, _FEW_TOLERANCE = 2000, 4e-7
# The largest error in a score, as a share of their range, stays below this many relative residuals.
_ERROR_PER_RESIDUAL = 4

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
    tolerance: float | None = None,
) -> Iterator[tuple[int, Fit]]:
    """Each split's number and fit for each α; at one α, in the order of the splits.

    Scores are right to ``tolerance`` times their range.
    """
    size, shifts = len(splits[0].labels), [learner.shift(alpha) for alpha in alphas]
    tolerance = tolerance or (_FEW_TOLERANCE if size <= _FEW_DOCUMENTS else TOLERANCE)
    goal, widest = tolerance / _ERROR_PER_RESIDUAL, max(BLOCK_VALUES // size // LANES, 1) * LANES
    at_once = max(widest // learner.components(splits[0].classes), 1)
    for first in range(0, len(splits), at_once):
        batch = splits[first : first + at_once]
        operator, targets = operators(ngrams, batch), [learner.targets(split) for split in batch]
        columns = [
            Column(at, batch[at].training, y, goal * float(np.linalg.norm(y)))
            for at, some in enumerate(targets)
            for y in some
        ]
        width = operator.reserve(max(min(widest, len(columns)), 1), len(shifts))
        solutions = _solve(operator, columns, shifts, width, repr((type(learner).__name__, alphas)))
        owners = np.array([column.split for column in columns], int)
        norms = np.array([column.goal / goal or 1 for column in columns])
        residuals = np.array([each.residual for each in solutions]) / norms
        _warn_unless_converged(residuals.max(initial=0), goal)
        values = np.empty((len(shifts), len(columns), size))
        for number in reversed(range(len(columns))):
            values[:, number] = solutions.pop().values[0]
        for alpha, both in zip(
            alphas, _with_products(operator, values, owners, width), strict=True
        ):
            for at, split in enumerate(batch):
                ours = slice(*np.searchsorted(owners, [at, at + 1]))
                solved, products = (each[ours].T for each in both)
                known = slice(None) if split.training.all() else split.training
                mixing, rule = learner.rule(split, targets[at], solved[known], products[known])
                residual = float(residuals[ours].max(initial=0))
                fit = Fit(ngrams, alpha, residual, solved @ mixing, products @ mixing, rule)
                yield first + at, fit


def _solve(
    operator: Operator, columns: list[Column], shifts: list[complex], width: int, name: str
) -> list[Solution]:
    """In blocks of ``width``. A lone model of a whole corpus starts from that of its first part."""
    is_lone = len(shifts) == 1 and bool(columns) and all(each.rows.all() for each in columns)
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


def _warn_unless_converged(worst: float, goal: float) -> None:
    if not worst <= goal * (1 + 1e-9):
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(
            f"The solve did not converge: its relative residual is {worst:.1e} after "
            f"{lanczos.MAX_PASSES:,} passes, and the goal is {goal:.1e}. Raise alpha or tolerance.",
            ConvergenceWarning,
            stacklevel=2,
        )


def _with_products(
    operator: Operator, values: ndarray, owners: ndarray, width: int
) -> Iterator[tuple[ndarray, ndarray]]:
    """For each α, the (columns, documents) ``Z`` and ``K Z``. Few columns share passes among α."""
    together = max(LANES // max(len(owners), 1), 1)
    for first in range(0, len(values), together):
        solved = values[first : first + together]
        flat, splits = solved.reshape(-1, operator.size), np.tile(owners, len(solved))
        blocks = (slice(at, at + width * together) for at in range(0, len(flat), width * together))
        parts = [operator.product(flat[block], splits[block]) for block in blocks]
        products = parts[0] if len(parts) == 1 else np.vstack([flat[:0], *parts])
        yield from zip(solved, products.reshape(solved.shape), strict=True)
