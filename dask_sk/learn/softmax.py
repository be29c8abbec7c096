"""The softmax that turns held-out scores into probabilities, fitted by Fisher scoring.

Scores are in units of their rule's spread. Each fit is the mode of a posterior, so where documents
are few or say little, the offsets stay near 0 and the learner's own boundaries stand.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray

# The prior: the logarithm of each slope is normal, and so is each offset.
_USUAL_SLOPE, _SLOPE_DEVIATION, _BEND_DEVIATION = 2.0, 1.0, 0.5
_OFFSET_DEVIATION, _DEVIATION_BY_RARITY = 0.3, 0.2
BLUR = 0.15  # in log odds: how far a boundary is blurred, so that no few documents decide it
_MOST_STEPS, _LONGEST_STEP, _SHORTEST_STEP = 100, 2.0, 1e-6
# Among more classes, each offset's prior far outweighs its ties to the others.
_MOST_COUPLED = 1000
_NEVER = -1e9  # for a score of minus infinity, which cannot be multiplied by 0

# At a point: the negative log likelihood, its gradient, and Fisher's information or its diagonal.
_Likelihood = Callable[[ndarray], tuple[float, ndarray, ndarray]]


class HeldOut(NamedTuple):
    """Documents, as scored by models that did not learn from them."""

    scores: ndarray  # (documents, classes)
    truth: ndarray
    weights: ndarray


class Softmax(NamedTuple):
    """The probabilities ``softmax(slope * (scores + offsets))``."""

    slope: float
    offsets: ndarray

    def weighted(self, class_weights: ndarray) -> "Softmax":
        """The softmax with each class's odds multiplied by its weight."""
        offsets = self.offsets + np.log(class_weights) / self.slope
        return Softmax(self.slope, offsets - offsets.mean())


class Bend(NamedTuple):
    """A softmax whose slope is ``low`` for scores below the ``knee``, and ``high`` above it."""

    knee: float
    low: float
    high: float


def fit_softmax(held: HeldOut) -> Softmax:
    """The most probable slope and offsets, where ``held.truth`` has each document's class."""
    scores, labels, weights = held = _usable(held)
    sizes = np.bincount(labels, weights, scores.shape[1])

    def likelihood(point: ndarray) -> tuple[float, ndarray, ndarray]:
        slope = _USUAL_SLOPE * math.exp(point[0])
        loss, odds, (by_slope,) = _cross_entropy(held, [slope * (scores + point[1:])])
        weighted = odds * weights[:, None]
        expected = weighted.sum(axis=0)
        gradient = np.append(-weights @ _own(by_slope, labels), slope * (expected - sizes))
        by_itself = np.einsum("ij,ij,ij->", weighted, by_slope, by_slope)
        if len(sizes) > _MOST_COUPLED:
            variances = expected - np.einsum("ij,ij->j", weighted, odds)
            return loss, gradient, np.append(by_itself, slope**2 * variances)
        information = np.empty((len(point), len(point)))
        information[0, 0] = by_itself
        information[0, 1:] = information[1:, 0] = slope * np.einsum("ij,ij->j", weighted, by_slope)
        information[1:, 1:] = slope**2 * (np.diag(expected) - weighted.T @ odds)
        return loss, gradient, information

    best = _mode(likelihood, np.append(_SLOPE_DEVIATION, _offset_deviations(sizes)))
    return Softmax(_USUAL_SLOPE * math.exp(best[0]), best[1:])


def fit_boundaries(held: HeldOut, class_weights: ndarray) -> Softmax:
    """The softmax by which to decide, where an error in each class counts by its weight.

    Among more than two classes the most probable offsets can cost accuracy, since they also follow
    scores that are far from winning. Then the learner's own boundaries stand.
    """
    fitted = fit_softmax(held)
    candidates = [fitted, Softmax(fitted.slope, np.zeros_like(fitted.offsets))]
    moved, unmoved = (each.weighted(class_weights) for each in candidates)
    if len(class_weights) == 2:
        return moved
    held = _usable(held._replace(weights=held.weights * class_weights[held.truth]))
    return max(moved, unmoved, key=partial(_blurred_accuracy, held))


