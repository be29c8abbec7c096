import pickle
import shutil
import warnings

import numpy as np
import pandas as pd
import pytest
import reference
from corpora import texts_and_labels
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import dask_sk
from dask_sk import (
    CorpusWarning,
    InputError,
    KernelDiscriminantAnalysis,
    StringKernelKDA,
    load_model,
    string_kernel,
)
from dask_sk.evaluation.metrics import calibration_error

TEXTS, LABELS = texts_and_labels(60)
NEW, NEW_LABELS = texts_and_labels(40, seed=1)


@pytest.fixture(scope="module")
def fitted():
    return StringKernelKDA().fit(TEXTS, LABELS)


@pytest.mark.slow
@parametrize_with_checks(
    [KernelDiscriminantAnalysis()],
    expected_failed_checks=lambda _: {"check_class_weight_classifiers": "it takes no dictionary"},
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", reference.KERNELS)
def test_tiles_and_implicit_both_give_the_reference(kernel, classes):
    texts, labels = texts_and_labels(70, classes)
    grams = (reference.kernel(rows, texts, kernel, (2, 4)) for rows in (texts, NEW))
    expected = reference.decisions(next(grams), labels, next(grams))
    tiles, implicit = (
        StringKernelKDA(kernel, (2, 4), gram=gram, tile_size=32).fit(texts, labels)
        for gram in ("tiles", "implicit")
    )
    np.testing.assert_allclose(tiles.decision_function(NEW), expected, atol=1e-6)
    np.testing.assert_allclose(implicit.decision_function(NEW), expected, atol=1e-6)
    np.testing.assert_array_equal(tiles.predict(NEW), implicit.predict(NEW))


@pytest.mark.parametrize(("weighting", "classes"), [("idf", 2), ("nb", 2), ("nb", 4)])
@pytest.mark.parametrize("kernel", reference.KERNELS)
def test_weighted_ngrams_give_the_reference(kernel, weighting, classes):
    texts, labels = texts_and_labels(50, classes)
    gram = reference.weighted_kernel(texts + NEW, texts, labels, kernel, (3, 4), weighting)
    model = StringKernelKDA(kernel, (3, 4), weighting=weighting).fit(texts, labels)
    expected = reference.decisions(gram[:50], labels, gram[50:])
    np.testing.assert_allclose(model.decision_function(NEW), expected, atol=1e-6)


@pytest.mark.slow
def test_search_pipeline_and_cross_validation(tmp_path):
    search = GridSearchCV(StringKernelKDA(store=tmp_path), {"alpha": [0.1, 1]}, cv=2)
    assert search.fit(TEXTS, LABELS).score(NEW, NEW_LABELS) > 0.8
    assert len(list(tmp_path.iterdir())) == 3, "a store for each fold and one for the refit"
    assert cross_val_score(StringKernelKDA(), np.array(TEXTS), LABELS, cv=2).min() > 0.7
    pipeline = make_pipeline(StringKernelKDA(), LogisticRegression())
    assert pipeline.fit(pd.Series(TEXTS), pd.Series(LABELS)).score(NEW, NEW_LABELS) > 0.8


def test_a_precomputed_kernel_in_nested_cross_validation():
    search = GridSearchCV(KernelDiscriminantAnalysis(), {"alpha": [0.1, 1]}, cv=2)
    assert np.mean(cross_val_predict(search, string_kernel(TEXTS), LABELS, cv=3) == LABELS) > 0.8


def test_string_kernel_serves_an_svm():
    assert SVC(kernel=string_kernel).fit(TEXTS, LABELS).score(NEW, NEW_LABELS) > 0.8


@pytest.mark.slow
@pytest.mark.parametrize(
    "names", [(False, True), (-1, 7), (0.0, 1.0), ("007", "nan"), np.array([3, 4], object)]
)
def test_any_label_type_survives_saving(fitted, names, tmp_path):
    labels = pd.Series([names[int(label == "pos")] for label in LABELS], range(900, 960))
    StringKernelKDA().fit(pd.Series(TEXTS, labels.index), labels).save(tmp_path / "model")
    predicted = load_model(tmp_path / "model").predict(NEW).tolist()
    assert predicted == [names[int(label == "pos")] for label in fitted.predict(NEW)]
    assert type(predicted[0]) is type(names[0])


def test_a_fitted_one_pickles_without_its_store(tmp_path):
    model = StringKernelKDA(store=tmp_path / "stores").fit(TEXTS, LABELS)
    expected = model.decision_function(NEW)
    shutil.rmtree(tmp_path / "stores")
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).decision_function(NEW), expected
    )


