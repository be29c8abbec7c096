"""How good predictions are, and whether two classifiers differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dask_sk.results import ClassScores, Scores

_MOST_BINS, _BINS = 12, 10


def summarise(truth: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> Scores:
    """Accuracy, macro-F1, per-class figures and the confusion matrix (true by predicted)."""
    count = len(classes)
    cells = np.bincount(truth.astype(int) * count + predicted, minlength=count * count)
    confusion = cells.reshape(count, count)
    right, support, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    f1 = 2 * right / np.maximum(support + claimed, 1)
    return {
        "test_documents": len(truth),
        "accuracy": float(right.sum() / len(truth)),
        "macro_f1": float(f1[support + claimed > 0].mean()),
        "classes": _by_class(classes, right, support, claimed),
        "confusion": confusion.tolist(),
    }


def _by_class(
    classes: Sequence[str], right: np.ndarray, support: np.ndarray, claimed: np.ndarray
) -> dict[str, ClassScores]:
    return {
        name: {
            "precision": float(right[k] / max(claimed[k], 1)),
            "recall": float(right[k] / max(support[k], 1)),
            "f1": float(2 * right[k] / max(support[k] + claimed[k], 1)),
            "support": int(support[k]),
        }
        for k, name in enumerate(classes)
    }


def summarise_labels(truth: np.ndarray, given: np.ndarray, classes: Sequence[str]) -> dict:
    """F1 and exact matches of (documents, labels) masks. ``truth`` may have more labels."""
    given = np.pad(given, [(0, 0), (0, truth.shape[1] - given.shape[1])])
    right, support, claimed = (each.sum(axis=0) for each in (truth & given, truth, given))
    both = support + claimed
    return {
        "test_documents": len(truth),
        "micro_f1": float(2 * right.sum() / max(both.sum(), 1)),
        "macro_f1": float((2 * right / np.maximum(both, 1)).sum() / max(np.count_nonzero(both), 1)),
        "exact_match": float((truth == given).all(axis=1).mean()),
        "classes": _by_class(classes, right, support, claimed),
    }


def summarise_numbers(truth: np.ndarray, predicted: np.ndarray, *_: object) -> dict:
    """RMSE, MAE, Pearson's r (0 where a side is constant), and a grid of counts."""
    errors, (ours, theirs) = predicted - truth, (each - each.mean() for each in (predicted, truth))
    varies = np.ptp(truth) and np.ptp(predicted)
    spread = np.linalg.norm(ours) * np.linalg.norm(theirs) if varies else np.inf
    low, high, is_whole = truth.min(), truth.max(), (truth == truth.round()).all()
    half = 0.5 if is_whole or low == high else 0
    bins = int(high - low) + 1 if half and high - low < _MOST_BINS else _BINS
    edges = np.linspace(low - half, high + half, bins + 1)
    places = (np.digitize(each, edges[1:-1]) for each in (truth, predicted))
    counts = np.bincount(next(places) * bins + next(places), minlength=bins**2).reshape(bins, bins)
    return {
        "test_documents": len(truth),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "mae": float(np.abs(errors).mean()),
        "pearson": float(ours @ theirs / spread),
        "grid": {"edges": edges.tolist(), "counts": counts.tolist()},
    }


def quadratic_kappa(truth: np.ndarray, grades: np.ndarray) -> float:
    """Cohen's kappa, where an error costs its square, so grades that nobody got count too."""
    by_chance = truth.var() + grades.var() + (truth.mean() - grades.mean()) ** 2
    return float(1 - np.mean((truth - grades) ** 2) / by_chance) if by_chance else 1.0


def true_ranks(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The place of each document's true class, from 1. Of equal scores the earlier class leads.

    It is infinite for a class that the model lacks, or of which it had no document.
    """
    classes = np.arange(scores.shape[1])
    own = scores[np.arange(len(truth)), truth.clip(max=classes[-1])][:, None]
    ahead = (scores > own) | ((scores == own) & (classes < truth[:, None]))
    is_known = (truth < len(classes)) & (own[:, 0] > -np.inf)
    return np.where(is_known, ahead.sum(axis=1) + 1, np.inf)


def calibration_error(confidence: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """The expected calibration error: the top probability against its accuracy, in equal bins."""
    places = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(places, confidence - right)).sum() / len(right))


def chi_squared_p(right: np.ndarray, other: np.ndarray) -> float:
    """Pearson's test on the two classifiers' counts of right and wrong, with no correction."""
    from scipy.stats import chi2_contingency

    table = np.array([[each.sum(), (~each).sum()] for each in (right, other)])
    if not table.sum(axis=0).all():
        return 1.0
    return float(chi2_contingency(table, correction=False).pvalue)


def mcnemar(right: np.ndarray, other: np.ndarray) -> Any:
    """McNemar's exact test, on the documents that only one classifier gets right, or else None."""
    from scipy.stats import binomtest

    wins, differing = int((right & ~other).sum()), int((right != other).sum())
    return binomtest(wins, differing) if differing else None


def mcnemar_p(right: np.ndarray, other: np.ndarray) -> float:
    return float(test.pvalue) if (test := mcnemar(right, other)) else 1.0
