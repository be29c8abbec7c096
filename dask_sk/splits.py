"""Classes, and which documents of a corpus a classifier learns from."""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from dask_sk.errors import InputError

MAX_CLASSES = 1000


class Split(NamedTuple):
    labels: np.ndarray  # each document's class number
    training: np.ndarray  # the mask of those to learn from
    classes: int

    @classmethod
    def whole(cls, labels: np.ndarray) -> "Split":
        return cls(labels, np.ones(len(labels), bool), int(labels.max()) + 1)

    def without(self, held_out: np.ndarray) -> "Split":
        """Without the documents in the mask ``held_out``."""
        return self._replace(training=self.training & ~held_out)

    @property
    def known(self) -> np.ndarray:
        """The training documents' labels."""
        return self.labels[self.training]

    @property
    def sizes(self) -> np.ndarray:
        """The training documents in each class."""
        return np.bincount(self.known, minlength=self.classes)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.training.tobytes() + self.known.tobytes()).hexdigest()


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
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"There are {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check that the labels are not ids or texts."
        )
    return classes, numbers.astype(np.int16)
