"""What a learner says, and the solving that all of them share.

Splits are solved side by side, as columns of the same passes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.compute.lanes import LANES
from dask_sk.inference import FeatureMap, Ngrams, Rule
from dask_sk.learn.splits import Split
from dask_sk.options.groups import DEFAULT_ALPHA, DEFAULT_NGRAMS
from dask_sk.options.registry import LEARNERS
from dask_sk.solvers.contract import Solutions, Solver
from dask_sk.solvers.iteration import Column
from dask_sk.solvers.operator import Operator

# Documents times columns in one block of vectors, unless that would leave lanes empty.
BLOCK_VALUES = 1 << 21
TOLERANCE, ROUGH_TOLERANCE = 1e-4, 1e-2
# By default, so few documents are solved further, which costs next to nothing.
_FEW_DOCUMENTS, _FEW_TOLERANCE = 2000, 4e-7


class Setting(NamedTuple):
    """Everything that tuning may choose."""

    ngrams: Ngrams = DEFAULT_NGRAMS
    weighting: str = "none"
    share: float = 0.0  # of the embedding, in the kernel
    learner: str = "kda"
    rule: str = "nearest"
    alpha: float = DEFAULT_ALPHA

    def applied_to(self, features: FeatureMap) -> FeatureMap:
        return replace(features, ngrams=self.ngrams, weighting=self.weighting)


# A corpus's kernel under a setting, with the weighting that each split learns.
Operators = Callable[[Setting, Sequence[Split]], Operator]
# One for all splits, or one for each, or else the default.
Tolerance = float | Sequence[float] | None


class Found(NamedTuple):
    """One split's solutions at one α, on its training rows."""

    targets: ndarray  # (targets, documents)
    values: ndarray  # Z: (documents, targets)
    products: ndarray  # K Z, likewise
    intercepts: ndarray


class Learner(ABC):
    """A learner turns a split into targets, and a solver's coefficients into a rule."""

    tasks: ClassVar[tuple[str, ...]] = ("classify",)
    rules: ClassVar[tuple[str, ...]] = ("nearest",)
    loss: ClassVar[str] = "squared"  # as `Solver` defines them
    work: ClassVar[float] = 1.0  # of a solve, against the SVM's, as `--auto` counts it

    def penalty(self, alpha: float) -> complex:
        return alpha

    @abstractmethod
    def components(self, split: Split) -> int:
        """The size of a document's projection, and the most targets of a split."""

    @abstractmethod
    def targets(self, split: Split) -> ndarray:
        """The (targets, training documents) right-hand sides."""

    @abstractmethod
    def rule(self, split: Split, solved: Found, name: str) -> tuple[ndarray | None, Rule]:
        """The (targets, components) matrix ``M`` such that a document with the kernel row ``k``
        projects to ``k Z M``, or None for ``k Z``; and the rule that reads that projection.
        ``name`` is in `rules`."""


class Rehearsal(NamedTuple):
    """Training documents, as answered by models that were trained without them."""

    truth: ndarray
    answers: ndarray


class Fit(NamedTuple):
    """A learner's answer for one split and one setting."""

    setting: Setting
    residual: float
    coefficients: ndarray  # U: (documents, components), zero outside training
    projections: ndarray  # K U, for every document
    rule: Rule
    unpruned_rule: Rule | None = None  # `rule` may be adjusted to the model as it will be pruned
    rehearsal: Rehearsal | None = None


def default_tolerance(documents: int) -> float:
    return _FEW_TOLERANCE if documents <= _FEW_DOCUMENTS else TOLERANCE


def held_out_tolerance(documents: int, tolerance: float | None) -> float:
    """The tolerance of a model that only scores held-out documents, given that of the real one."""
    tolerance = tolerance or default_tolerance(documents)
    return tolerance if documents <= _FEW_DOCUMENTS else max(tolerance, ROUGH_TOLERANCE)


def widest_block(documents: int) -> int:
    return max(BLOCK_VALUES // documents // LANES, 1) * LANES


def solve_splits(
    operators: Operators,
    solvers: Mapping[str, Solver],
    setting: Setting,
    splits: Sequence[Split],
    alphas: Sequence[float],
    tolerance: Tolerance = None,
) -> Iterator[tuple[int, Fit]]:
    """Each split's number and fit for each α; at one α, in the order of the splits.

    ``solvers`` has the one for each loss. Scores are right to ``tolerance`` times their range.
    """
    learner, size = LEARNERS[setting.learner](), len(splits[0].labels)
    solver, penalties = solvers[learner.loss], list(map(learner.penalty, alphas))
    tolerances = np.broadcast_to(tolerance or default_tolerance(size), len(splits))
    goals = (tolerances / solver.error_per_residual).tolist()
    widest = widest_block(size)
    at_once = max(widest // learner.components(splits[0]), 1)
    for first in range(0, len(splits), at_once):
        batch = splits[first : first + at_once]
        operator, targets = operators(setting, batch), [learner.targets(split) for split in batch]
        columns, operator.depth = [], -float(np.log(tolerances[first : first + at_once]).mean())
        for at, (split, some) in enumerate(zip(batch, targets, strict=True)):
            goal, weights = goals[first + at], split.known_weights
            columns += [Column(at, split.training, y, goal, weights) for y in some]
        solutions = solver.solve(operator, columns, penalties, widest)
        intercepts, residuals = solutions.intercepts, solutions.residuals
        owners = np.array([column.split for column in columns], int)
        for number, both in enumerate(_with_products(operator, solutions, owners)):
            for at, split in enumerate(batch):
                ours = slice(*np.searchsorted(owners, [at, at + 1]))
                solved, products = (each[ours].T for each in both)
                known = slice(None) if split.training.all() else split.training
                found = Found(targets[at], solved[known], products[known], intercepts[number, ours])
                mixing, rule = learner.rule(split, found, setting.rule)
                residual = float(residuals[ours].max(initial=0)) * goals[first + at]
                used = setting._replace(alpha=alphas[number])
                if mixing is not None:
                    solved, products = solved @ mixing, products @ mixing
                yield first + at, Fit(used, residual, solved, products, rule)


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
