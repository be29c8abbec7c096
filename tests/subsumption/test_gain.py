import numpy as np
import pytest
from scipy import sparse
from subsumption import reference

from dask_sk.subsumption.selection import class_counts, information_gain, select_top


@pytest.mark.parametrize("class_count", [2, 3, 7])
def test_gain_equals_the_definition(class_count):
    rng = np.random.default_rng(class_count)
    classes = rng.integers(class_count, size=80)
    presence = rng.random((80, 30)) < np.linspace(0, 1, 30)
    counts = class_counts(sparse.csr_array(presence), classes)
    expected = [reference.gain(column, classes.tolist()) for column in presence.T]
    assert information_gain(counts, np.bincount(classes)) == pytest.approx(expected, abs=1e-11)


def test_a_perfect_feature_gains_one_bit_and_mirrored_features_tie():
    gain = information_gain(np.array([[50, 0], [7, 19], [19, 7], [43, 31]]), np.array([50, 50]))
    assert gain[0] == 1
    assert gain[1] == gain[2] == gain[3]


@pytest.mark.parametrize(
    ("n", "expected"), [(1, [1]), (2, [1, 2, 4]), (3, [1, 2, 4]), (9, [1, 2, 3, 4])]
)
def test_selection_keeps_ties(n, expected):
    gain = np.array([0.9, 0.5, 0.3, 0.1, 0.3])
    assert np.flatnonzero(select_top(gain, np.arange(5) > 0, n)).tolist() == expected
