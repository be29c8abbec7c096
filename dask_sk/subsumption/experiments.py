"""The paper's experiments: linear SVMs on each feature set, with subsumption and selection."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC

from dask_sk.subsumption.gain import class_counts, information_gain, select_top
from dask_sk.subsumption.hierarchy import PATTERN_NODES, ngram_node
from dask_sk.subsumption.selection import Selection
from dask_sk.subsumption.traversal import survivors
from dask_sk.units import Ngrams, each_n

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
