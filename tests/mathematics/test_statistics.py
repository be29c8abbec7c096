import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from dask_sk.evaluation.folds import inner_folds, link_groups
from dask_sk.evaluation.metrics import calibration_error, chi_squared_p, mcnemar_p, summarise
from dask_sk.learn.splits import Split


@pytest.mark.slow
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_measures_equal_scikit_learns(pairs):
    truth, predicted = np.array(pairs).T
    summary = summarise(truth, predicted, "abcd")
    assert summary["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert summary["macro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    figures = metrics.precision_recall_fscore_support(
        truth, predicted, labels=range(4), average=None, zero_division=0
    )
    np.testing.assert_allclose(
        [list(c.values()) for c in summary["classes"].values()], np.array(figures).T
    )
    confusion = metrics.confusion_matrix(truth, predicted, labels=range(4))
    assert summary["confusion"] == confusion.tolist()


def test_significance_by_the_textbook_formulas():
    ours, theirs = np.arange(100) < 80, (np.arange(100) >= 15) & (np.arange(100) < 83)
    statistic = 200 * (80 * 32 - 20 * 68) ** 2 / (100 * 100 * 148 * 52)
    assert chi_squared_p(ours, theirs) == pytest.approx(math.erfc(math.sqrt(statistic / 2)))
    tail = sum(math.comb(18, wins) for wins in range(4)) / 2**18
    assert mcnemar_p(ours, theirs) == pytest.approx(2 * tail)
    perfect = np.ones(9, bool)
    assert chi_squared_p(perfect, perfect) == mcnemar_p(perfect, perfect) == 1


def test_calibration_error_by_hand():
    confidence, right = np.array([0.95, 0.95, 0.65, 0.65]), np.array([1, 1, 1, 0], bool)
    assert calibration_error(confidence, right) == pytest.approx((0.05 + 0.15) / 2)


@given(st.lists(st.tuples(st.integers(0, 30), st.none() | st.integers(0, 30), st.booleans())))
def test_tuning_folds_keep_equal_texts_and_groups_together(rows):
    rows += [(100 + at, None, at % 2) for at in range(5)]
    texts, groups, labels = zip(*rows, strict=True)
    folds = inner_folds(
        Split.whole(np.array(labels, np.int16)), link_groups(np.array(texts), groups), seed=0
    )
    for keys in (texts, groups):
        first = {}
        for key, fold in zip(keys, folds, strict=True):
            assert key is None or first.setdefault(key, fold) == fold
    assert set(folds) == set(range(5))
