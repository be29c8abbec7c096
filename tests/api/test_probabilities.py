"""Probabilities, boundaries and the estimate that `train` gives, as users meet them."""

import numpy as np
import pytest
from corpora import make_ratings, make_reviews, make_tagged, texts_and_labels, write_csv
from sklearn.metrics import f1_score

import dask_sk
from dask_sk import StringKernelKDA, StringKernelRidgeClassifier, StringKernelSVC
from dask_sk.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")

KINDS = [StringKernelSVC, StringKernelRidgeClassifier, StringKernelKDA]
WORDS = "hi no yo ok k 👍 hey nah bye sure never hello thanks stop yes nope fine why go wait"
TEXTS = WORDS.split()


def calibrated(kind=StringKernelSVC, **options):
    return kind(ngram_range=(1, 5), calibrate=True, **options)


def skewed(count, classes=2, seed=0):
    """Noisy reviews, of which the negative ones are thinned to a fifth."""
    rows = make_reviews(count, classes, seed, noise=0.6)
    kept = [row for at, row in enumerate(rows) if row[1] != "neg" or at // classes % 5 == 0]
    return [row[0] for row in kept], np.array([row[1] for row in kept])


def tagged(count, seed=0):
    texts, tags = make_tagged(count, seed)
    return texts, np.array([[tag in each for tag in ("books", "neg", "pos")] for each in tags])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "labels", ["ab", "abc", "aaab", "aaaab", "abcdef", "aaaaabbc", "aabaaabaaaabaabaaaba"]
)
def test_a_tiny_corpus_gets_probabilities_and_keeps_its_own_rows_right(kind, labels):
    texts = TEXTS[: len(labels)]
    model = calibrated(kind).fit(texts, list(labels))
    odds = model.predict_proba(texts)
    assert "".join(model.predict(texts)) == labels
    assert "".join(model.classes_[odds.argmax(axis=1)]) == labels
    np.testing.assert_allclose(odds.sum(axis=1), 1)


@pytest.mark.parametrize("rows", [2, 4, 6, 20])
def test_a_tiny_corpus_of_several_labels_keeps_its_own_rows_right(rows):
    has = np.arange(rows)[:, None] % [2, 3] == 0
    np.testing.assert_array_equal(calibrated().fit(TEXTS[:rows], has).predict(TEXTS[:rows]), has)


