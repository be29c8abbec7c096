"""A packaged model answers as dask-sk does."""

import shutil
from pathlib import Path

import dna
import numpy as np
import pandas as pd
import pytest
from corpora import make_intents, make_ratings, make_tagged, texts_and_labels
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import MultiLabelBinarizer

import dask_sk

FIXTURES = Path(__file__).parents[1] / "fixtures"
OLD = sorted(header.parent for header in FIXTURES.glob("format-*/*/model.json"))
TEXTS = [*texts_and_labels(8, 4, seed=1)[0], "", "漢字 😀", "\u0416"]
TAGGED, TAGS = make_tagged(60)
ODD = "ab supe漢字😀Éİıßﬁ좋\u1100\u1161\u0301\u0640\u200b\ufeff\ud800\x00\x85\t\r\n"
pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


def assert_answers_alike(model, estimator, texts=TEXTS):
    expected = estimator.predict(texts)
    if model.task == "regress":
        np.testing.assert_allclose(model.predict(texts), expected, atol=1e-5)
        return
    assert model.labels == estimator.classes_.tolist()
    if model.task == "multilabel":
        assert model.predict(texts) == [estimator.classes_[row > 0].tolist() for row in expected]
    else:
        assert model.predict(texts) == expected.tolist()
    scores, expected = model.scores(texts), estimator.decision_function(texts)
    np.testing.assert_allclose(
        scores if expected.ndim > 1 else scores @ [-1, 1], expected, atol=1e-5
    )
    assert model.is_calibrated == hasattr(estimator, "predict_proba")
    if model.is_calibrated:
        expected = estimator.predict_proba(texts)
        np.testing.assert_allclose(model.predict_proba(texts), expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("more", [{}, {"single_strand": True, "max_size": "20kB"}])
def test_a_model_of_sequences(ship, tmp_path, more):
    estimator = dask_sk.StringKernelSVC("gapped", **dna.SMALL, **more).fit(*dna.make_sequences(40))
    estimator.save(tmp_path)
    package, new = ship(tmp_path), dna.make_sequences(6, seed=1)[0]
    odd = [new[1].lower(), f"{new[2]}N{new[3]}", "".join(new) * 9, "N" * 20, "ACG", ""]
    assert_answers_alike(package.load(), estimator, new + odd)
    with pytest.raises(package.InputError, match="not a sequence of nucleotides"):
        package.load().predict(["A superb film"])


@given(texts=st.lists(st.text(ODD, max_size=40) | st.text(), min_size=1, max_size=5))
def test_any_text_gets_the_same_probabilities(package, fitted, texts):
    odds = package.load().predict_proba(texts)
    np.testing.assert_allclose(odds, fitted.predict_proba(texts), atol=1e-5)


@pytest.mark.parametrize(
    ("estimator", "corpus"),
    [
        (dask_sk.StringKernelKDA(kernel="intersection"), texts_and_labels(60, 4)),
        (dask_sk.StringKernelSVC(max_features=200, calibrate=False), texts_and_labels(60)),
        (dask_sk.StringKernelRidgeClassifier(max_size="60kB"), texts_and_labels(60, 3)),
        (dask_sk.StringKernelSVC(), (texts_and_labels(60)[0], [True, False] * 30)),
        (dask_sk.StringKernelSVC(), (TAGGED, MultiLabelBinarizer().fit_transform(TAGS))),
        (dask_sk.StringKernelRidge(kernel="spectrum"), make_ratings(60)),
    ],
    ids=["kda", "pruned", "quantised", "booleans", "multilabel", "regress"],
)
def test_every_kind_of_model_answers_alike(ship, tmp_path, estimator, corpus):
    estimator.fit(*corpus).save(tmp_path)
    assert_answers_alike(ship(tmp_path).load(), estimator)


@pytest.mark.parametrize(
    "folder",
    [each for each in OLD if each.name != "fused"],
    ids=lambda each: f"{each.parent.name}/{each.name}",
)
def test_every_earlier_format_answers_alike(ship, folder):
    assert_answers_alike(ship(folder).load(), dask_sk.load_model(folder))


def test_a_sparse_model_stays_sparse_and_answers_alike(ship, tmp_path):
    estimator = dask_sk.StringKernelSVC().fit(*make_intents(400, 35))
    estimator.save(tmp_path)
    package = ship(tmp_path)
    assert (package.FOLDER / "starts.npy").exists()
    assert_answers_alike(package.load(), estimator)


def test_top_ranks_the_probabilities(package, fitted):
    model, pairs = (
        package.load(),
        zip(fitted.classes_, *fitted.predict_proba(TEXTS[:1]), strict=True),
    )
    expected = [(name, pytest.approx(odds)) for name, odds in sorted(pairs, key=lambda p: -p[1])]
    assert model.top(TEXTS[0]) == expected[:1]
    assert model.top(TEXTS[0], 9) == expected


def test_texts_come_in_any_iterable_and_any_number(package, monkeypatch):
    model = package.load()
    expected = model.predict_proba(TEXTS)
    monkeypatch.setattr(package.inference.predictor, "_BATCH_SCORES", 6)
    for texts in (iter(TEXTS), np.array(TEXTS), pd.Series(TEXTS)):
        np.testing.assert_allclose(model.predict_proba(texts), expected)
    assert model.predict([]) == []
    assert model.predict_proba([]).shape == (0, 3)


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("predict", ["superb"], r"such as \[text\], not a str"),
        ("predict", [pd.DataFrame({"text": TEXTS})], "not a DataFrame"),
        ("predict", [{"text": "superb"}], "not a dict"),
        ("predict_proba", [["superb", None]], "Text 1 is None"),
        ("scores", [[b"superb"]], "Text 0 is b'superb'"),
        ("top", [["superb"]], "one text, not a list"),
        ("top", ["superb", 0], "k is 0"),
    ],
)
def test_mistaken_arguments_are_refused(package, method, arguments, message):
    with pytest.raises(package.InputError, match=message):
        getattr(package.load(), method)(*arguments)


