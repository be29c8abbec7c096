"""How good predictions are, and whether two classifiers differ."""

from collections.abc import Sequence

import numpy as np

from dask_sk.results import Scores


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
        "classes": {
            name: {
                "precision": float(right[k] / max(claimed[k], 1)),
                "recall": float(right[k] / max(support[k], 1)),
                "f1": float(f1[k]),
                "support": int(support[k]),
            }
            for k, name in enumerate(classes)
        },
        "confusion": confusion.tolist(),
    }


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


def mcnemar_p(right: np.ndarray, other: np.ndarray) -> float:
    """McNemar's exact test, on the documents that only one classifier gets right."""
    from scipy.stats import binomtest

    wins, differing = int((right & ~other).sum()), int((right != other).sum())
    return float(binomtest(wins, differing).pvalue) if differing else 1.0
