"""Ridge regression and the SVM, each of which learns one score for each class, label or target."""

import numpy as np
from numpy import ndarray

from dask_sk.inference import LabelRule, NumberRule, Rule
from dask_sk.learn.learner import Found, Learner
from dask_sk.learn.sparse import MANY_CLASSES
from dask_sk.learn.splits import Split

# Documents times components, in one part of a sparse fit.
_PART_VALUES = 1 << 25


def _components(split: Split) -> int:
    """How many scores a split needs. Two classes share one."""
    return 1 if split.classes == 2 and split.task != "multilabel" else split.classes


def _goals(split: Split, span: slice = slice(None)) -> ndarray:
    """What each score should be for each training document: the target, or else 1 or -1."""
    if split.task == "regress":
        return split.known[None]
    classes = np.arange(split.classes)[-_components(split) :][span]
    has = split.known == classes[:, None] if split.task == "classify" else split.known.T[span]
    return np.where(has, 1.0, -1.0)


def _unit(split: Split) -> float:
    """What targets are measured in, so that a model's 32-bit weights can hold any."""
    spread = float(np.ptp(split.known)) if split.task == "regress" else 0.0
    return 2.0 ** round(np.log2(spread)) if spread and not 1e-9 < spread < 1e9 else 1.0


def _rule(split: Split, intercepts: ndarray, span: slice = slice(None)) -> Rule:
    if split.task == "regress":
        known = split.known
        is_whole = (known == known.round()).all() and np.abs(known).max() < 2**53
        grades = np.array([known.min(), known.max()]) if is_whole else None
        return NumberRule(np.array([[_unit(split)]]), intercepts, grades=grades)
    if split.task == "multilabel":
        return LabelRule(None, intercepts)
    if split.classes > 2:
        return Rule(None, np.where(split.sizes[span], intercepts, -np.inf))
    prototypes = np.array([[-0.5], [0.5]])
    return Rule(prototypes, np.where(split.sizes, prototypes @ intercepts, -np.inf))


class Ridge(Learner):
    """Least squares with the penalty ``α ‖w‖²``, as scikit-learn's Ridge and RidgeClassifier."""

    tasks = ("classify", "multilabel", "regress")

    def components(self, split: Split) -> int:
        return _components(split)

    def targets(self, split: Split) -> ndarray:
        # From the first document's, so that a constant target leaves no rounding error to solve.
        goals = ((goals := _goals(split)) - goals[:, :1]) / _unit(split)
        return goals - np.average(goals, 1, split.known_weights, keepdims=True)

    def rule(self, split: Split, solved: Found, name: str) -> tuple[None, Rule]:
        errors = _goals(split) - solved.products.T * _unit(split)
        return None, _rule(split, np.average(errors, 1, split.known_weights))


class SVM(Learner):
    """The squared hinge, one class against the rest: scikit-learn's LinearSVC at ``C = 1 / 2α``."""

    tasks = ("classify", "multilabel")
    loss = "squared_hinge"

    def __init__(self, span: slice = slice(None)) -> None:
        self._span = span  # of the components

    def is_sparse(self, split: Split) -> bool:
        return split.classes > MANY_CLASSES

    def parts(self, split: Split) -> list["SVM"]:
        width = max(_PART_VALUES // len(split.labels) // MANY_CLASSES, 1) * MANY_CLASSES
        return [SVM(slice(first, first + width)) for first in range(0, split.classes, width)]

    def components(self, split: Split) -> int:
        return _components(split)

    def targets(self, split: Split) -> ndarray:
        return _goals(split, self._span)

    def rule(self, split: Split, solved: Found, name: str) -> tuple[None, Rule]:
        return None, _rule(split, solved.intercepts, self._span)
