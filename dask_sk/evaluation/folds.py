"""Groups and folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dask_sk.errors import InputError
from dask_sk.evaluation.diagnostics import warn
from dask_sk.learn.splits import Split
from dask_sk.messages import counted

INNER_FOLDS = 5
# Calibration wants so many held-out documents, and so many of each rare class or label.
_ENOUGH, _ENOUGH_OF_EACH = 4000, 200
_RARE = 0.2  # of the mean size of a class
_MOST_DOCUMENTS, _MOST_SCORES = 50_000, 4_000_000
_NOTABLE_GROUP = 0.25  # of a corpus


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


def join_near_duplicates(
    alike: np.ndarray, given: Sequence[Any] | None, folds: int | None, threshold: float
) -> Sequence[Any] | None:
    """The ``given`` groups, joined by those of near-duplicates, unless that spoils the folds."""
    if np.bincount(alike).max() == 1:
        return given
    joined, count = link_groups(alike, given), len(alike)
    before, after = np.bincount(link_groups(np.arange(count), given)), np.bincount(joined)
    cause = f"Near-duplicates at {threshold:g}{' and --group-column' * bool(given)} join"
    remedy = (
        "Raise --near-duplicates, drop the copies with `dask-sk similar --deduplicate`, or give "
        "--test."
    )
    largest = f"{cause} {after.max():,} of {count:,} documents into one group"
    if after.max() > count / 2 >= before.max() or len(after) == 1 < len(before):
        raise InputError(f"{largest}, and a fold should hold at most half. {remedy}")
    if len(after) < (folds or 0) <= len(before):
        raise InputError(
            f"{cause} the documents into {len(after)} groups, and there are {folds} folds. Lower "
            "--folds, or raise --near-duplicates."
        )
    if after.max() > count * max(_NOTABLE_GROUP, 1 / (folds or len(after))) >= before.max():
        warn(f"{largest}, so its fold's model learns from far fewer than the others. {remedy}")
    return joined.tolist()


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
            f"Tuning and --max-size hold out a fifth of the training data, so they need "
            f"{INNER_FOLDS} different documents or groups, and there are {distinct}."
        )
    folds = np.full(len(training), -1, np.int8)
    labels, weights = split.labels[training], split.known_weights
    folds[training] = grouped_folds(labels, groups[training], INNER_FOLDS, seed, weights)
    return folds


def held_out_count(split: Split) -> int:
    """How many `held_out_folds` a split has, each of which costs a solve."""
    if split.task == "regress":
        return 1
    fifth = max(int(split.training.sum()) // INNER_FOLDS, 1)
    return min(-(-_wanted(split) // fifth), INNER_FOLDS)


def held_out_folds(split: Split, groups: np.ndarray, seed: int) -> np.ndarray:
    """The folds of the training documents that are worth holding out; -1 elsewhere.

    A small corpus has five, a large one a single small part, and one of under five groups none.
    """
    wanted, folds = _wanted(split), np.full(len(groups), -1, np.int8)
    if np.count_nonzero(split.training) > INNER_FOLDS * wanted:
        held = _some_groups(groups, split.training, wanted, seed)
        # A few vast groups cannot make up such a part.
        if wanted / 2 < len(held) < 2 * wanted:
            folds[held] = 0
            return folds
    if len(np.unique(groups[split.training])) < INNER_FOLDS:
        return folds
    folds = inner_folds(split, groups, seed)
    return np.where(folds < held_out_count(split), folds, -1)


def _wanted(split: Split) -> int:
    """How many documents to hold out."""
    sizes = split.sizes * 1.0
    rare = sizes[(sizes > 0) & (sizes < _RARE * sizes.mean())]
    for_rarest = _ENOUGH_OF_EACH * split.shares.sum() / rare.min(initial=np.inf)
    return max(int(min(for_rarest, _MOST_DOCUMENTS, _MOST_SCORES / split.classes)), _ENOUGH)


def _some_groups(groups: np.ndarray, among: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The places of about ``count`` documents in whole groups, found without sorting the corpus.

    A group is taken if its first document is drawn, so that a large one is no likelier.
    """
    drawn = np.random.default_rng(seed).choice(np.flatnonzero(among), count, replace=False)
    touched = np.unique(groups[drawn])
    members = np.flatnonzero(among & (touched[touched[:-1].searchsorted(groups)] == groups))
    _, firsts, inverse, _ = np.unique_all(groups[members])
    return members[np.isin(members[firsts], drawn)[inverse]]
