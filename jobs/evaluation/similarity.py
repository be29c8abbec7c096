"""What a test shares with its training: near-duplicates, and the nearest rows of a few."""

from collections import defaultdict
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.inference import FeatureMap
from dask_sk.jobs.reading import Documents
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.search.texts import Side
from dask_sk.storage.corpus import Corpus

if TYPE_CHECKING:
    from dask_sk.jobs.search.searching import Search

_NEAREST = 3
# Those of `similar` with no flags, so that the two commands agree whatever the model is.
_FEATURES = FeatureMap()


class Overlap(NamedTuple):
    """A test's near-duplicates."""

    threshold: float
    matched: ndarray  # whether each document has one in its model's training
    groups: ndarray | None = None  # each one's connected group, if folds kept those together


class Trial(NamedTuple):
    """Tested documents and their training. With ``folds`` they are one corpus."""

    test: Documents
    training: Documents
    folds: ndarray | None = None


def find_groups(session: Session, documents: Documents, threshold: float) -> ndarray:
    """For each document, the first of its connected group of near-duplicates."""
    with _prepared(documents) as corpus:
        return _search(session, _FEATURES, Side(corpus)).groups(threshold)


def find_overlap(session: Session, trial: Trial, threshold: float) -> Overlap:
    test, training, folds = trial
    with ExitStack() as stack:
        ours = stack.enter_context(_prepared(test))
        sides, rows = [Side(ours, None, folds)], training.weighted_rows
        # A corpus that is searched among itself has each pair compared only once.
        if training is not test or rows is not None:
            theirs = ours if training is test else stack.enter_context(_prepared(training))
            sides.append(Side(theirs, rows, folds))
        return Overlap(threshold, _search(session, _FEATURES, *sides).matched(threshold))


def find_nearest(
    session: Session, trial: Trial, features: FeatureMap, rows: list[int]
) -> dict[int, list[tuple[int, float]]]:
    """For each of these ascending rows, its nearest training documents and their similarities."""
    (test, training, folds), found = trial, defaultdict(list)
    ours = Side(test.corpus, np.array(rows), folds)
    theirs = Side(training.corpus, training.weighted_rows, folds)
    for pairs in _search(session, features.unweighted, ours, theirs).nearest(_NEAREST):
        for row, other, value in zip(*(each.tolist() for each in pairs), strict=True):
            found[row].append((other, value))
    return found


def _search(session: Session, features: FeatureMap, *sides: Side) -> "Search":
    # A plain evaluation is spared loading it.
    from dask_sk.jobs.search.searching import Search

    return Search(session if session.shares_store else session.here(), features, *sides)


def _prepared(documents: Documents) -> AbstractContextManager[Corpus]:
    if documents.corpus.preparation == _FEATURES.preparation:
        return nullcontext(documents.corpus)
    return Corpus(documents.as_typed, _FEATURES.preparation)
