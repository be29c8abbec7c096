"""The solving that all learners share. Splits go side by side, as columns of the same passes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.compute.lanes import LANES
from dask_sk.learn.learner import Fit, Found, Learner, Setting
from dask_sk.learn.splits import Split
from dask_sk.options.registry import LEARNERS
from dask_sk.solvers.contract import Solutions, Solver
from dask_sk.solvers.iteration import Column
from dask_sk.solvers.operator import Operator

# Documents times columns in one block of vectors, unless that would leave lanes empty.
BLOCK_VALUES = 1 << 21
TOLERANCE, ROUGH_TOLERANCE = 1e-4, 1e-2
# By default, so few documents are solved further, which costs next to nothing.
_FEW_DOCUMENTS, _FEW_TOLERANCE = 2000, 4e-7
# Past this, the last digits of the scores would take most of a model's weights.
_VERY_MANY_CLASSES = 1000

# A corpus's kernel under a setting, with the weighting that each split learns.
Operators = Callable[[Setting, Sequence[Split]], Operator]
# One for all splits, or one for each, or else the default.
Tolerance = float | Sequence[float] | None
Fits = Iterator[tuple[int, Fit]]


def default_tolerance(split: Split) -> float:
    if len(split.labels) <= _FEW_DOCUMENTS:
        return _FEW_TOLERANCE
    return ROUGH_TOLERANCE if split.classes > _VERY_MANY_CLASSES else TOLERANCE


def held_out_tolerance(split: Split, tolerance: float) -> float:
    """The tolerance of a model that only scores held-out documents, given that of the real one."""
    return tolerance if len(split.labels) <= _FEW_DOCUMENTS else max(tolerance, ROUGH_TOLERANCE)


def widest_block(documents: int) -> int:
    return max(BLOCK_VALUES // documents // LANES, 1) * LANES


def solve_splits(
    operators: Operators,
    solvers: Mapping[str, Solver],
    setting: Setting,
    splits: Sequence[Split],
    alphas: Sequence[float],
    tolerance: Tolerance = None,
) -> Fits:
    """Each split's number and fit for each α; at one α, in the order of the splits.

    ``solvers`` has the one for each loss. Scores are right to ``tolerance`` times their range.
    """
    learner, size = LEARNERS[setting.learner](), len(splits[0].labels)
    solver, settings = solvers[learner.loss], [setting._replace(alpha=each) for each in alphas]
    tolerances = np.broadcast_to(tolerance or default_tolerance(splits[0]), len(splits))
    at_once = max(widest_block(size) // learner.components(splits[0]), 1)
    for first in range(0, len(splits), at_once):
        ours = slice(first, first + at_once)
        operator = operators(setting, splits[ours])
        operator.depth = -float(np.log(tolerances[ours]).mean())
        goals = (tolerances[ours] / solver.error_per_residual).tolist()
        batch = _Batch(operator, solver, splits[ours], goals, settings)
        fits = batch.sparse_fits(learner) if learner.is_sparse(splits[0]) else batch.fits(learner)
        yield from ((first + at, fit) for at, fit in fits)


class _Batch(NamedTuple):
    """Splits that share an operator, and settings that differ only in α."""

    operator: Operator
    solver: Solver
    splits: Sequence[Split]
    goals: list[float]
    settings: list[Setting]

    def sparse_fits(self, learner: Learner) -> Fits:
        """Solve a part at a time, so that no array has every document's every component."""
        by_part = [
            [(at, fit.thinned(self.splits[at])) for at, fit in self.fits(part)]
            for part in learner.parts(self.splits[0])
        ]
        for parts in zip(*by_part, strict=True):
            yield parts[0][0], Fit.joined([fit for _, fit in parts])

    def fits(self, learner: Learner) -> Fits:
        operator, solver, splits, goals, settings = self
        targets, columns = list(map(learner.targets, splits)), []
        for at, split in enumerate(splits):
            weights = split.known_weights
            columns += [Column(at, split.training, y, goals[at], weights) for y in targets[at]]
        penalties = [learner.penalty(each.alpha) for each in settings]
        solutions = solver.solve(operator, columns, penalties, widest_block(operator.size))
        owners = np.array([column.split for column in columns], int)
        by_alpha = _with_products(operator, solutions, owners)
        for setting, intercepts, both in zip(settings, solutions.intercepts, by_alpha, strict=True):
            for at, split in enumerate(splits):
                ours = slice(*np.searchsorted(owners, [at, at + 1]))
                solved, products = (each[ours].T for each in both)
                known = slice(None) if split.training.all() else split.training
                found = Found(targets[at], solved[known], products[known], intercepts[ours])
                mixing, rule = learner.rule(split, found, setting.rule)
                if mixing is not None:
                    solved, products = solved @ mixing, products @ mixing
                residual = float(solutions.residuals[ours].max(initial=0)) * goals[at]
                yield at, Fit(setting, residual, solved.T, products, rule)


def _with_products(
    operator: Operator, solutions: Solutions, owners: ndarray
) -> Iterator[tuple[ndarray, ndarray]]:
    """For each α, the (columns, documents) ``Z`` and ``K Z``. Few columns share passes among α."""
    values, width = solutions.values, solutions.width
    if solutions.products is not None:
        yield from zip(values, solutions.products, strict=True)
        return
    together = max(LANES // max(len(owners), 1), 1)
    for first in range(0, len(values), together):
        solved = values[first : first + together]
        flat, splits = solved.reshape(-1, operator.size), np.tile(owners, len(solved))
        blocks = (slice(at, at + width * together) for at in range(0, len(flat), width * together))
        parts = [operator.product(flat[block], splits[block]) for block in blocks]
        products = parts[0] if len(parts) == 1 else np.vstack([flat[:0], *parts])
        yield from zip(solved, products.reshape(solved.shape), strict=True)
