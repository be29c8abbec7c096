"""Each learner against scikit-learn's, on the kernel's explicit features."""

import pickle

import numpy as np
import pandas as pd
import pytest
import reference
from corpora import make_ratings, make_tagged, texts_and_labels
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer, normalize
from sklearn.svm import LinearSVC

import dask_sk
from dask_sk import (
    InputError,
    StringKernelKDA,
    StringKernelRidge,
    StringKernelRidgeClassifier,
    StringKernelSVC,
)
from dask_sk.options.registry import FORMS

NEW, NGRAMS = [*texts_and_labels(20, 3, seed=1)[0], ""], (2, 4)
TAGGED, TAGS = make_tagged(60)
MARKS = MultiLabelBinarizer().fit_transform(TAGS)
EXACT = {"tol": 1e-9, "max_iter": 100_000, "random_state": 0}
PEERS = {
    StringKernelSVC: LinearSVC(C=1 / (2 * 0.3), **EXACT),
    StringKernelRidgeClassifier: RidgeClassifier(0.3),
    StringKernelRidge: Ridge(0.3),
}
CLASSIFIERS = [StringKernelSVC, StringKernelRidgeClassifier]
DATA = {
    "two": texts_and_labels(60),
    "four": texts_and_labels(60, 4),
    "numbers": make_ratings(60),
    "several": (TAGGED, MARKS),
}
PAIRS = [
    *((kind, data) for kind in CLASSIFIERS for data in ("two", "four")),
    (StringKernelRidge, "numbers"),
]

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


def scores(model, *given, **more):
    return getattr(model, "decision_function", model.predict)(*given, **more)


@pytest.mark.slow
@pytest.mark.parametrize("gram", FORMS)
@pytest.mark.parametrize("extras", [False, True], ids=["plain", "weights and vectors"])
@pytest.mark.parametrize(("kind", "data"), PAIRS)
def test_it_equals_scikit_learns(kind, data, gram, extras):
    (texts, y), chance = DATA[data], np.random.default_rng(0)
    kernel = "intersection" if extras and gram != "rows" else "presence"
    x, weights, vectors = reference.explicit(texts + NEW, kernel, NGRAMS), None, [None, None]
    model = kind(kernel, NGRAMS, 0.3, preset="paper", gram=gram, tile_size=25)
    if extras:
        weights, vectors = chance.uniform(0.2, 4, 60), chance.standard_normal((len(x), 70))
        x, vectors = (
            np.hstack([0.6**0.5 * x, 0.4**0.5 * normalize(vectors)]),
            np.split(vectors, [60]),
        )
        model.set_params(embed_share=0.4)
    model.fit(texts, y, sample_weight=weights, vectors=vectors[0])
    if kind is StringKernelSVC and extras and data == "four":
        # liblinear's own one-against-the-rest is not a fit of each class alone, once weighted.
        each = (clone(PEERS[kind]).fit(x[:60], np.equal(y, c), weights) for c in model.classes_)
        expected = np.column_stack([one.decision_function(x[60:]) for one in each])
    else:
        expected = scores(clone(PEERS[kind]).fit(x[:60], y, weights), x[60:])
    np.testing.assert_allclose(scores(model, NEW, vectors[1]), expected, atol=2e-5)
    parts = [
        one.contributions.sum() + sum(one[5:]) + one.offset
        for one in model.explain(NEW, vectors[1])
    ]
    np.testing.assert_allclose(parts, expected.reshape(len(NEW), -1).max(axis=1), atol=2e-5)


@pytest.mark.slow
@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_several_labels_are_scikit_learns_scores_less_a_threshold_each(kind):
    x = reference.explicit(TAGGED + NEW, ngrams=NGRAMS)
    expected = OneVsRestClassifier(PEERS[kind]).fit(x[:60], MARKS).decision_function(x[60:])
    for y in (
        MARKS.tolist(),
        sparse.csr_array(MARKS),
        pd.DataFrame(MARKS == 1, columns=list("vwxyz")),
    ):
        model = kind(ngram_range=NGRAMS, alpha=0.3, preset="paper").fit(TAGGED, y)
        assert np.ptp(model.decision_function(NEW) - expected, axis=0).max() < 2e-5
        np.testing.assert_array_equal(model.predict(NEW), model.decision_function(NEW) > 0)
    assert model.classes_.tolist() == list("vwxyz")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "data"),
    [
        (StringKernelKDA(weighting="nb", rule="cosine"), "four"),
        (StringKernelKDA(alpha="auto", calibrate=True, class_weight="balanced"), "two"),
        (StringKernelSVC(weighting="idf", calibrate=True), "four"),
        (StringKernelRidgeClassifier(weighting="nb"), "several"),
        (StringKernelRidge(), "numbers"),
        # Tuning's solves are rough, and those of descent then depend on the order of the rows.
        (StringKernelRidge(weighting="nb", alpha="auto", gram="implicit"), "numbers"),
    ],
    ids=str,
)
def test_a_weight_of_two_equals_a_repeated_row(model, data):
    (texts, y), weights = DATA[data], np.random.default_rng(1).integers(0, 4, 60)
    repeated = clone(model).fit(np.repeat(texts, weights), np.repeat(y, weights, axis=0))
    expected = scores(repeated, NEW)
    weighted = clone(model).fit(texts, y, sample_weight=weights)
    np.testing.assert_allclose(scores(weighted, NEW), expected, atol=1e-4 * np.ptp(expected))


