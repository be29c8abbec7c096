"""What is to be learnt, and from which documents of a corpus."""

import hashlib
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dask_sk.errors import InputError

MAX_CLASSES = 5000
MAX_WEIGHT = 1e9
# A regression's phrases and `nb` weights are of the documents below and above the mean.
SIDES = ("low", "high")
_STRATA, _LEAST_COUNT = 10, 0.1
_NUMBER = re.compile(r"[+-]?[0-9]*\.?[0-9]+")


class Split(NamedTuple):
    labels: np.ndarray  # each document's class number; with ``values``, a stratum for folds
    training: np.ndarray  # the mask of those to learn from
    classes: int
    values: np.ndarray | None = None  # numbers, or a (documents, classes) mask of several labels
    weights: np.ndarray | None = None

    @classmethod
    def whole(cls, labels: np.ndarray) -> "Split":
        return cls(labels, np.ones(len(labels), bool), int(labels.max()) + 1)

    @classmethod
    def of_numbers(cls, values: np.ndarray) -> "Split":
        if np.abs(values).max() > 1e100:
            raise InputError("A target is larger than 1e100. Scale the targets down.")
        return cls(np.empty(0), np.ones(len(values), bool), len(SIDES), values)._stratified()

    @classmethod
    def of_indicators(cls, has: np.ndarray) -> "Split":
        check_class_count(has.shape[1])
        return cls(np.empty(0), np.ones(len(has), bool), has.shape[1], has)._stratified()

    def _stratified(self) -> "Split":
        """The split with strata for folds: by a number's rank, or a document's rarest label."""
        if self.values is None:
            return self
        if self.values.ndim == 1:
            distinct = np.unique(self.known)
            strata = np.searchsorted(distinct, self.values) * _STRATA // len(distinct)
        else:
            rarest = self.values[:, self.sizes.argsort(kind="stable")].argmax(axis=1)
            strata = np.where(self.values.any(axis=1), rarest + 1, 0)
        return self._replace(labels=strata.astype(np.int16))

    def weighted(self, weights: np.ndarray | None) -> "Split":
        """The split with sample weights. A weight is a count, so 0 leaves a document out."""
        if weights is None or (weights == 1).all():
            return self
        if not weights.any():
            raise InputError("Every sample weight is zero. Give some documents a weight above 0.")
        if are_shares(weights):
            weights = weights / weights[weights > 0].mean()
        split = self._replace(weights=weights).without(weights == 0)
        if self.task == "classify" and np.count_nonzero(split.sizes) < 2:
            raise InputError("Only one class has a weight above 0, and training needs two.")
        return split._stratified()

    def without(self, held_out: np.ndarray) -> "Split":
        """The split with the documents in the mask ``held_out`` left out of training."""
        return self._replace(training=self.training & ~held_out)

    @property
    def task(self) -> str:
        if self.values is None:
            return "classify"
        return "regress" if self.values.ndim == 1 else "multilabel"

    @property
    def truth(self) -> np.ndarray:
        """What a rule should decide for each document."""
        return self.labels if self.values is None else self.values

    @property
    def known(self) -> np.ndarray:
        """The training documents' `truth`."""
        return self.truth[self.training]

    @property
    def known_weights(self) -> np.ndarray | None:
        return None if self.weights is None else self.weights[self.training]

    @property
    def shares(self) -> np.ndarray:
        """What each document counts for in training."""
        return self.training if self.weights is None else self.training * self.weights

    def members(self) -> Iterator[np.ndarray]:
        """For each class, the mask of its documents."""
        if self.values is None:
            return (self.labels == k for k in range(self.classes))
        if self.values.ndim > 1:
            return iter(self.values.T)
        is_high = self.values > np.average(self.known, weights=self.known_weights)
        return iter([~is_high, is_high])

    def training_rows(self) -> list[np.ndarray]:
        """For each class, the places of its training documents."""
        if self.values is not None:
            return [np.flatnonzero(each & self.training) for each in self.members()]
        rows = np.flatnonzero(self.training)[self.known.argsort(kind="stable")]
        return np.split(rows, np.bincount(self.known, minlength=self.classes).cumsum()[:-1])

    @property
    def sizes(self) -> np.ndarray:
        """The training documents in each class, by weight."""
        if self.values is None:
            return np.bincount(self.known, self.known_weights, self.classes)
        shares = self.shares
        return np.array([shares[each].sum() for each in self.members()])

    @property
    def digest(self) -> str:
        digest = hashlib.sha256(self.training.tobytes() + self.known.tobytes())
        digest.update(b"" if self.weights is None else self.weights.tobytes())
        return digest.hexdigest()


def are_shares(weights: np.ndarray) -> bool:
    """Whether weights are too small to be counts, so that only their ratios are meant."""
    return bool(weights.sum() < 1.01 or weights.max() < _LEAST_COUNT)


def class_order(label: str) -> tuple[float, str]:
    """A key that puts labels that are numbers in their order, before any others."""
    return float(label) if _NUMBER.fullmatch(label) else math.inf, label


def check_class_count(count: int) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"There are {count:,} classes, and the limit is {MAX_CLASSES:,}. Check that the "
            "labels are not ids or texts. For numbers, give --task regress, and for lists of "
            "labels, --task multilabel."
        )


def number_classes(labels: Any, remedy: str = "") -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes and each document's class number; ``remedy`` is for a single class."""
    try:
        classes, numbers = np.unique(labels, return_inverse=True)
    except TypeError:
        raise InputError("y has missing labels, or labels of several types.") from None
    if len(classes) < 2:
        raise InputError(
            f"There is only one class, {classes.tolist()[0]!r}, and training needs at least two. "
            f"{remedy}".strip()
        )
    check_class_count(len(classes))
    return classes, numbers.astype(np.int16)
