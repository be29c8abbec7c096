"""The paper's experiments: linear SVMs on each feature set, with subsumption and selection."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC

from dask_sk.core.settings import Ngrams, each_n
from dask_sk.subsumption.gain import class_counts, information_gain, select_top
from dask_sk.subsumption.hierarchy import PATTERN_NODES, ngram_node
from dask_sk.subsumption.selection import Selection
from dask_sk.subsumption.traversal import survivors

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


def feature_sets(ngrams: Ngrams, patterns: bool) -> list[FeatureSet]:
    """List the sets from the poorest to the richest: the paper's four, for bigrams and patterns."""
    ranges = sorted({(ngrams[0], ngrams[0]), ngrams})
    return [FeatureSet(each, p) for p in sorted({False, patterns}) for each in ranges]


def list_variants(sets: list[FeatureSet], delta: float) -> list[Variant]:
    """Each set at each delta, then the selection curves of the richest set."""
    deltas = (None, *sorted({*DELTAS, delta}))
    return [
        *(Variant(features, d) for features in sets for d in deltas),
        *(Variant(sets[-1], d, n) for d in (None, delta) for n in SELECTION_SIZES),
    ]


def cross_validate(
    whole: Selection,
    classes: np.ndarray,
    folds: np.ndarray,
    min_df: int,
    variants: list[Variant],
    advance: Callable[[], None],
) -> dict[Variant, Outcome]:
    """Run every variant on every fold, calling `advance` after each."""
    predicted = np.empty((len(variants), len(classes)), classes.dtype)
    features = np.empty((len(variants), folds.max() + 1))
    for fold in range(folds.max() + 1):
        test = folds == fold
        for i, outcome in enumerate(_run_fold(whole, classes, test, min_df, variants)):
            predicted[i, test], features[i, fold] = outcome
            advance()
    return dict(zip(variants, map(Outcome, predicted, features.mean(axis=1).tolist()), strict=True))


def _run_fold(
    whole: Selection, classes: np.ndarray, test: np.ndarray, min_df: int, variants: list[Variant]
) -> Iterator[tuple[np.ndarray, int]]:
    """Give each variant's predictions for the mask `test`, and its number of features.

    A feature that passes the cut-off in a fold passes it in the whole corpus. So the features
    are found once, and yet everything is decided by the training documents alone.
    """
    training, held_out, known = whole.presence[~test], whole.presence[test], classes[~test]
    counts = class_counts(training, known)
    gain = information_gain(counts, np.bincount(known))
    frequent = counts.sum(axis=1) >= min_df
    # Variants often agree: nothing subsumes a unigram, and a large N selects everything.
    fitted: dict[bytes, np.ndarray] = {}
    for variant in variants:
        candidates = frequent & variant.features.contains(whole.features.nodes)
        alive = survivors(whole.links, gain, candidates, variant.delta)
        kept = select_top(gain, alive, variant.top_n)
        if (key := kept.tobytes()) not in fitted:
            fitted[key] = _predict(training[:, kept], known, held_out[:, kept])
        yield fitted[key], int(kept.sum())


def _predict(training: sparse.csr_array, known: np.ndarray, test: sparse.csr_array) -> np.ndarray:
    if not training.nnz:
        return np.full(test.shape[0], np.bincount(known).argmax())
    # C = 1 / mean(x.x), and x.x is the number of a document's features.
    svm = LinearSVC(C=training.shape[0] / training.nnz, random_state=0)
    return svm.fit(training.astype(np.float64), known).predict(test.astype(np.float64))
