"""Offsets and probabilities fitted to out-of-fold scores.

Training documents project almost onto their prototypes, so their own scores say little about
where new documents fall.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from dask_sk.learn.rule import Rule
from dask_sk.options.groups import LearningOptions


def rescaled_scores(fold: Rule, projections: np.ndarray, whole: Rule) -> np.ndarray:
    """A fold's scores on the scale of the whole training set's rule.

    Scores go with the squared distance between the prototypes, which shrinks as documents are
    added. Left alone, a boundary found on the folds would lie too far from the midpoint.
    """
    shared = np.isfinite(fold.offsets)
    ours, theirs = (rule.prototypes[shared].var(axis=0).sum() for rule in (fold, whole))
    return fold.scores(projections) * (theirs / ours if ours and theirs else 1.0)


def balancing_offsets(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """What to add to each class's score so that errors in every class count equally."""
    sharpness, biases = _fit_softmax(scores, labels, 1 / np.bincount(labels)[labels])
    return biases / sharpness


def adjust(rule: Rule, scores: np.ndarray, labels: np.ndarray, options: LearningOptions) -> Rule:
    """The rule, corrected by its training set's out-of-fold ``scores`` (documents, classes)."""
    if options.class_weight:
        offsets = balancing_offsets(scores, labels)
        rule, scores = replace(rule, offsets=rule.offsets + offsets), scores + offsets
    if options.calibrate:
        sharpness, biases = _fit_softmax(scores, labels, np.ones(len(labels)))
        rule = replace(rule, sharpness=sharpness, biases=biases)
    return rule


def _fit_softmax(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """Minimise the weighted cross-entropy of ``softmax(sharpness * scores + biases)``."""
    classes = scores.shape[1]
    # A class that a fold never saw scores minus infinity there.
    lowest = np.where(np.isfinite(scores), scores, np.inf).min(axis=1, keepdims=True)
    scores = np.maximum(scores, lowest) - lowest
    means = scores.mean(axis=0)
    spread = float((scores - means).std())
    spread = spread if spread > 1e-12 else 1.0
    scores, weights = (scores - means) / spread, (weights / weights.sum())[:, None]
    # Platt's softened targets keep the fit finite when the scores separate the classes.
    doubt = (1 / (np.bincount(labels)[labels] + 2))[:, None]
    targets = np.where(labels[:, None] == np.arange(classes), 1 - doubt, doubt / (classes - 1))

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(parameters[0] * scores + parameters[1:], axis=1)
        errors = weights * (np.exp(logs) - targets)
        gradient = np.append((errors * scores).sum(), errors.sum(axis=0))
        return -(weights * targets * logs).sum(), gradient

    bounds = [(1e-3, None)] + [(None, None)] * classes
    best = minimize(loss, np.eye(1, classes + 1)[0], jac=True, bounds=bounds, tol=1e-12).x
    sharpness = float(best[0] / spread)
    return sharpness, best[1:] - sharpness * means