def _blurred_accuracy(held: HeldOut, softmax: Softmax) -> float:
    """The weight of the right answers, where one near a boundary counts partly on each side."""
    _, odds, _ = _cross_entropy(held, [softmax.slope / BLUR * (held.scores + softmax.offsets)])
    return float(held.weights @ _own(odds, held.truth))


def fit_bend(held: HeldOut, slope: float) -> Bend:
    """Let the ``slope`` differ on each side of a knee, midway between a best and a usual score.

    Among many classes, a gap between two low scores says more than the same gap between high ones.
    """
    scores, labels, weights = held = _usable(held)
    if not len(labels):
        return Bend(0.0, slope, slope)
    usual = scores.mean(axis=1, where=scores > _NEVER)
    knee = float(np.average(scores.max(axis=1) + usual, weights=weights)) / 2
    sides = np.minimum(scores, knee), np.maximum(scores, knee)

    def likelihood(point: ndarray) -> tuple[float, ndarray, ndarray]:
        terms = [each * side for each, side in zip(slope * np.exp(point), sides, strict=True)]
        loss, odds, by_slopes = _cross_entropy(held, terms)
        odds *= weights[:, None]
        gradient = [-weights @ _own(each, labels) for each in by_slopes]
        information = [[np.einsum("ij,ij,ij->", odds, a, b) for a in by_slopes] for b in by_slopes]
        return loss, np.array(gradient), np.array(information)

    return Bend(knee, *(slope * np.exp(_mode(likelihood, np.full(2, _BEND_DEVIATION)))).tolist())


def _offset_deviations(sizes: ndarray) -> ndarray:
    """Among many classes of like size, offsets are mostly noise. A rare or vast one needs one."""
    rarity = np.log1p(sizes) - np.log1p(sizes).mean()
    return np.hypot(_OFFSET_DEVIATION / math.sqrt(len(sizes) - 1), _DEVIATION_BY_RARITY * rarity)


def _usable(held: HeldOut) -> HeldOut:
    """Leave out each document whose class its model never saw."""
    scores, labels, weights = (each[np.isfinite(_own(held.scores, held.truth))] for each in held)
    # By columns, since sums along a few classes are many times quicker that way.
    return HeldOut(np.asfortranarray(np.maximum(scores, _NEVER)), labels, weights)


def _own(values: ndarray, labels: ndarray) -> ndarray:
    return values[np.arange(len(labels)), labels]


def _cross_entropy(held: HeldOut, terms: list[ndarray]) -> tuple[float, ndarray, list[ndarray]]:
    """The loss and probabilities of logits that are a sum of terms, each with a slope of its own.

    Each term, once centred in place, is the derivative of the log probabilities by its log slope.
    """
    logits = sum(terms[1:], terms[0])
    logits = logits - logits.max(axis=1, keepdims=True)
    odds = np.exp(logits)
    totals = odds.sum(axis=1)
    odds /= totals[:, None]
    loss = float(held.weights @ (np.log(totals) - _own(logits, held.truth)))
    for term in terms:
        term -= np.einsum("ij,ij->i", odds, term)[:, None]
    return loss, odds, terms


def _mode(likelihood: _Likelihood, deviations: ndarray) -> ndarray:
    """The most probable point, under a prior that is normal about 0."""
    precisions = deviations**-2

    def posterior(point: ndarray) -> tuple[float, ndarray]:
        loss, gradient, information = likelihood(point)
        loss, descent = loss + precisions @ point**2 / 2, -gradient - precisions * point
        if information.ndim == 1:
            return loss, descent / (information + precisions)
        return loss, np.linalg.solve(information + np.diag(precisions), descent)

    point = np.zeros(len(deviations))
    loss, step = posterior(point)
    for _ in range(_MOST_STEPS):
        if (length := np.abs(step).max()) < _SHORTEST_STEP:
            break
        step *= min(_LONGEST_STEP / length, 1)
        new_loss, new_step = posterior(point + step)
        if new_loss < loss:
            point, loss, step = point + step, new_loss, new_step
        else:
            step /= 2
    return point