def test_a_loaded_model_has_the_settings_that_made_it(tmp_path):
    model = StringKernelKDA(
        "spectrum", (2, 3), 1.0, weighting="idf", class_weight="balanced", calibrate=True, seed=4
    )
    model.set_params(max_features=300, lowercase=False, rule="cosine")
    model.set_params(min_df=2, min_weight=0.1, pad=True, fold=False)
    model.fit(TEXTS, LABELS).save(tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    with pytest.raises(NotFittedError):
        clone(loaded).predict(NEW)


def test_three_classes_have_two_components():
    texts, labels = texts_and_labels(30, 3)
    model = StringKernelKDA()
    assert model.fit_transform(texts, labels).shape == (30, 2)
    assert model.decision_function(NEW).shape == (40, 3)
    assert model.predict([]).shape == (0,)


def test_identical_documents_and_a_class_of_one():
    same = StringKernelKDA().fit(["all the same"] * 3, ["a", "b", "b"])
    assert same.predict(["all the same"]).tolist() == ["b"]
    lone = StringKernelKDA().fit([*TEXTS, "zebra crossing"], [*LABELS, "zoo"])
    assert lone.predict(["zebra crossing"]).tolist() == ["zoo"]


def test_short_documents_get_one_warning_and_finite_scores():
    with pytest.warns(CorpusWarning, match="2 of 62 documents are empty or shorter") as caught:
        model = StringKernelKDA().fit([*TEXTS, "", "ok"], [*LABELS, "neg", "pos"])
    assert len(caught) == 1
    assert np.isfinite(model.decision_function(["", NEW[0]])).all()


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({}, TEXTS, ["pos"] * 60, "only one class, 'pos'"),
        ({}, ["ab", "abc"], [0, 1], "range 5-8: the longest has 3"),
        ({}, "one string", [0], "list or one column"),
        ({}, ["fine text", float("nan")], [0, 1], "Document 1 is nan"),
        ({}, TEXTS, LABELS[1:], "60 documents and 59 labels"),
        ({}, [], [], "0 documents"),
        ({}, TEXTS, [None, *LABELS[1:]], "missing labels"),
        ({"alpha": 0}, TEXTS, LABELS, "above 0"),
        ({"kernel": "rbf"}, TEXTS, LABELS, "presence, intersection, spectrum"),
        ({"ngram_range": (8, 5)}, TEXTS, LABELS, "rising pair"),
        ({"ngram_range": (1, 65)}, TEXTS, LABELS, "within 1-64"),
        ({"weighting": "nb", "gram": "tiles"}, TEXTS, LABELS, "--gram implicit"),
    ],
)
def test_mistakes_are_named(options, X, y, message):
    with pytest.raises(InputError, match=message):
        StringKernelKDA(**options).fit(X, y)


def test_a_rectangle_is_not_a_training_kernel():
    with pytest.raises(ValueError, match="not symmetric"):
        KernelDiscriminantAnalysis().fit(string_kernel(NEW, TEXTS[:40]), NEW_LABELS)


