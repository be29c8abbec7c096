"""Which features are kept: information gain, subsumption, and the top N."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from dask_sk.errors import InputError
from dask_sk.options.groups import FeatureOptions
from dask_sk.subsumption.features import Features, FeatureSource, collect_features
from dask_sk.subsumption.hierarchy import generalisations

# Equal gains must compare equal, although their terms were added in different orders.
DECIMALS = 12


class Links(NamedTuple):
    """Feature `general[i]` representationally subsumes feature `specific[i]`."""

    general: np.ndarray
    specific: np.ndarray


@dataclass(frozen=True)
class Selection:
    """Every feature that passed the cut-offs, and masks of those that survived and were kept."""

    features: Features
    presence: sparse.csr_array  # (documents, features), or no rows where nothing needs them
    counts: np.ndarray  # (features, classes)
    gain: np.ndarray
    links: list[Links]
    alive: np.ndarray
    kept: np.ndarray


def select_features(
    source: FeatureSource, classes: np.ndarray, options: FeatureOptions, stop_words: frozenset[str]
) -> Selection:
    """Apply the frequency cut-off and the stop list, then subsumption, then top-N selection."""
    features, presence = collect_features(source, options.min_df, stop_words)
    return select_counted(features, presence, class_counts(presence, classes), classes, options)


def select_counted(
    features: Features,
    presence: sparse.csr_array,
    counts: np.ndarray,
    classes: np.ndarray,
    options: FeatureOptions,
) -> Selection:
    if not len(features):
        raise InputError(
            f"Stop words aside, no feature occurs in {options.min_df:,} of the {len(classes):,} "
            "documents. Lower min_df (--min-df), or add documents."
        )
    gain = information_gain(counts, np.bincount(classes))
    links = find_links(features)
    alive = survivors(links, gain, np.ones(len(features), bool), options.delta)
    kept = select_top(gain, alive, options.top_n)
    return Selection(features, presence, counts, gain, links, alive, kept)


def find_links(features: Features) -> list[Links]:
    """Look up each feature's few generalisations. The links are listed from the top down."""
    links = []
    for node in np.unique(features.nodes).tolist():
        specific, words = features.of_node(node)
        for ancestor, slots in generalisations(node):
            general = features.find(ancestor, words[:, slots])
            links.append(Links(general[general >= 0], specific[general >= 0]))
    return links


def survivors(
    links: list[Links], gain: np.ndarray, candidates: np.ndarray, delta: float | None
) -> np.ndarray:
    """Mark the candidates B that no surviving A subsumes with gain(A) >= gain(B) - delta."""
    if delta is None:
        return candidates
    alive = candidates.copy()
    for general, specific in links:
        advantage = (gain[specific] - gain[general]).round(DECIMALS)
        alive[specific[alive[general] & (advantage <= delta)]] = False
    return alive


def best_generals(links: list[Links], gain: np.ndarray, alive: np.ndarray) -> np.ndarray:
    """Give each feature's surviving generalisation of highest gain, or -1 where it has none."""
    best = np.full(len(gain), -1)
    for general, specific in links:
        better = alive[general] & ((best[specific] < 0) | (gain[general] > gain[best[specific]]))
        best[specific[better]] = general[better]
    return best


def class_counts(presence: sparse.csr_array, classes: np.ndarray) -> np.ndarray:
    """Count the documents of each class that have each feature: (features, classes)."""
    rows = (presence[classes == c] for c in range(classes.max() + 1))
    return np.column_stack([np.bincount(r.indices, minlength=presence.shape[1]) for r in rows])


def information_gain(counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Give H(class) - H(class | feature) in bits, from `class_counts` and the classes' sizes."""
    nats = _total_entropy(sizes) - _total_entropy(counts) - _total_entropy(sizes - counts)
    return np.maximum(nats / (sizes.sum() * np.log(2)), 0).round(DECIMALS)


def _total_entropy(counts: np.ndarray) -> np.ndarray:
    """The entropy of the counts' distribution times their sum: n ln n - sum(c ln c)."""
    total = counts.sum(axis=-1)
    return xlogy(total, total) - xlogy(counts, counts).sum(axis=-1)


def select_top(gain: np.ndarray, candidates: np.ndarray, n: int | None) -> np.ndarray:
    """Mark the n candidates of highest gain, and all that tie with the last of them."""
    if n is None or n >= candidates.sum():
        return candidates
    return candidates & (gain >= np.partition(gain[candidates], -n)[-n])