@pytest.mark.parametrize(
    ("name", "message"), [("format-1/model", "--calibrate"), ("format-2/regressor", "numbers")]
)
def test_a_model_without_probabilities_says_why(ship, name, message):
    package = ship(FIXTURES / name)
    model = package.load()
    for call in (lambda: model.predict_proba([]), lambda: model.top("a"), package.load_fasttext):
        with pytest.raises(package.InputError, match=message):
            call()


def test_fasttexts_interface_for_one_text(package):
    model, ranked = package.load_fasttext(), package.load().top(TEXTS[0], 3)
    names, odds = [f"__label__{name}" for name, _ in ranked], [each for _, each in ranked]
    for kept, options in [
        (1, {}),
        (2, {"k": 2, "on_unicode_error": "replace"}),
        (3, {"k": -1}),
        (2, {"k": 9, "threshold": odds[1]}),
        (0, {"threshold": 1.0}),
    ]:
        labels, probabilities = model.predict(TEXTS[0], **options)
        assert labels == tuple(names[:kept])
        np.testing.assert_array_equal(probabilities, np.array(odds[:kept]), strict=True)
    with pytest.raises(ValueError, match="k is 0"):
        model.predict(TEXTS[0], 0)


def test_fasttexts_interface_for_a_list(package):
    model = package.load_fasttext()
    labels, probabilities = model.predict(TEXTS, 2, 0.3)
    assert type(probabilities) is list
    for text, names, odds in zip(TEXTS, labels, probabilities, strict=True):
        alone = model.predict(text, 2, 0.3)
        assert names == list(alone[0])
        np.testing.assert_allclose(odds, alone[1].astype(np.float32), 1e-6, strict=True)
    assert model.predict([]) == ([], [])
    names, sizes = model.get_labels(include_freq=True)
    assert names == model.labels == ["__label__négatif", "__label__좋음", "__label__so\nso"]
    assert sizes.tolist() == [21, 21, 20]


@pytest.mark.parametrize(
    ("damage", "verify"),
    [
        (lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], True),
        (lambda data: data.replace(b"<", b">", 1), True),
        (lambda data: data[:-4], True),
        (lambda data: data[:-4], False),
        (lambda data: b"", False),
    ],
    ids=["bit", "header", "short", "short-unverified", "empty-unverified"],
)
def test_damaged_weights_are_refused(package, tmp_path, monkeypatch, damage, verify):
    monkeypatch.setattr(package, "FOLDER", shutil.copytree(package.FOLDER, tmp_path / "model"))
    file = package.FOLDER / "values.npy"
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(package.DamagedError, match=r"values\.npy .* Install"):
        package.load(verify)
    file.unlink()
    with pytest.raises(package.DamagedError, match="missing"):
        package.load(verify)
