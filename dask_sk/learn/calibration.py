"""Boundaries, thresholds and probabilities, fitted to held-out scores.

A model all but separates its training documents, so their own scores say little about where new
documents fall.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.inference import Rule
from dask_sk.learn.softmax import BLUR, HeldOut, fit_bend, fit_boundaries, fit_softmax
from dask_sk.learn.splits import Split
from dask_sk.options.groups import LearningOptions

_LEAST_F1, _MOST_ODDS, _LEAST_SHARE = 0.1, 2, 1e-12
_REACH = 2.0  # in a label's log odds: how far past every score its cut may lie
_CUTS = 256
_FEW_DOCUMENTS = 15  # with so many held out, a cut goes only half of the way from the learner's own


class Adjusted(NamedTuple):
    rule: Rule
    answers: ndarray  # what it decides for the held-out documents


def spread(rule: Rule, among: ndarray | None = None) -> float:
    """The unit of a rule's scores: half the mean squared distance between two prototypes."""
    if rule.prototypes is None:
        return 1.0
    prototypes = rule.prototypes[np.isfinite(rule.offsets) if among is None else among]
    return float(prototypes.var(axis=0, ddof=len(prototypes) > 1).sum()) or 1.0


def rescaled_scores(fold: Rule, projections: ndarray, whole: Rule) -> ndarray:
    """A fold's scores on the scale of the whole training set's rule.

    KDA's prototypes draw together as documents are added. Left alone, a boundary found on the
    folds would lie too far from the midpoint.
    """
    return fold.scores(projections) * (spread(whole, np.isfinite(fold.offsets)) / spread(fold))


def adjust_classes(
    rule: Rule, held: HeldOut, split: Split, options: LearningOptions, class_weights: ndarray
) -> Adjusted:
    """Move the boundaries so that the likeliest class, by its weight, has the highest score."""
    unit = spread(rule)
    slope, offsets = fit_boundaries(held._replace(scores=held.scores / unit), class_weights)
    slope, offsets = slope / unit, offsets * unit
    scores, rule = held.scores + offsets, replace(rule, offsets=rule.offsets + offsets)
    if options.calibrate:
        rule = replace(rule, slope=slope, biases=np.zeros_like(offsets))
        if split.classes > 2:
            weights = held.weights * class_weights[held.truth]
            weights *= held.weights.sum() / (weights.sum() or 1)
            rule = _bent(rule, HeldOut(scores, held.truth, weights))
        rule = _with_class_shares(rule, split.sizes * class_weights)
    return Adjusted(rule, scores.argmax(axis=1))


def _bent(rule: Rule, held: HeldOut) -> Rule:
    knee, low, high = fit_bend(held, rule.slope)
    return replace(rule, slope=low, bend=np.array([knee, high]))


def _with_class_shares(rule: Rule, sizes: ndarray) -> Rule:
    # Rounded, so that balanced classes tie exactly.
    shares = (sizes / sizes.sum()).round(12)
    scores = np.log(shares.clip(_LEAST_SHARE) / shares.max()) / rule.slope
    # A class with no document keeps its score of minus infinity.
    return replace(rule, shares=shares, blank_scores=np.where(sizes, scores, -np.inf))


def adjust_labels(
    rule: Rule, held: HeldOut, split: Split, options: LearningOptions, class_weights: ndarray
) -> Adjusted:
    """Give each label a cut, and a probability that does not depend on where that is."""
    labels = [
        HeldOut(*pair, held.weights) for pair in zip(held.scores.T, held.truth.T, strict=True)
    ]
    slopes, middles = np.array([_sigmoid(each) for each in labels]).T
    cuts = np.array([best_cut(*pair) for pair in zip(labels, slopes, strict=True)])
    cuts *= 1 - 1 / (1 + (held.weights.sum() / _FEW_DOCUMENTS) ** 2)
    if options.class_weight == "balanced":
        even = middles - np.log(class_weights) / slopes
        # Balanced, a label that cannot be learnt is as likely as not for every document.
        cuts = np.where(_f1(held, held.scores > even) < _LEAST_F1, cuts, even)
    else:
        cuts -= np.log(class_weights) / slopes
    rule = replace(rule, offsets=rule.offsets - cuts)
    if options.calibrate:
        rule = replace(rule, slope=slopes, biases=slopes * (cuts - middles))
        rule = _with_label_shares(rule, split.sizes / split.shares.sum())
    return Adjusted(rule, held.scores > cuts)


def _with_label_shares(rule: Rule, shares: ndarray) -> Rule:
    finite = shares.clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
    # With no evidence, a cut that suits F1 means nothing: only a likely label is given.
    scores = np.log(finite / (1 - finite)) / rule.slope
    return replace(rule, shares=shares, blank_scores=scores)


def _sigmoid(label: HeldOut) -> tuple[float, float]:
    """The slope of one label's log odds, and the score at which they are even."""
    both = np.column_stack([-label.scores, label.scores])
    slope, (without, with_it) = fit_softmax(HeldOut(both, label.truth.astype(int), label.weights))
    return 2 * slope, (without - with_it) / 2


def _f1(held: HeldOut, given: ndarray) -> ndarray:
    both = held.weights @ given + held.weights @ held.truth
    return 2 * (held.weights @ (given & held.truth)) / np.where(both, both, 1)


def best_cut(label: HeldOut, slope: float) -> float:
    """The score above which one label has its best F1, where ``slope`` is that of its log odds.

    A document near a cut counts partly on each side. Where the scores say little, F1 is best when
    most documents get the label. So no cut may give it at more than twice the odds at which it
    occurs, and a poor F1 falls back to a cut above every score (Fan and Lin, 2007).
    """
    scores, has, weights = label
    if not len(scores):
        return 0.0
    cuts = np.linspace(scores.min() - _REACH / slope, scores.max() + _REACH / slope, _CUTS)
    # Each document counts as if it lay midway between the cuts on either side of it.
    below, middles = cuts.searchsorted(scores) - 1, cuts + (cuts[1] - cuts[0]) / 2
    having, counts = (np.bincount(below, each, _CUTS) for each in (weights * has, weights))
    above = (1 + np.tanh((middles - cuts[:, None]) * slope / (2 * BLUR))) / 2
    f1 = 2 * (above @ having) / np.maximum(above @ counts + having.sum(), _LEAST_SHARE)
    given = counts[::-1].cumsum()[::-1]
    f1[given * (weights @ ~has) > _MOST_ODDS * having.sum() * (given[0] - given)] = 0
    return float(cuts[f1.argmax()] if f1.max() >= _LEAST_F1 else max(scores.max(), 0.0))


def leave_numbers(rule: Rule, held: HeldOut, *_: object) -> Adjusted:
    return Adjusted(rule, held.scores[:, 0])
