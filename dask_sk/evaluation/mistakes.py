"""What each wrong answer confused, and how likely it is that the label is what is wrong.

The function of each task takes a rule, projections, their truth, and which of them to judge.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.inference import NumberRule, Rule

NO_LABEL = -1
# A label is suspect when its own score is low, more than when another's is high: a high rival
# is often only a similar class.
_RIVAL_WEIGHT = 0.25


class Mistakes(NamedTuple):
    """Each document's mistake. An answer is right where ``missed`` equals ``given``."""

    missed: ndarray  # the true class or number, or the true label that is furthest from given
    given: ndarray  # the answer, or the highest label that is not true
    suspicion: ndarray  # minus infinity where the label is not in doubt


def _standardised(scores: ndarray, labels: ndarray, among: Any) -> ndarray:
    """Standardise each class's scores, as if every class had as many documents."""
    weights = 1 / np.bincount(labels)[labels]
    has_documents = np.isfinite(scores[0])
    scores = np.where(has_documents, scores, 0)
    scores -= np.average(scores, 0, weights)
    spreads = np.sqrt(np.average(scores**2, 0, weights))
    return np.where(has_documents, scores[among] / np.where(spreads, spreads, 1), np.nan)


def of_classes(rule: Rule, projections: ndarray, truth: ndarray, among: Any) -> Mistakes:
    raw, labels = rule.scores(projections), truth[among].astype(int)
    given, scores = raw[among].argmax(axis=1), _standardised(raw, truth, among)
    # A class that the model lacks has no score.
    is_own = labels[:, None] == np.arange(scores.shape[1])
    own, rival = (np.fmax.reduce(np.where(m, scores, np.nan), axis=1) for m in (is_own, ~is_own))
    suspicion = _RIVAL_WEIGHT * rival - own
    is_suspect = (labels != given) & np.isfinite(suspicion)
    return Mistakes(labels, given, np.where(is_suspect, suspicion, -np.inf))


def of_labels(rule: Rule, projections: ndarray, truth: ndarray, among: Any) -> Mistakes:
    """Judge each document by the label that is furthest on the wrong side of its threshold."""
    scores, has = rule.scores(projections), truth[among]
    spreads = scores.std(axis=0)
    scores = scores[among] / np.where(spreads > 1e-12, spreads, 1)
    scores = np.pad(scores, [(0, 0), (0, has.shape[1] - len(spreads))])
    missed, given = (
        np.where(wrong, np.abs(scores), -np.inf)
        for wrong in (has & (scores <= 0), ~has & (scores > 0))
    )
    worst = (np.where(d.max(axis=1) >= 0, d.argmax(axis=1), NO_LABEL) for d in (missed, given))
    return Mistakes(*worst, np.maximum(missed, given).max(axis=1))  # type: ignore[call-arg]


def of_numbers(rule: NumberRule, projections: ndarray, truth: ndarray, among: Any) -> Mistakes:
    numbers, true = rule.decide(projections[among]), truth[among]
    given = rule.graded(numbers).astype(float)
    return Mistakes(true, given, np.where(given != true, np.abs(numbers - true), -np.inf))


def suspects(suspicion: ndarray, most: int) -> ndarray:
    """The documents most likely to be mislabelled, the likeliest first."""
    found = np.flatnonzero(suspicion > -np.inf)
    return found[np.argsort(-suspicion[found], kind="stable")[:most]]


def confusions(missed: ndarray, given: ndarray) -> list[ndarray]:
    """The documents of each pair of a true and a wrong answer, the commonest pair first."""
    pairs, wrong = defaultdict(list), np.flatnonzero(missed != given)
    for row, *pair in zip(*(a.tolist() for a in (wrong, missed[wrong], given[wrong])), strict=True):
        pairs[tuple(pair)].append(row)
    return [np.array(pairs[key]) for key in sorted(pairs, key=lambda k: (-len(pairs[k]), k))]


def spread_over(rows: ndarray, suspicion: ndarray, count: int) -> ndarray:
    """Choose up to ``count`` rows, spread evenly from the gravest error to the slightest."""
    ranked = rows[np.argsort(-suspicion[rows], kind="stable")]
    count = min(count, len(rows))
    return ranked[(2 * np.arange(count) + 1) * len(rows) // (2 * count or 1)]


def coverage(margins: ndarray, is_right: ndarray, shares: ndarray) -> tuple[ndarray, ndarray]:
    """Where only each share of the documents is answered, those with the widest margins: the
    least of those margins, and the share of them that are right. Equal margins go together."""
    order = np.argsort(-margins, kind="stable")
    ranked = margins[order]
    least = ranked[np.ceil(np.round(shares * len(order), 6)).astype(int) - 1]
    answered = np.searchsorted(-ranked, -least, "right")
    return least, np.cumsum(is_right[order])[answered - 1] / answered
