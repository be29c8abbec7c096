"""Intervals and paired tests, against SciPy and the bootstrap."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import f1_score, root_mean_squared_error

from dask_sk.evaluation import intervals
from dask_sk.evaluation.mistakes import coverage


@given(st.lists(st.booleans(), min_size=1, max_size=60))
def test_an_accuracy_has_wilsons_interval(right):
    expected = binomtest(sum(right), len(right)).proportion_ci(method="wilson")
    found = intervals.of_accuracy(np.array(right), np.ones(len(right), bool))
    assert found.interval == pytest.approx(list(expected), abs=1e-9)


def micro_f1(truth, given):
    return f1_score(truth.ravel(), given.ravel())


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classify", "multilabel", "regress"])
def test_intervals_agree_with_the_bootstrap(task):
    chance = np.random.default_rng(0)
    signal = chance.normal(size=(1500, 3) if task == "multilabel" else 1500)
    shared = signal + chance.normal(0, 0.5, signal.shape)
    sides = [signal, shared + chance.normal(0, 0.4, signal.shape), shared]
    truth, first, second = sides if task == "regress" else (each > 0.3 for each in sides)
    estimate, measure = {
        "classify": (intervals.of_accuracy, lambda a, b: np.mean(a == b)),
        "multilabel": (intervals.of_micro_f1, micro_f1),
        "regress": (intervals.of_rmse, root_mean_squared_error),
    }[task]
    draws = chance.integers(1500, size=(400, 1500))
    old, new = (np.array([measure(truth[d], s[d]) for d in draws]) for s in (first, second))
    ours = estimate(truth, second)
    found = intervals.difference(estimate(truth, first), ours)
    assert ours.value == pytest.approx(measure(truth, second))
    for interval, drawn in ((ours.interval, new), (found.interval, new - old)):
        assert interval == pytest.approx(np.quantile(drawn, [0.025, 0.975]), abs=0.4 * drawn.std())
    assert found.p_value < 0.01


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), min_size=1, max_size=30))
def test_coverage_answers_every_row_with_a_wide_enough_margin(rows):
    margins, right = map(np.array, zip(*rows, strict=True))
    shares = np.array([0.1, 0.5, 1])
    for share, least, found in zip(shares, *coverage(margins, right, shares), strict=True):
        assert np.mean(margins > least) < share <= np.mean(margins >= least)
        assert found == pytest.approx(right[margins >= least].mean())


def test_a_difference_s_interval_and_its_test_give_one_verdict():
    for fixed, broken in itertools.product(range(25), repeat=2):
        rows = np.arange(200)
        first, second = rows >= fixed, rows < 200 - broken
        found = intervals.difference(*(intervals.of_accuracy(True, x) for x in (first, second)))
        low, high = found.interval
        assert low <= found.value <= high
        assert (low > 0 or high < 0) == (found.p_value < 0.05)
