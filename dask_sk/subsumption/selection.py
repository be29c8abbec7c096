"""From a labelled corpus to the features that are kept."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dask_sk.errors import InputError
from dask_sk.options.groups import FeatureOptions
from dask_sk.subsumption.features import Features, collect_features
from dask_sk.subsumption.gain import class_counts, information_gain, select_top
from dask_sk.subsumption.occurrences import FeatureSource
from dask_sk.subsumption.traversal import Links, find_links, survivors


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
