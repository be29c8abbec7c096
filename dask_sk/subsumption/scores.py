"""How well each of the experiments' classifiers did, and whether two of them differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import ttest_rel

from dask_sk.evaluation.metrics import summarise
from dask_sk.subsumption.experiments import Outcome, Variant


@dataclass(frozen=True)
class VariantScorer:
    """Scores out-of-fold predictions. Document d has the class `classes[d]` and fold `folds[d]`."""

    labels: Sequence[str]
    classes: np.ndarray
    folds: np.ndarray

    @property
    def rarest(self) -> str:
        """The class whose F-measure is given: with skewed classes, accuracy says little of it."""
        return self.labels[int(np.bincount(self.classes).argmin())]

    def score(self, predicted: np.ndarray, baseline: np.ndarray | None) -> dict[str, Any]:
        summary = summarise(self.classes, predicted, self.labels)
        by_fold = self._by_fold(predicted)
        return {
            "accuracy": summary["accuracy"],
            "f_measure": summary["classes"][self.rarest]["f1"],
            "macro_f1": summary["macro_f1"],
            "fold_accuracies": by_fold.tolist(),
            "p_value": None if baseline is None else paired_p(by_fold, self._by_fold(baseline)),
        }

    def row(self, variant: Variant, outcomes: dict[Variant, Outcome]) -> dict[str, Any]:
        """A variant's scores, tested against the same variant without subsumption."""
        plain = variant._replace(delta=None)
        baseline = None if variant == plain else outcomes[plain].predicted
        return {
            "feature_set": str(variant.features),
            "delta": variant.delta,
            "top_n": variant.top_n,
            "features": outcomes[variant].features,
            **self.score(outcomes[variant].predicted, baseline),
        }

    def _by_fold(self, predicted: np.ndarray) -> np.ndarray:
        return np.bincount(self.folds, predicted == self.classes) / np.bincount(self.folds)


def paired_p(first: np.ndarray, second: np.ndarray) -> float | None:
    """The two-sided paired t-test. Differences that are all equal have no variance to test by."""
    if np.allclose(first - second, (first - second)[0], rtol=0, atol=1e-12):
        return 1.0 if first[0] == second[0] else None
    return float(ttest_rel(first, second).pvalue)
