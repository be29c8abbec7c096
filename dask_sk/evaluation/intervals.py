"""How far a headline figure, or the difference between two, could be off by the luck of the test.

Each figure is a smooth function of means over the documents, so its error is near to the mean of
one term for each document (the delta method). Two models' terms can be paired.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

from numpy import ndarray

from dask_sk.evaluation.metrics import mcnemar

_Z = NormalDist().inv_cdf(0.975)


class Headline(NamedTuple):
    value: float
    terms: ndarray
    most: float = math.inf
    is_right: ndarray | None = None  # for an accuracy, which has an exact test

    @property
    def interval(self) -> list[float]:
        """The 95% interval. For an accuracy it is Wilson's, which holds near 100% too."""
        middle, reach = self.value, _Z * _standard_error(self.terms)
        if self.is_right is not None:
            prior = _Z**2 / len(self.terms)
            middle = (middle + prior / 2) / (1 + prior)
            reach = math.hypot(reach, prior / 2) / (1 + prior)
        return [max(middle - reach, 0.0), min(middle + reach, self.most)]


class Difference(NamedTuple):
    value: float
    interval: list[float]
    test: str
    p_value: float


def of_accuracy(truth: ndarray, predicted: ndarray) -> Headline:
    is_right = truth == predicted
    return Headline(float(is_right.mean()), is_right - is_right.mean(), 1.0, is_right)


def of_micro_f1(truth: ndarray, given: ndarray) -> Headline:
    right = 2 * (truth[:, : given.shape[1]] & given).sum(axis=1)
    both = truth.sum(axis=1) + given.sum(axis=1)
    f1 = float(right.sum() / max(both.sum(), 1))
    return Headline(f1, (right - f1 * both) / (both.mean() or 1), 1.0)


def of_rmse(truth: ndarray, predicted: ndarray) -> Headline:
    squares = (predicted - truth) ** 2
    rmse = math.sqrt(squares.mean())
    return Headline(rmse, (squares - rmse**2) / (2 * rmse or 1))


def difference(first: Headline, second: Headline) -> Difference:
    """The second figure minus the first, with a paired test, on the same documents."""
    value, error = second.value - first.value, _standard_error(second.terms - first.terms)
    interval = [value - _Z * error, value + _Z * error]
    if first.is_right is None or second.is_right is None:
        p = math.erfc(abs(value) / error / 2**0.5) if error else float(not value)
        return Difference(value, interval, "z", p)
    if (test := mcnemar(second.is_right, first.is_right)) is None:
        return Difference(value, interval, "mcnemar", 1.0)
    # The end towards 0 is that of the test itself, so it passes 0 just when the test fails.
    low, high = ((2 * share - 1) * test.n / len(first.terms) for share in test.proportion_ci())
    interval = [low, max(high, interval[1])] if value > 0 else [min(low, interval[0]), high]
    return Difference(value, interval, "mcnemar", float(test.pvalue))


def _standard_error(terms: ndarray) -> float:
    return float(terms.std()) / math.sqrt(len(terms))
