"""Which of a model's features matter most: to keep when it is pruned, and to show as phrases."""

from collections.abc import Iterable

import numpy as np
from numpy import ndarray, uint64

from dask_sk.inference import Rule
from dask_sk.inference.weights import SparseRows
from dask_sk.learn.weights import Weighed

_CANDIDATES, _PIECE_WEIGHTS = 400, 1 << 18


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
    weights = best.records["values"][:, : rule.components]
    classes, pulls = _sparse_pulls(best.sparse) if best.sparse else _dense_pulls(weights, rule)
    strengths = pulls * np.sqrt(best.records["total"], dtype=float)
    columns = [classes, strengths.view(uint64), best.records["key"]]
    return np.column_stack([column.astype(uint64) for column in columns])[strengths > 0]


def _dense_pulls(weights: ndarray, rule: Rule) -> tuple[ndarray, ndarray]:
    """The class towards which each row of weights pulls most, and by how much."""
    pieces = map(rule.pulls, np.array_split(weights, 1 + weights.size // _PIECE_WEIGHTS))
    found = [(each.argmax(axis=1), each.max(axis=1)) for each in pieces]
    return np.hstack([classes for classes, _ in found]), np.hstack([pulls for _, pulls in found])


def _sparse_pulls(rows: SparseRows) -> tuple[ndarray, ndarray]:
    """Likewise, where each class is a component."""
    owners, classes = rows.owners, np.zeros(len(rows.counts), int)
    np.maximum.at(pulls := np.zeros(len(classes), np.float32), owners, rows.weights)
    is_best = rows.weights == pulls[owners]
    classes[owners[is_best]] = rows.components[is_best]
    return classes, pulls


def pruning_threshold(importances: Iterable[ndarray], keep: int) -> tuple[float, int]:
    """The ``keep``-th largest importance, and how many that equal it may stay."""
    best = np.empty(0, np.float32)
    for importance in importances:
        best = np.concatenate([best, importance])
        if len(best) > keep:
            best = np.partition(best, -keep)[-keep:]
    least = float(best.min(initial=np.inf))
    return least, int(np.count_nonzero(best == least))
