"""How good held-out scores are, for choosing among settings. More is better.

Each takes the (documents, scores), each document's truth, and its weight. It gives a number, or
terms whose mean is that number, by which two settings can be compared in pairs.
"""

from collections.abc import Callable

import numpy as np
from numpy import ndarray

from dask_sk.learn.softmax import HeldOut, fit_boundaries

Criterion = Callable[[ndarray, ndarray, ndarray], ndarray | float]


def accuracy(scores: ndarray, labels: ndarray, weights: ndarray) -> float:
    return float(np.average(scores.argmax(axis=1) == labels, weights=weights))


def once_adjusted(criterion: Criterion, class_weights: ndarray) -> Criterion:
    """The criterion after moving the boundaries as training will, with each class weighed."""

    def adjusted(scores: ndarray, labels: ndarray, weights: ndarray) -> ndarray | float:
        offsets = fit_boundaries(HeldOut(scores, labels, weights), class_weights).offsets
        return criterion(scores + offsets, labels, weights * class_weights[labels])

    return adjusted


def correlation(scores: ndarray, labels: ndarray, weights: ndarray) -> float:
    """The correlation of scores with class indicators. It is smoother in α than accuracy."""
    known, centred = np.flatnonzero(np.isfinite(scores[0])), []
    for values in (scores[:, known], labels[:, None] == known):
        values = values - np.average(values, 0, weights)
        values = (values - values.mean(axis=1, keepdims=True)) * np.sqrt(weights)[:, None]
        centred.append(values.ravel())
    size = np.linalg.norm(centred[0]) * np.linalg.norm(centred[1])
    return round(float(centred[0] @ centred[1] / size), 6) if size > 1e-12 else 0.0


def brier(scores: ndarray, labels: ndarray, weights: ndarray) -> ndarray:
    """Each document's negative Brier score under the scores' softmax, at its best slope.

    It ranks as accuracy does, but with far less noise, and whatever the scale of the scores.
    """
    from scipy.optimize import minimize_scalar

    gaps = scores - scores.max(axis=1, keepdims=True)
    typical = -np.average(np.partition(gaps, -2)[:, -2], weights=weights)
    gaps /= typical if 1e-12 < typical < np.inf else 1

    def errors(log_slope: float) -> ndarray:
        odds = np.exp(np.exp(log_slope) * gaps)
        odds /= odds.sum(axis=1, keepdims=True)
        odds[np.arange(len(labels)), labels] -= 1
        return np.einsum("ij,ij->i", odds, odds) * weights / weights.mean()

    best = minimize_scalar(lambda x: errors(x).mean(), bounds=(-3, 3), options={"xatol": 0.01})
    return -errors(best.x).round(6)


def average_precision(scores: ndarray, has: ndarray, weights: ndarray) -> ndarray:
    """The average precision of each label that has documents."""
    from sklearn.metrics import average_precision_score

    pairs = (pair for pair in zip(has.T, scores.T, strict=True) if pair[0].any())
    return np.array(
        [average_precision_score(*pair, sample_weight=weights) for pair in pairs] or [0]
    )


def less_squared_error(scores: ndarray, numbers: ndarray, weights: ndarray) -> ndarray:
    return -((scores[:, 0] - numbers) ** 2) * weights / weights.mean()
