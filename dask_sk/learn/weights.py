"""A fit as one weight per feature: ``w = Φᵀ U``."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled
from dask_sk.compute.postings import Index
from dask_sk.ngrams.weighting import Weighting, scales_of

_CANDIDATES = 400


class Weights(NamedTuple):
    """Features in the order of their keys."""

    keys: ndarray
    values: ndarray  # float32 (features, components); a weighted model adds the scale, last
    importance: ndarray  # what pruning ranks by


def feature_weights(index: Index, coefficients: ndarray, weighting: Weighting | None) -> Weights:
    """The weights of a shard, for ``coefficients`` already divided by the documents' norms."""
    lengths = np.diff(index.starts)
    scales = scales_of(weighting, lengths, index.postings)
    values = np.empty((len(lengths), coefficients.shape[1] + (weighting is not None)), np.float32)
    weights = Weights(index.keys, values, np.empty(len(lengths), np.float32))
    _sum_lists(index, coefficients, scales, weights)
    return weights


@compiled
def _sum_lists(index: Index, coefficients: ndarray, scales: ndarray, weights: Weights) -> None:
    (_, starts, postings, _), (_, values, importance) = index, weights
    for feature in range(len(values)):
        first, stop = uint64(starts[feature]), uint64(starts[feature + 1])
        # One factor of the scale belongs to the training documents, and one to the new one.
        factor, squares = np.float64(scales[feature]) ** 2 if len(scales) else 1.0, 0.0
        for component in range(coefficients.shape[1]):
            total = 0.0
            for at in range(first, stop):
                total += coefficients[postings[at], component]
            values[feature, component] = factor * total
            squares += (factor * total) ** 2
        if len(scales):
            values[feature, -1] = scales[feature]
        # The root of the feature's squared contributions to the training projections.
        importance[feature] = np.sqrt(squares * (stop - first))


def strongest(index: Index, weights: Weights, prototypes: ndarray) -> ndarray:
    """A shard's best features for each class: rows of class, strength's bits, key and document."""
    count = min(_CANDIDATES * len(prototypes), len(weights.keys))
    if not count:
        return np.empty((0, 4), uint64)
    best = np.argpartition(weights.importance, -count)[-count:]
    pulls = weights.values[best, : prototypes.shape[1]] @ (prototypes - prototypes.mean(axis=0)).T
    strengths = pulls.max(axis=1) * np.sqrt(index.starts[best + 1] - index.starts[best])
    columns = [pulls.argmax(axis=1), strengths.view(uint64), weights.keys[best]]
    columns.append(index.postings[index.starts[best]])
    return np.column_stack([column.astype(uint64) for column in columns])[strengths > 0]


def pruning_threshold(importances: Iterable[ndarray], keep: int) -> tuple[float, int]:
    """The ``keep``-th largest importance, and how many that equal it may stay."""
    best = np.empty(0, np.float32)
    for importance in importances:
        best = np.concatenate([best, importance])
        if len(best) > keep:
            best = np.partition(best, -keep)[-keep:]
    least = float(best.min(initial=np.inf))
    return least, int(np.count_nonzero(best == least))
