"""Which of a model's features matter most: to keep when it is pruned, and to show as phrases."""

from collections.abc import Iterable

import numpy as np
from numpy import ndarray, uint64

from dask_sk.inference import Rule
from dask_sk.learn.weights import Weighed

_CANDIDATES = 400


def importance_of(features: Weighed, components: int) -> ndarray:
    """The root of each one's squared contributions to the training projections."""
    if sparse := features.sparse:
        squares = np.bincount(sparse.owners, sparse.weights.astype(float) ** 2, len(sparse.counts))
    else:
        weights = features.records["values"][:, :components]
        squares = np.einsum("ij,ij->i", weights, weights, dtype=np.float64)
    return np.sqrt(squares * features.records["total"]).astype(np.float32)


def strongest(features: Weighed, importance: ndarray, rule: Rule) -> ndarray:
    """Each class's strongest features, as rows of a class, a strength's bits and a key."""
    count = min(_CANDIDATES * max(len(rule.offsets), 2), len(importance))
    if not count:
        return np.empty((0, 3), uint64)
    best = features.take(np.argpartition(importance, -count)[-count:])
    classes, pulls = _strongest_pulls(best, rule)
    strengths = pulls * np.sqrt(best.records["total"])
    columns = [classes, strengths.view(uint64), best.records["key"]]
    return np.column_stack([column.astype(uint64) for column in columns])[strengths > 0]


def _strongest_pulls(features: Weighed, rule: Rule) -> tuple[ndarray, ndarray]:
    """The class towards which each feature pulls most, and by how much."""
    if not (sparse := features.sparse):
        pulls = rule.pulls(features.records["values"][:, : rule.components].astype(float))
        return pulls.argmax(axis=1), pulls.max(axis=1)
    owners, size = sparse.owners, len(features.records)
    classes, pulls = np.zeros(size, int), np.zeros(size, np.float32)
    np.maximum.at(pulls, owners, sparse.weights)
    is_best = sparse.weights == pulls[owners]
    classes[owners[is_best]] = sparse.components[is_best]
    return classes, pulls.astype(float)


def pruning_threshold(importances: Iterable[ndarray], keep: int) -> tuple[float, int]:
    """The ``keep``-th largest importance, and how many that equal it may stay."""
    best = np.empty(0, np.float32)
    for importance in importances:
        best = np.concatenate([best, importance])
        if len(best) > keep:
            best = np.partition(best, -keep)[-keep:]
    least = float(best.min(initial=np.inf))
    return least, int(np.count_nonzero(best == least))
