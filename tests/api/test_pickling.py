"""An estimator's pickle is plain and versioned. tests/release opens those of earlier versions."""

import copy
import io
import pickle

import numpy as np
import pytest
from corpora import texts_and_labels

import dask_sk

TEXTS, LABELS = texts_and_labels(30, 3)


@pytest.fixture(scope="module", params=["text", "precomputed", "vectorizer"])
def fitted(request):
    """An estimator, and what it transforms."""
    estimator, data = {
        "text": (dask_sk.StringKernelKDA(weighting="idf", calibrate=True), TEXTS),
        "precomputed": (dask_sk.KernelDiscriminantAnalysis(), dask_sk.string_kernel(TEXTS)),
        "vectorizer": (dask_sk.SubsumptionVectorizer(min_df=2), TEXTS),
    }[request.param]
    return estimator.fit(data, LABELS), data


def same(first, second):
    return not (first != second).sum()


def test_it_names_only_the_public_class_and_numpy(fitted):
    named = set()

    class Listing(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module, name))
            return super().find_class(module, name)

    estimator, data = fitted
    restored = Listing(io.BytesIO(pickle.dumps(estimator))).load()
    others = {each for each in named if not each[0].startswith("numpy")}
    assert others == {("dask_sk", type(estimator).__name__)}
    assert same(restored.transform(data), estimator.transform(data))


def test_a_copy_keeps_a_users_attributes_and_leaves_the_original_whole(fitted):
    estimator, data = fitted
    before, estimator.note = estimator.transform(data), {"format_version": np.arange(2)}
    twin = copy.deepcopy(estimator)
    assert twin.note["format_version"].tolist() == [0, 1]
    assert same(twin.transform(data), before)
    assert same(estimator.transform(data), before)


@pytest.mark.parametrize("version", ["format_version", "hash_version"])
def test_a_newer_state_asks_for_an_upgrade(fitted, version):
    with pytest.raises(dask_sk.InputError, match=r"version 99.*Upgrade"):
        type(fitted[0])().__setstate__({**fitted[0].__getstate__(), version: 99})


def test_an_option_that_a_state_lacks_keeps_its_default():
    state = dask_sk.StringKernelKDA(seed=3, alpha=1).__getstate__()
    del state["attributes"]["seed"]
    restored = object.__new__(dask_sk.StringKernelKDA)
    restored.__setstate__(state)
    assert (restored.seed, restored.alpha) == (0, 1)


@pytest.mark.parametrize(
    ("version", "auto", "kept"), [(4, True, None), (4, False, 0.2), (5, True, 0.2)]
)
def test_an_earlier_state_with_auto_still_tunes_what_equals_its_default(version, auto, kept):
    state = dask_sk.StringKernelKDA(ngram_range=(2, 3), alpha=0.2, auto=auto).__getstate__()
    restored = object.__new__(dask_sk.StringKernelKDA)
    restored.__setstate__(state | {"format_version": version})
    assert (restored.alpha, restored.ngram_range) == (kept, (2, 3))
