"""The softmax, the cuts and the held-out folds, against slow and obvious references."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax
from sklearn.metrics import f1_score

from dask_sk.evaluation.folds import held_out_count, held_out_folds
from dask_sk.inference import Rule
from dask_sk.learn.calibration import best_cut
from dask_sk.learn.softmax import HeldOut, fit_bend, fit_boundaries, fit_softmax
from dask_sk.learn.splits import Split


def drawn(logits, seed=0):
    return (logits + np.random.default_rng(seed).gumbel(size=logits.shape)).argmax(axis=1)


def unweighted(scores, truth):
    return HeldOut(scores, truth, np.ones(len(truth)))


@pytest.mark.parametrize(("documents", "classes"), [(0, 2), (6, 2), (300, 2), (300, 7)])
def test_the_softmax_is_the_mode_of_its_posterior(documents, classes):
    chance = np.random.default_rng(0)
    scores, weights = chance.normal(size=(documents, classes)), chance.uniform(1, 3, documents)
    labels = drawn(3 * (scores + chance.normal(size=classes) / 2))
    sizes = np.log(1 + np.bincount(labels, weights, classes))
    variances = 0.3**2 / (classes - 1) + (0.2 * (sizes - sizes.mean())) ** 2

    def loss(point):
        logs = log_softmax(2 * np.exp(point[0]) * (scores + point[1:]), axis=1)
        prior = point[0] ** 2 + np.sum(point[1:] ** 2 / variances)
        return prior / 2 - weights @ logs[np.arange(documents), labels]

    expected = minimize(loss, np.zeros(1 + classes)).x
    slope, offsets = fit_softmax(HeldOut(scores, labels, weights))
    np.testing.assert_allclose([np.log(slope / 2), *offsets], expected, atol=1e-4)


def test_a_document_whose_class_was_never_seen_counts_for_nothing():
    scores = np.random.default_rng(0).normal(size=(50, 3))
    labels = drawn(2 * scores)
    scores[:10, 2] = -np.inf
    kept = (np.arange(50) >= 10) | (labels != 2)
    found, expected = (fit_softmax(unweighted(scores[at], labels[at])) for at in (slice(50), kept))
    assert not kept.all()
    assert [found.slope, *found.offsets] == [expected.slope, *expected.offsets]


def test_a_bend_gives_back_the_probabilities_that_drew_the_labels():
    scores = np.random.default_rng(0).normal(size=(8000, 10))
    logits = 4 * np.minimum(scores, 0.77) + 1.5 * np.maximum(scores, 0.77)
    knee, low, high = fit_bend(unweighted(scores, drawn(logits)), 2.5)
    rule = Rule(np.eye(10), np.zeros(10), low, np.zeros(10), bend=np.array([knee, high]))
    np.testing.assert_allclose(rule.probabilities(scores), softmax(logits, axis=1), atol=0.02)


def test_offsets_are_kept_only_where_they_add_to_the_accuracy():
    scores = np.random.default_rng(0).normal(size=(4000, 3))
    shifted = unweighted(scores, drawn(4 * (scores + np.array([0.5, 0, -0.5]))))
    assert fit_boundaries(shifted, np.ones(3)).offsets == pytest.approx([0.5, 0, -0.5], abs=0.05)
    # A fifth of the labels are of the first class whatever the scores, which moves no boundary.
    labels = np.where(np.arange(4000) % 5, scores.argmax(axis=1), 0)
    assert fit_softmax(unweighted(scores, labels)).offsets[0] > 0.2
    assert not fit_boundaries(unweighted(scores, labels), np.ones(3)).offsets.any()


@pytest.mark.parametrize("middle", [0, 1.5, 2.5])
def test_a_cut_has_nearly_the_best_f1(middle):
    chance = np.random.default_rng(0)
    scores = chance.normal(size=5000)
    has = chance.random(5000) < expit(3 * (scores - middle))
    best = max(f1_score(has, scores > cut) for cut in np.linspace(-1, 3, 81))
    assert f1_score(has, scores > best_cut(unweighted(scores, has), 3)) > best - 0.02


@pytest.mark.parametrize(("rate", "most"), [(0.5, 2 / 3), (0.2, 1 / 3), (0.01, 0)])
def test_no_cut_gives_a_label_at_over_twice_its_odds(rate, most):
    scores = np.random.default_rng(0).normal(size=2000)
    cut = best_cut(unweighted(scores, np.arange(2000) < 2000 * rate), 0.2)
    assert most - 0.05 <= np.mean(scores > cut) <= most


def split_of(*sizes):
    return Split.whole(np.repeat(np.arange(len(sizes)), sizes))


@pytest.mark.parametrize(
    ("sizes", "folds", "documents"),
    [
        ((31, 169), 5, 200),
        ((240, 7760), 5, 8000),
        ((130,) * 77, 2, 4004),
        ((12_500, 12_500), 1, 4000),
        ((2000, 98_000), 1, 10_000),
        ((1, 150_000, 150_000), 1, 50_000),
        ((1, *[100] * 999), 1, 4000),
    ],
)
def test_only_so_much_is_held_out_as_the_rarest_class_needs(sizes, folds, documents):
    split = split_of(*sizes)
    found = held_out_folds(split, np.arange(sum(sizes)), 0)
    assert (held_out_count(split), found.max() + 1, np.sum(found >= 0)) == (folds, folds, documents)


@pytest.mark.parametrize("groups", [8, 3000, 50_000])
def test_a_held_out_part_is_of_whole_groups_however_they_are_numbered(groups):
    chance = np.random.default_rng(0)
    split = split_of(20_000, 20_000).without(np.arange(40_000) % 10 == 0)
    numbers = chance.integers(groups, size=40_000)
    held = held_out_folds(split, numbers, 0) == 0
    renumbered = chance.integers(-(2**62), 2**62, groups)[numbers]
    np.testing.assert_array_equal(held_out_folds(split, renumbered, 0) == 0, held)
    np.testing.assert_array_equal(held, split.training & np.isin(numbers, numbers[held]))
    assert 2000 < held.sum() < 10_000
    assert split.labels[held].mean() == pytest.approx(0.5, abs=0.05)


def test_the_diagonal_of_the_information_leads_to_the_same_softmax(monkeypatch):
    chance = np.random.default_rng(0)
    scores, labels = chance.normal(-1, 0.2, (400, 60)), chance.integers(60, size=400)
    scores[np.arange(400), labels] += chance.normal(0.7, 0.3, 400)
    whole = fit_softmax(held := HeldOut(scores, labels, np.ones(400)))
    monkeypatch.setattr("dask_sk.learn.softmax._MOST_COUPLED", 2)
    diagonal = fit_softmax(held)
    assert diagonal.slope == pytest.approx(whole.slope, rel=1e-4)
    np.testing.assert_allclose(diagonal.offsets, whole.offsets, atol=1e-4)
