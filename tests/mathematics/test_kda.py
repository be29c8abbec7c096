import numpy as np
import pytest
import reference
from corpora import texts_and_labels
from hypothesis import given
from hypothesis import strategies as st

from dask_sk import InputError, KernelDiscriminantAnalysis, string_kernel
from dask_sk.learn import solving
from dask_sk.learn.learner import Setting
from dask_sk.learn.splits import Split
from dask_sk.solvers import lanczos
from dask_sk.solvers.operator import MatrixOperator


def problem(classes, size=120):
    texts, labels = texts_and_labels(size + 30, classes)
    kernel = string_kernel(texts, texts[:size])
    return kernel[:size], labels[:size], kernel[size:]


@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize("alpha", [0.01, 0.2, 5])
def test_agrees_with_a_dense_generalised_eigensolver(classes, alpha):
    training, labels, test = problem(classes)
    model = KernelDiscriminantAnalysis(alpha).fit(training, labels)
    projections, scores = reference.kda(training, labels, test, alpha)
    np.testing.assert_allclose(np.abs(model.transform(test)), np.abs(projections), atol=1e-4)
    expected = reference.decisions(training, labels, test, alpha)
    np.testing.assert_allclose(model.decision_function(test), expected, atol=1e-6)
    np.testing.assert_array_equal(model.predict(test), np.unique(labels)[scores.argmax(axis=1)])


@pytest.mark.slow
@given(seed=st.integers(0, 10**6), classes=st.integers(2, 5), size=st.integers(12, 40))
def test_any_kernel_and_class_sizes(seed, classes, size):
    chance = np.random.default_rng(seed)
    points = chance.standard_normal((size, chance.integers(classes + 1, 50))) / 4
    labels = np.append(np.arange(classes), chance.integers(0, classes, size - classes))
    kernel = points @ points.T
    actual = KernelDiscriminantAnalysis().fit(kernel, labels).decision_function(kernel)
    np.testing.assert_allclose(actual, reference.decisions(kernel, labels, kernel), atol=1e-3)


@pytest.mark.parametrize("block_values", [1 << 21, 200])
def test_splits_and_alphas_that_share_passes_equal_separate_solves(monkeypatch, block_values):
    monkeypatch.setattr(solving, "BLOCK_VALUES", block_values)
    kernel, labels, _ = problem(4)
    numbers = np.unique(labels, return_inverse=True)[1].astype(np.int16)
    splits = [Split.whole(numbers).without(np.arange(120) % 3 == fold) for fold in range(3)]
    solved = list(
        solving.solve_splits(
            lambda *_: MatrixOperator(kernel),
            {"shifted": lanczos.LanczosSolver()},
            Setting(),
            splits,
            [0.05, 1.0],
        )
    )
    assert len(solved) == 6
    for fold, fitted in solved:
        kept = splits[fold].training
        _, scores = reference.kda(
            kernel[kept][:, kept], numbers[kept], kernel[:, kept], fitted.setting.alpha
        )
        np.testing.assert_allclose(fitted.rule.scores(fitted.projections), scores, atol=1e-6)


def test_a_solve_that_does_not_converge_says_so(monkeypatch):
    monkeypatch.setattr(lanczos, "MAX_PASSES", 3)
    with pytest.raises(InputError, match=r"did not converge.*after its last pass"):
        KernelDiscriminantAnalysis().fit(*problem(2)[:2])


@pytest.mark.parametrize("kernel", [np.ones((5, 5)), np.zeros((5, 5))])
def test_a_kernel_that_tells_nothing_gives_the_majority(kernel):
    model = KernelDiscriminantAnalysis().fit(kernel, list("abbbc"))
    assert model.predict(kernel).tolist() == ["b"] * 5
