"""How much an error in each class counts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dask_sk.errors import InputError
from dask_sk.learn.splits import Split
from dask_sk.options.groups import ClassWeight

_LABELS_SHOWN = 10


def class_weights(asked: ClassWeight | None, split: Split, classes: Sequence[Any]) -> np.ndarray:
    """What each class's odds are multiplied by. Each of several labels is against its absence."""
    if isinstance(asked, Mapping):
        return _by_label(asked, classes)
    if not asked:
        return np.ones(split.classes)
    sizes, total = split.sizes, split.shares.sum()
    even = total - sizes if split.task == "multilabel" else total / np.count_nonzero(sizes)
    return np.divide(even, sizes, out=np.ones(split.classes), where=even * sizes > 0)


def _by_label(weights: Mapping[Any, float], classes: Sequence[Any]) -> np.ndarray:
    # A label that is typed, or read from a file, is a string.
    places = {name: at for at, each in enumerate(classes) for name in (str(each), each)}
    found = np.ones(len(classes))
    for label, weight in weights.items():
        if (at := places.get(label, places.get(str(label)))) is None:
            names = ", ".join(map(repr, classes[:_LABELS_SHOWN]))
            more = len(classes) - _LABELS_SHOWN
            raise InputError(
                f"--class-weight names {label!r}, which no training document has. The labels are "
                f"{names}{f' and {more:,} more' if more > 0 else ''}."
            )
        found[at] = weight
    return found
