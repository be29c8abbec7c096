"""Groups and folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dask_sk.errors import InputError
from dask_sk.learn.splits import Split
from dask_sk.messages import counted

INNER_FOLDS = 5


def link_groups(texts: np.ndarray, groups: Sequence[Any] | None = None) -> np.ndarray:
    """Number documents so that those with an equal text fingerprint or group share a number."""
    by_text = np.unique(texts, return_inverse=True)[1]
    if groups is None:
        return by_text
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    firsts: dict[Any, int] = {}
    linked = [
        text if group is None else firsts.setdefault(group, text)
        for text, group in zip(by_text.tolist(), groups, strict=True)
    ]
    graph = coo_array((np.ones(len(texts)), (by_text, linked)), shape=(len(texts), len(texts)))
    return connected_components(graph, directed=False)[1][by_text]


def grouped_folds(
    labels: np.ndarray, groups: np.ndarray, folds: int, seed: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Each document's fold: whole groups are dealt in turn, by class and then by size."""
    _, firsts, members, _ = np.unique_all(groups)
    sizes = np.bincount(members, weights)
    chance = np.random.default_rng(seed).random(len(firsts))
    order = np.lexsort((chance[firsts.argsort().argsort()], -sizes, labels[firsts]))
    return order.argsort()[members] % folds


def outer_folds(labels: np.ndarray, groups: np.ndarray | None, folds: int, seed: int) -> np.ndarray:
    """Each document's cross-validation fold; without groups, as scikit-learn's shuffled ones."""
    available = np.bincount(labels).max() if groups is None else len(np.unique(groups))
    if available < folds:
        what = counted(available, "document" if groups is None else "group")
        where = " in the largest class" if groups is None else ", where equal texts are one"
        raise InputError(f"There are {folds} folds but only {what}{where}. Lower --folds.")
    if groups is not None:
        return grouped_folds(labels, groups, folds, seed)
    from sklearn.model_selection import StratifiedKFold

    numbers = np.empty(len(labels), int)
    splitter = StratifiedKFold(folds, shuffle=True, random_state=seed)
    for fold, (_, test) in enumerate(splitter.split(labels, labels)):
        numbers[test] = fold
    return numbers


def plain_folds(strata: np.ndarray, groups: np.ndarray | None, folds: int, seed: int) -> np.ndarray:
    """As `outer_folds`, where a stratum may have fewer documents than there are folds."""
    if groups is None and len(strata) < folds:
        raise InputError(
            f"There are {folds} folds but only {counted(len(strata), 'document')}. Lower --folds."
        )
    return outer_folds(strata, np.arange(len(strata)) if groups is None else groups, folds, seed)


def inner_folds(split: Split, groups: np.ndarray, seed: int) -> np.ndarray:
    """Folds of a split's training documents, which keep groups together; -1 elsewhere."""
    training = split.training
    distinct = len(np.unique(groups[training]))
    if distinct < INNER_FOLDS:
        raise InputError(
            f"Tuning, calibration, thresholds and balanced classes hold out a fifth of the "
            f"training data, so they need {INNER_FOLDS} different documents or groups, "
            f"and there are {distinct}."
        )
    folds = np.full(len(training), -1, np.int8)
    labels, weights = split.labels[training], split.known_weights
    folds[training] = grouped_folds(labels, groups[training], INNER_FOLDS, seed, weights)
    return folds
