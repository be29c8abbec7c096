"""Answers and figures that must be right under any ordinary input, with no warning to rely on."""

import pickle
import random

import numpy as np
import pytest
import sklearn
from corpora import make_reviews, make_tagged, read_csv, texts_and_labels, write_csv
from sklearn.model_selection import GridSearchCV, cross_val_score

import dask_sk

UNKNOWN = ["", "😀😀😀😀😀😀", "совсем другой текст"]

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


def marks(labels, *more):
    """An indicator matrix of two labels that exclude each other, and any more columns."""
    return np.column_stack([np.array(labels) == "neg", np.array(labels) == "pos", *more])


@pytest.mark.parametrize("kind", [dask_sk.StringKernelRidgeClassifier, dask_sk.StringKernelSVC])
@pytest.mark.parametrize(
    ("rows", "options"),
    [(1, {}), (4, {}), (30, {}), (1, {"class_weight": "balanced"}), (1, {"calibrate": True})],
)
def test_a_label_that_cannot_be_learnt_is_not_given_far_beyond_its_rate(kind, rows, options):
    (texts, labels), (new, truth) = texts_and_labels(300), texts_and_labels(200, seed=1)
    stray = np.isin(np.arange(300), random.Random(rows).sample(range(300), rows))
    given = kind(**options).fit(texts, marks(labels, stray)).predict(new)
    assert given[:, 2].mean() <= 0.02 + 2.5 * rows / 300
    assert (given[:, :2] == marks(truth)).mean() > 0.85


