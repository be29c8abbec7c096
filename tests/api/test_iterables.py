"""Every method that takes texts takes any iterable, and goes through it once."""

import numpy as np
import pytest
from corpora import texts_and_labels

import dask_sk

TEXTS, LABELS = texts_and_labels(30)
NUMBERS = [int(label == "pos") for label in LABELS]
METHODS = (
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "transform",
    "explain",
)


def answers(estimator, given):
    said = []
    if hasattr(estimator, "fit_transform"):
        said.append(estimator.fit_transform(given(TEXTS), given(NUMBERS)))
    estimator.fit(given(TEXTS), given(NUMBERS))
    said += [getattr(estimator, name)(given(TEXTS)) for name in METHODS if hasattr(estimator, name)]
    assert all(np.shape(each)[0] == 30 for each in said if not isinstance(each, list))
    if hasattr(estimator, "score"):
        said.append(estimator.score(given(TEXTS), NUMBERS))
    return [each.toarray() if hasattr(each, "toarray") else each for each in said]


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator",
    [
        dask_sk.StringKernelKDA(calibrate=True),
        dask_sk.StringKernelSVC(calibrate=True),
        dask_sk.StringKernelRidgeClassifier(),
        dask_sk.StringKernelRidge(),
        dask_sk.SubsumptionVectorizer(patterns=False),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_an_estimator(estimator):
    np.testing.assert_equal(answers(estimator, iter), answers(estimator, list))


def test_the_kernel():
    expected, once = dask_sk.string_kernel(TEXTS), iter(TEXTS)
    np.testing.assert_array_equal(dask_sk.string_kernel(once, once), expected)
    np.testing.assert_allclose(dask_sk.string_kernel(iter(TEXTS), iter(TEXTS)), expected)