def test_the_cosine_rule_takes_the_least_angle_to_a_class_mean():
    texts, labels = texts_and_labels(63, 4, noise=0.8)
    kernel = reference.kernel(texts + NEW, texts)
    projections, _ = reference.kda(kernel[:63], labels, kernel)
    means = np.array(
        [projections[:63][np.equal(labels, c)].mean(axis=0) for c in sorted(set(labels))]
    )
    angles = (
        normalize(projections[63:] - means.mean(axis=0)) @ normalize(means - means.mean(axis=0)).T
    )
    model = StringKernelKDA(rule="cosine").fit(texts, labels)
    np.testing.assert_allclose(
        normalize(model.decision_function(NEW)), normalize(angles), atol=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_calibrated_one_predicts_its_likeliest(kind, class_weight):
    texts, labels = texts_and_labels(90, 3, noise=0.9)
    labels[:45] = ["neg"] * 45
    model, new = kind(calibrate=True, class_weight=class_weight), texts_and_labels(300, 3, 1, 1)[0]
    odds = model.fit(texts, labels).predict_proba(new)
    np.testing.assert_array_equal(model.classes_[odds.argmax(axis=1)], model.predict(new))
    np.testing.assert_allclose(odds.sum(axis=1), 1)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "data"), [*PAIRS[1::2], PAIRS[-1], (StringKernelSVC, "several")])
def test_it_is_searched_saved_and_pickled(tmp_path, kind, data):
    search = GridSearchCV(
        kind(ngram_range=(5, 8), weighting="idf"), {"alpha": [0.1, 1000]}, cv=2
    ).fit(*DATA[data])
    (model := search.best_estimator_).save(tmp_path / "model")
    for twin in (dask_sk.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        given = {name: each for name, each in model.get_params().items() if each is not None}
        assert (type(twin), given.items() <= twin.get_params().items()) == (kind, True)
        np.testing.assert_array_equal(scores(twin, NEW), scores(model, NEW))
        np.testing.assert_array_equal(twin.predict(NEW), model.predict(NEW))


@pytest.mark.slow
def test_a_constant_target_and_a_label_that_nobody_has():
    assert StringKernelRidge().fit(TAGGED, [0.1] * 60).predict(NEW) == pytest.approx(0.1)
    for kind in CLASSIFIERS:
        marks = np.c_[MARKS, np.zeros(60), np.ones(60)]
        assert kind().fit(TAGGED, marks).predict(NEW)[:, -2:].tolist() == [[0, 1]] * len(NEW)


def test_a_regressions_phrases_point_both_ways():
    phrases = StringKernelRidge().fit(*make_ratings(200)).phrases_
    assert ("superb" in phrases["high"], "awful" in phrases["low"]) == (True, True)


@pytest.mark.parametrize(
    ("model", "y", "more", "message"),
    [
        (StringKernelKDA(), MARKS, {}, "StringKernelSVC"),
        (StringKernelSVC(), TAGS, {}, "MultiLabelBinarizer"),
        (StringKernelSVC(), 2 * MARKS, {}, "indicator matrix"),
        (StringKernelRidge(), ["high"] * 60, {}, "numbers"),
        (StringKernelRidge(), [1] * 59 + [np.nan], {}, "row 59"),
        (StringKernelSVC(), MARKS, {"sample_weight": [1, 2]}, "shape"),
        (StringKernelSVC(), MARKS, {"sample_weight": [-1] * 60}, "negative"),
        (StringKernelSVC(), MARKS, {"sample_weight": [0] * 60}, "zero"),
        (StringKernelSVC(), MARKS[:, 0], {"sample_weight": MARKS[:, 0]}, "one class"),
        (StringKernelSVC(), MARKS, {"vectors": np.ones((59, 3))}, "60 documents"),
        (StringKernelSVC(embed_share=0.5), MARKS, {}, "add --embed"),
        (StringKernelSVC(embed="any"), MARKS, {"vectors": np.ones((60, 3))}, "not both"),
    ],
)
def test_mistakes_are_named(model, y, more, message):
    with pytest.raises(InputError, match=message):
        model.fit(TAGGED, y, **more)


def test_a_model_with_vectors_asks_for_them():
    model = StringKernelSVC(embed_share=0.5).fit(*DATA["two"], vectors=np.eye(60, 5))
    with pytest.raises(InputError, match="pass vectors="):
        model.predict(NEW)
    with pytest.raises(InputError, match="a row of 5 numbers"):
        model.predict(NEW, np.ones((len(NEW), 4)))
