"""Offsets, thresholds and probabilities fitted to out-of-fold scores.

Training documents project almost onto their prototypes, so their own scores say little about
where new documents fall.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from dask_sk.inference import Rule
from dask_sk.learn.splits import Split
from dask_sk.options.groups import LearningOptions

_LEAST_F1, _MOST_ODDS, _LEAST_SHARE = 0.1, 2, 1e-12


def rescaled_scores(fold: Rule, projections: np.ndarray, whole: Rule) -> np.ndarray:
    """A fold's scores on the scale of the whole training set's rule.

    Scores go with the squared distance between the prototypes, which shrinks as documents are
    added. Left alone, a boundary found on the folds would lie too far from the midpoint.
    """
    shared = np.isfinite(fold.offsets)
    if np.array_equal(fold.prototypes, whole.prototypes):
        return fold.scores(projections)
    ours, theirs = (rule.prototypes[shared].var(axis=0).sum() for rule in (fold, whole))
    return fold.scores(projections) * (theirs / ours if ours and theirs else 1.0)


def balanced(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weights, scaled so that every class counts equally."""
    return weights / np.bincount(labels, weights)[labels]


def balancing_offsets(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What to add to each class's score so that errors in every class count equally."""
    slope, biases = _fit_softmax(scores, labels, weights, is_balanced=True)
    return biases / slope


def adjust_classes(
    rule: Rule, scores: np.ndarray, split: Split, options: LearningOptions, follows: bool
) -> Rule:
    """The rule, corrected by its training set's out-of-fold ``scores`` (documents, classes).

    If it ``follows`` its probabilities, the likeliest class then has the highest score.
    """
    labels, weights = split.known, split.shares[split.training].astype(float)
    if options.calibrate and follows:
        slope, biases = _fit_softmax(scores, labels, weights, bool(options.class_weight))
        offsets = rule.offsets + (biases - biases.mean()) / slope
        return _with_shares(Rule(rule.prototypes, offsets, slope, np.zeros_like(biases)), split)
    if options.class_weight:
        offsets = balancing_offsets(scores, labels, weights)
        rule, scores = replace(rule, offsets=rule.offsets + offsets), scores + offsets
    if options.calibrate:
        slope, biases = _fit_softmax(scores, labels, weights)
        rule = _with_shares(replace(rule, slope=slope, biases=biases), split)
    return rule


def adjust_labels(
    rule: Rule, scores: np.ndarray, split: Split, options: LearningOptions, follows: bool
) -> Rule:
    """Cut each label where its F1 is best; or else where it is as likely as not, once calibrated
    or balanced."""
    pairs, weights = zip(scores.T, split.known.T, strict=True), split.shares[split.training] * 1.0
    if not options.calibrate and not options.class_weight:
        return replace(rule, offsets=rule.offsets - [best_cut(*pair, weights) for pair in pairs])
    slopes, cuts = np.array([_sigmoid(*pair, weights, options) for pair in pairs]).T
    rule = replace(rule, offsets=rule.offsets - cuts)
    return _with_shares(replace(rule, slope=slopes), split) if options.calibrate else rule


def _with_shares(rule: Rule, split: Split) -> Rule:
    shares = split.sizes / split.shares.sum()
    finite = shares.clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
    odds = finite / (1 - finite if split.task == "multilabel" else finite.max())
    # A class with no document keeps its score of minus infinity.
    scores = np.where(np.isfinite(rule.offsets), np.log(odds) / rule.slope, -np.inf)
    return replace(rule, shares=shares, blank_scores=scores)


def best_cut(scores: np.ndarray, has: np.ndarray, weights: np.ndarray) -> float:
    """The threshold with the best F1, midway between two scores.

    Where the scores say little of a label, F1 is best when most documents get it. So no cut may
    give it at more than twice the odds at which it occurs, and a poor F1 falls back to a cut above
    every score (Fan and Lin, 2007).
    """
    order = np.argsort(-scores, kind="stable")
    ranked, weights = scores[order], weights[order]
    right, given = np.cumsum(weights * has[order]), np.cumsum(weights)
    following = np.append(ranked[1:], ranked[-1] - 1)
    # Equal texts score the same but for rounding, and no cut can separate them.
    is_cut = ranked - following > 1e-9
    is_cut &= given * (given[-1] - right[-1]) <= _MOST_ODDS * right[-1] * (given[-1] - given)
    f1 = np.where(is_cut, 2 * right / (given + right[-1]), 0)
    if f1[last := f1.argmax()] < _LEAST_F1:
        return max(float(ranked[0]), 0.0)
    return float(ranked[last] + following[last]) / 2


def _sigmoid(
    scores: np.ndarray, has: np.ndarray, weights: np.ndarray, options: LearningOptions
) -> tuple[float, float]:
    """Fit a sigmoid to one label's scores. Give its slope, and the score at which it is 0.5."""
    both = np.column_stack([-scores, scores]) / 2
    slope, biases = _fit_softmax(both, has.astype(int), weights, bool(options.class_weight))
    cut = (biases[0] - biases[1]) / slope
    right, given = weights @ (has & (scores > cut)), weights @ (scores > cut)
    # Balanced, a label that cannot be learnt is as likely as not for every document.
    if options.class_weight and 2 * right < _LEAST_F1 * (given + weights @ has):
        return _sigmoid(scores, has, weights, replace(options, class_weight=None))
    return slope, cut


def _fit_softmax(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, is_balanced: bool = False
) -> tuple[float, np.ndarray]:
    """Minimise the weighted cross-entropy of ``softmax(slope * scores + biases)``."""
    sizes = np.bincount(labels, weights)
    weights = balanced(labels, weights) if is_balanced else weights
    classes = scores.shape[1]
    # A class that a fold never saw scores minus infinity there.
    lowest = np.where(np.isfinite(scores), scores, np.inf).min(axis=1, keepdims=True)
    scores = np.maximum(scores, lowest) - lowest
    means = scores.mean(axis=0)
    spread = float((scores - means).std())
    spread = spread if spread > 1e-12 else 1.0
    scores, weights = (scores - means) / spread, (weights / weights.sum())[:, None]
    # Platt's softened targets keep the fit finite when the scores separate the classes.
    smoothing = (1 / (sizes[labels] + 2))[:, None]
    is_own = labels[:, None] == np.arange(classes)
    targets = np.where(is_own, 1 - smoothing, smoothing / (classes - 1))

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(parameters[0] * scores + parameters[1:], axis=1)
        errors = weights * (np.exp(logs) - targets)
        gradient = np.append((errors * scores).sum(), errors.sum(axis=0))
        return -(weights * targets * logs).sum(), gradient

    bounds = [(1e-3, None)] + [(None, None)] * classes
    best = minimize(loss, np.eye(1, classes + 1)[0], jac=True, bounds=bounds, tol=1e-12).x
    slope = float(best[0] / spread)
    return slope, best[1:] - slope * means