@pytest.mark.parametrize(
    "kind", [dask_sk.StringKernelKDA, dask_sk.StringKernelSVC, dask_sk.StringKernelRidgeClassifier]
)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_text_with_no_known_ngram_gets_the_training_shares(kind, classes, tmp_path):
    texts, labels = (each[:-classes] + each[1::classes] for each in texts_and_labels(60, classes))
    model = kind(calibrate=True).fit(texts, labels)
    shares = [labels.count(name) / len(labels) for name in model.classes_]
    model.save(tmp_path / "model")
    for each in (model, dask_sk.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(each.predict_proba(UNKNOWN), [shares] * 3)
        assert each.predict(UNKNOWN).tolist() == ["pos"] * 3
    assert all(one.offset == one.score for one in model.explain(UNKNOWN))
    new, out = write_csv(tmp_path / "new.csv", [[text] for text in UNKNOWN]), tmp_path / "out.csv"
    dask_sk.predict(tmp_path / "model", new, min_probability=0.9, output=out)
    assert [(row["label"], float(row["p_neg"])) for row in read_csv(out)] == [
        ("", pytest.approx(labels.count("neg") / len(labels)))
    ] * 3


def test_several_labels_and_a_precomputed_kernel_get_the_shares_too(tmp_path):
    (texts, tags), weights = make_tagged(60), np.arange(60) % 4 + 1.0
    has = np.array([[tag in each for tag in ("books", "pos")] for each in tags])
    model = dask_sk.StringKernelSVC(calibrate=True).fit(texts, has, sample_weight=weights)
    model.save(tmp_path / "model")
    found = dask_sk.load_model(tmp_path / "model").predict_proba([""])
    np.testing.assert_allclose(found[0], np.average(has, 0, weights))
    kda = dask_sk.KernelDiscriminantAnalysis(calibrate=True)
    kda.fit(dask_sk.string_kernel(texts), has[:, 0])
    np.testing.assert_allclose(kda.predict_proba(np.zeros((1, 60)))[0], [2 / 3, 1 / 3], atol=0.02)


@pytest.mark.parametrize("task", ["classify", "multilabel"])
def test_each_of_the_top_classes_has_its_probability(task, tmp_path):
    corpus, out = write_csv(tmp_path / "in.csv", make_reviews(90, 3)), tmp_path / "out.csv"
    dask_sk.train(corpus, model=tmp_path / "model", task=task, learner="svm", calibrate=True)
    dask_sk.predict(tmp_path / "model", corpus, top=3, output=out)
    for row in read_csv(out):
        found = [row[f"top_{rank}_probability"] for rank in (1, 2, 3)]
        assert found == [row[f"p_{row[f'top_{rank}']}"] for rank in (1, 2, 3)]
        assert found == sorted(found, key=float, reverse=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "limit",
    [
        {"max_features": 60, "preset": "paper"},
        {"max_size": "18kB", "preset": "paper"},
        {"max_features": 200},
        {"max_size": "35kB"},
    ],
    ids=str,
)
def test_thresholds_and_probabilities_are_those_of_the_pruned_model(limit):
    (texts, labels), (new, truth) = texts_and_labels(400), texts_and_labels(600, seed=1)
    given = dask_sk.StringKernelSVC(**limit).fit(texts, marks(labels)).predict(new)
    assert np.abs(given.mean(axis=0) - 0.5).max() < 0.25
    model = dask_sk.StringKernelSVC(calibrate=True, **limit).fit(texts, labels)
    sureness = model.predict_proba(new).max(axis=1).mean()
    assert sureness == pytest.approx(model.score(new, truth), abs=0.06)


def test_two_labels_that_exclude_each_other_are_not_both_given_to_most():
    (texts, labels), (new, _) = (
        texts_and_labels(300, noise=1),
        texts_and_labels(200, seed=1, noise=1),
    )
    given = dask_sk.StringKernelRidgeClassifier().fit(texts, marks(labels)).predict(new)
    assert given.all(axis=1).mean() < 0.45


def test_a_limit_that_prunes_nothing_changes_nothing():
    texts, labels = texts_and_labels(40)
    whole, limited = (
        dask_sk.StringKernelSVC(calibrate=True, max_features=most).fit(texts, labels)
        for most in (None, 10**6)
    )
    np.testing.assert_array_equal(whole.predict_proba(texts), limited.predict_proba(texts))


@pytest.mark.parametrize("total", [1, 1e-6])
def test_weights_that_are_shares_count_by_their_ratios(total):
    (texts, labels), weights = texts_and_labels(91), np.arange(91) % 3 + 1.0
    counts, shares = (
        dask_sk.StringKernelSVC().fit(texts, labels, sample_weight=each).decision_function(texts)
        for each in (weights / weights.mean(), weights / weights.sum() * total)
    )
    np.testing.assert_allclose(shares, counts, atol=1e-5)


def test_a_solve_that_does_not_converge_saves_no_model(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("dask_sk.solvers.hinge.MAX_PASSES", 2)
    corpus = write_csv(tmp_path / "in.csv", make_reviews(60))
    ran = cli("train", corpus, "--model", tmp_path / "model", "--gram", "implicit")
    assert (ran.status, "Raise --alpha" in ran.err) == (2, True), ran.err
    assert not (tmp_path / "model").exists()


def noise(count):
    chance = random.Random(0)
    return [("".join(chance.choices("abcdefgh ", k=60)), chance.choice("01")) for _ in range(count)]


@pytest.mark.parametrize("task", ["classify", "regress", "multilabel"])
def test_equal_texts_stay_in_one_fold(task, tmp_path):
    rows = noise(60)
    corpus = write_csv(tmp_path / "in.csv", rows + [(text.upper(), y) for text, y in rows] * 2)
    result = dask_sk.evaluate(corpus, folds=5, task=task)
    assert result["test_documents_in_training"] == 0
    assert result.get("accuracy", result.get("micro_f1", 1 - result.get("rmse", 0))) < 0.75


def test_each_of_a_few_groups_is_left_out_though_they_share_texts(tmp_path):
    rows = noise(60)
    rows = [(*rows[at % 60], at // 20) for at in range(80)]
    result = dask_sk.evaluate(write_csv(tmp_path / "in.csv", rows), group_column="domain")
    assert (len(result["folds"]), result["test_documents_in_training"]) == (4, 0)
    assert max(fold["accuracy"] for fold in result["folds"]) < 0.8


def test_a_test_corpus_is_scored_without_its_repeats_too(tmp_path):
    rows = noise(90)
    training, test, new = (
        write_csv(tmp_path / f"{at}.csv", some)
        for at, some in enumerate((rows[:60], rows[30:], rows[60:]))
    )
    result = dask_sk.evaluate(training, test=test)
    assert result["without_repeats"] == dask_sk.evaluate(training, test=new)["accuracy"]


@pytest.mark.parametrize("scale", [1e-60, 1e20, 1e39, 1e99])
def test_a_regression_is_the_same_in_any_unit(scale, tmp_path):
    texts, stars = texts_and_labels(40)[0], np.arange(40) % 2 * 4.0 + 1
    expected = dask_sk.StringKernelRidge().fit(texts, stars).predict(texts)
    rows = list(zip(texts, stars * scale, strict=True))
    corpus = write_csv(tmp_path / "in.csv", rows)
    dask_sk.train(corpus, model=tmp_path / "model", task="regress")
    model = dask_sk.load_model(tmp_path / "model")
    np.testing.assert_allclose(model.predict(texts) / scale, expected, rtol=1e-4)
    one = model.explain(texts[:1])[0]
    assert (one.contributions.sum() + one.offset) / one.score == pytest.approx(1)
    result = dask_sk.evaluate(corpus, task="regress", folds=2, alpha="auto")
    assert (0 < result["rmse"] / scale < 2, result["pearson"] > 0.2) == (True, True)


def test_a_search_scores_with_vectors_or_is_refused():
    (texts, labels), vectors = texts_and_labels(30), np.eye(2)[np.arange(30) % 2]
    model = dask_sk.StringKernelSVC(embed_share=0.5)
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        GridSearchCV(model, {"alpha": [0.1, 1]}, cv=2).fit(texts, labels, vectors=vectors)
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(vectors=True).set_score_request(vectors=True)
        assert cross_val_score(model, texts, labels, cv=2, params={"vectors": vectors}).min() == 1


def test_an_output_never_spoils_a_model_or_another_output(cli, reviews, tmp_path):
    dask_sk.train(reviews, model=(model := tmp_path / "model"), store=tmp_path / "store")
    (tmp_path / "link.csv").symlink_to(tmp_path / "rows.csv")
    evaluate = ["evaluate", reviews, "--predictions"]
    for words, cause in [
        (["predict", model, reviews, "--output", model / "p.csv"], "is inside"),
        (["explain", model, "--output", model / "weights/p.html"], "is inside"),
        (["explain", model, reviews, "--output", f"{tmp_path}/out/"], "is the folder"),
        ([*evaluate, tmp_path / "store/p.csv", "--store", tmp_path / "store"], "is inside"),
        ([*evaluate, tmp_path / "rows.csv", "--report", tmp_path / "link.csv"], "of its own"),
    ]:
        before, ran = set(tmp_path.rglob("*")), cli(*words)
        assert (ran.status, cause in ran.err, set(tmp_path.rglob("*"))) == (2, True, before)
