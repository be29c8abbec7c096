"""The paper's experiments: linear SVMs on each feature set, and how well each of them did."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.stats import ttest_rel
from sklearn.svm import LinearSVC

from dask_sk.evaluation.metrics import summarise
from dask_sk.inference import Ngrams, each_n
from dask_sk.subsumption.hierarchy import PATTERN_NODES, ngram_node
from dask_sk.subsumption.selection import (
    Selection,
    class_counts,
    information_gain,
    select_top,
    survivors,
)

STRING_KERNEL = "string kernel"
DELTAS = (0.0005, 0.001, 0.002)
SELECTION_SIZES = range(1000, 10_001, 1000)


class FeatureSet(NamedTuple):
    """Word n-grams, and perhaps the extraction patterns (EP)."""

    ngrams: Ngrams
    patterns: bool

    def __str__(self) -> str:
        lengths = "+".join(map(str, each_n(self.ngrams)))
        return lengths + ("+EP" if self.patterns else "Gram")

    def contains(self, nodes: np.ndarray) -> np.ndarray:
        patterns = PATTERN_NODES if self.patterns else ()
        return np.isin(nodes, [*map(ngram_node, each_n(self.ngrams)), *patterns])


class Variant(NamedTuple):
    """One way to choose features. None switches subsumption or selection off."""

    features: FeatureSet
    delta: float | None = None
    top_n: int | None = None


class Outcome(NamedTuple):
    """Each document's class as predicted from the other folds, and the mean number of features."""

    predicted: np.ndarray
    features: float


def delta_name(delta: float | None) -> str:
    return "no subsumption" if delta is None else f"δ = {delta:g}"


def feature_sets(ngrams: Ngrams, patterns: bool) -> list[FeatureSet]:
    """List the sets from the poorest to the richest: the paper's four, for bigrams and patterns."""
    ranges = sorted({(ngrams[0], ngrams[0]), ngrams})
    return [FeatureSet(each, p) for p in sorted({False, patterns}) for each in ranges]


def list_variants(sets: list[FeatureSet], delta: float | None) -> list[Variant]:
    """Each set at each delta, then the selection curves of the richest set."""
    deltas = (None, *sorted(d for d in {*DELTAS, delta} if d is not None))
    return [
        *(Variant(features, d) for features in sets for d in deltas),
        *(Variant(sets[-1], d, n) for d in (None, delta) for n in SELECTION_SIZES),
    ]


def choose_features(
    whole: Selection, classes: np.ndarray, test: np.ndarray, min_df: int, variants: list[Variant]
) -> list[np.ndarray]:
    """Give each variant's mask of features, chosen without the documents in the mask `test`.

    A feature that passes the cut-off in a fold passes it in the whole corpus. So the features
    are found once, and yet everything is decided by the training documents alone.
    """
    known = classes[~test]
    counts = class_counts(whole.presence[~test], known)
    gain = information_gain(counts, np.bincount(known))
    frequent = counts.sum(axis=1) >= min_df
    masks = []
    for variant in variants:
        candidates = frequent & variant.features.contains(whole.features.nodes)
        alive = survivors(whole.links, gain, candidates, variant.delta)
        masks.append(select_top(gain, alive, variant.top_n))
    return masks


def classify(presence: sparse.csr_array, classes: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Give the classes of the documents in the mask `test`, by an SVM trained on the others."""
    training, known = presence[~test].astype(np.float64), classes[~test]
    if not training.nnz:
        return np.full(test.sum(), np.bincount(known).argmax())
    # C = 1 / mean(x.x), and x.x is the number of a document's features. The dual solver draws
    # from a generator that all threads share, so its results could not be repeated.
    svm = LinearSVC(C=training.shape[0] / training.nnz, dual=False)
    return svm.fit(training, known).predict(presence[test].astype(np.float64))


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