def test_probabilities_need_calibration_and_are_calibrated(fitted):
    assert not hasattr(fitted, "predict_proba")
    texts, labels = texts_and_labels(3000, noise=0.6)
    model = StringKernelKDA(calibrate=True, gram="implicit").fit(texts[:1000], labels[:1000])
    odds = model.predict_proba(texts[1000:])
    np.testing.assert_allclose(odds.sum(axis=1), 1)
    right = model.classes_[odds.argmax(axis=1)] == labels[1000:]
    assert calibration_error(odds.max(axis=1), right) < 0.05


@pytest.mark.slow
def test_balanced_classes_find_the_rare_one():
    texts, labels = texts_and_labels(2400, noise=0.4)
    kept = [at for at in range(2000) if labels[at] == "pos" or at % 50 == 0]
    training, recalls = ([texts[at] for at in kept], [labels[at] for at in kept]), {}
    for weight in (None, "balanced"):
        model = StringKernelKDA(class_weight=weight, gram="implicit").fit(*training)
        recalls[weight] = recall_score(labels[2000:], model.predict(texts[2000:]), average=None)
    assert recalls["balanced"].min() > max(0.7, recalls[None].min() + 0.1)


@pytest.mark.slow
def test_tuning_finds_short_ngrams_where_long_ones_are_never_shared():
    chance = np.random.default_rng(0)
    alphabets = [list(map(chr, range(start, start + 60))) for start in (0x4E00, 0x4E30)]
    texts = ["".join(chance.choice(alphabets[at % 2], 12)) for at in range(100)]
    labels = np.arange(100) % 2
    with pytest.warns(CorpusWarning, match=r"\(100%\) share no n-gram.*Try --ngrams 1-3"):
        StringKernelKDA().fit(texts[:70], labels[:70]).predict(texts[70:])
    with warnings.catch_warnings(action="error", category=CorpusWarning):
        model = StringKernelKDA(ngram_range="auto", alpha="auto").fit(texts[:70], labels[:70])
        assert model.score(texts[70:], labels[70:]) > 0.9
    assert model.ngram_range_[0] == 1


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", reference.KERNELS)
def test_contributions_and_offset_add_up_to_the_score(kernel, classes):
    model = StringKernelKDA(kernel, weighting="nb").fit(*texts_and_labels(60, classes))
    texts = [*NEW, "superb superb  SUPERB", "İstanbul was superb", ""]
    scores = model.decision_function(texts)
    scores = scores if classes == 2 else scores.max(axis=1)
    for one, score, label in zip(model.explain(texts), scores, model.predict(texts), strict=True):
        assert (one.label, len(one.contributions)) == (label, len(one.text))
        assert one.contributions.sum() + one.offset == pytest.approx(score, abs=1e-9)


def test_explanations_and_phrases_point_at_the_opinion(fitted):
    (one,) = fitted.explain(["the plot was dreadful but the cast was excellent"])
    assert one.contributions.argmin() in range(13, 21)
    assert one.contributions.argmax() in range(39, 48)
    assert any("excellent" in phrase for phrase in fitted.phrases_["pos"])
    assert not any("excellent" in phrase for phrase in fitted.phrases_["neg"])


@pytest.mark.parametrize(
    "name", ["StringKernelKDA", "StringKernelSVC", "KernelDiscriminantAnalysis"]
)
def test_the_third_argument_of_fit_is_the_weights_and_groups_need_their_keyword(name):
    texts, labels = texts_and_labels(30)
    X, kind = dask_sk.string_kernel(texts) if name[0] == "K" else texts, getattr(dask_sk, name)
    weights = np.arange(30) % 3 + 1
    by_place, by_name, plain = (
        fitted.decision_function(X)
        for fitted in (
            kind().fit(X, labels, weights),
            kind().fit(X, labels, sample_weight=weights),
            kind().fit(X, labels),
        )
    )
    assert (np.array_equal(by_place, by_name), np.allclose(by_place, plain)) == (True, False)
    with pytest.raises(TypeError, match="positional"):
        kind().fit(X, labels, None, weights)