def test_many_copies_of_a_few_texts_train():
    model = calibrated(class_weight="balanced").fit(["hi", "no", "no"] * 10, ["a", "b", "b"] * 10)
    assert model.predict(["hi", "no"]).tolist() == ["a", "b"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("classes", [2, 4])
def test_the_label_is_the_likeliest_class_and_as_often_right_as_it_says(kind, classes, tmp_path):
    new, truth = skewed(1500, classes, seed=1)
    calibrated(kind).fit(*skewed(600, classes)).save(tmp_path / "model")
    model = dask_sk.load_model(tmp_path / "model")
    odds, said = model.predict_proba(new), model.predict(new)
    np.testing.assert_array_equal(model.classes_[odds.argmax(axis=1)], said)
    assert odds.max(axis=1).mean() == pytest.approx(np.mean(said == truth), abs=0.05)


def test_probabilities_find_a_rare_class_that_the_sign_of_the_score_misses():
    training, (new, truth) = skewed(400), skewed(1500, seed=1)
    plain, likeliest = (
        StringKernelSVC(alpha=5, calibrate=each).fit(*training).predict(new)
        for each in (False, True)
    )
    assert (
        np.mean(plain[truth == "neg"] == "neg") < 0.1 < np.mean(likeliest[truth == "neg"] == "neg")
    )
    assert np.mean(likeliest == truth) > np.mean(plain == truth)


@pytest.mark.parametrize("kind", KINDS)
def test_a_class_weight_multiplies_the_odds_with_or_without_probabilities(kind):
    training, (new, _) = skewed(200), skewed(200, seed=1)
    plain, weighed = (calibrated(kind, class_weight=w).fit(*training) for w in (None, {"neg": 4}))
    before, after = (np.divide(*each.predict_proba(new).T) for each in (plain, weighed))
    np.testing.assert_allclose(after, 4 * before)
    without = kind(ngram_range=(1, 5), calibrate=False, class_weight={"neg": 4}).fit(*training)
    np.testing.assert_array_equal(without.predict(new), np.where(4 * before > 1, "neg", "pos"))


@pytest.mark.parametrize("classes", [2, 3])
def test_balanced_is_the_dictionary_of_inverse_sizes(classes):
    (texts, labels), (new, _) = skewed(200, classes), skewed(100, classes, seed=1)
    inverse = {name: 1 / np.sum(labels == name) for name in set(labels)}
    balanced, by_label = (
        calibrated(class_weight=each).fit(texts, labels).predict_proba(new)
        for each in ("balanced", inverse)
    )
    np.testing.assert_allclose(by_label, balanced, atol=1e-5)


def test_labels_are_named_by_value_or_as_typed_and_an_unknown_one_is_refused(cli, tmp_path):
    texts, labels = skewed(100)
    numbers = np.where(labels == "neg", 7, 10)
    by_value, as_typed, plain = (
        calibrated(class_weight=each).fit(texts, numbers).decision_function(texts)
        for each in ({7: 3}, {"7": 3}, None)
    )
    np.testing.assert_array_equal(by_value, as_typed)
    assert (by_value < plain).all()
    with pytest.raises(InputError, match=r"names 8, which no training document has.* 7, 10"):
        calibrated(class_weight={8: 3}).fit(texts, numbers)
    corpus = write_csv(tmp_path / "in.csv", list(zip(texts, labels, strict=True)))
    ran = cli("train", corpus, "--model", tmp_path / "model", "--class-weight", "bad=2")
    assert (ran.status, "'neg', 'pos'" in ran.err) == (2, True)


def test_several_labels_keep_their_cuts_and_their_probabilities_apart():
    training, (new, truth) = tagged(300), tagged(600, seed=1)
    model, weighed = (calibrated(class_weight=each).fit(*training) for each in (None, {1: 20}))
    plain = StringKernelSVC(ngram_range=(1, 5), calibrate=False).fit(*training)
    given, odds = model.predict(new), model.predict_proba(new)
    np.testing.assert_array_equal(given, plain.predict(new))
    np.testing.assert_allclose(odds.mean(axis=0), truth.mean(axis=0), atol=0.03)
    np.testing.assert_allclose(weighed.predict_proba(new), odds)
    assert np.sign(weighed.predict(new).sum(axis=0) - given.sum(axis=0)).tolist() == [0, 1, 0]


def test_train_foretells_its_accuracy_and_names_a_class_that_it_will_miss(tmp_path):
    rows, (new, truth) = make_reviews(400, noise=0.5), texts_and_labels(1000, seed=1, noise=0.5)
    rows = [(row[0], "stray" if at % 41 == 0 else row[1]) for at, row in enumerate(rows)]
    corpus, folder = write_csv(tmp_path / "in.csv", rows), tmp_path / "model"
    estimate = dask_sk.train(corpus, model=folder, calibrate=True)["estimate"]
    assert estimate["low"] < dask_sk.load_model(folder).score(new, truth) * 0.975 < estimate["high"]
    assert (estimate["measure"], estimate["documents"]) == ("accuracy", 400)
    assert estimate["rarely_found"] == [{"label": "stray", "recall": 0, "documents": 10}]


def test_train_foretells_a_regression_s_error(tmp_path):
    corpus = write_csv(tmp_path / "in.csv", list(zip(*make_ratings(600), strict=True)))
    estimate = dask_sk.train(corpus, model=tmp_path / "model", task="regress")["estimate"]
    new, truth = make_ratings(600, seed=1)
    error = np.sqrt(np.mean((dask_sk.load_model(tmp_path / "model").predict(new) - truth) ** 2))
    assert (estimate["measure"], estimate["documents"]) == ("rmse", 120)
    assert estimate["value"] == pytest.approx(error, rel=0.3)


def test_train_foretells_the_f1_of_several_labels(tmp_path):
    (texts, tags), (new, truth) = make_tagged(400), make_tagged(600, seed=1)
    corpus = write_csv(tmp_path / "in.csv", list(zip(texts, map(",".join, tags), strict=True)))
    estimate = dask_sk.train(corpus, model=tmp_path / "model", task="multilabel")["estimate"]
    model = dask_sk.load_model(tmp_path / "model")
    has = [[name in each for name in model.classes_] for each in truth]
    found = f1_score(has, model.predict(new), average="micro")
    assert (estimate["measure"], estimate["value"]) == ("micro_f1", pytest.approx(found, abs=0.03))


def test_too_few_documents_give_no_estimate(tmp_path):
    corpus = write_csv(tmp_path / "in.csv", [("a superb film", "pos"), ("an awful film", "neg")])
    assert "estimate" not in dask_sk.train(corpus, model=tmp_path / "model", calibrate=True)
