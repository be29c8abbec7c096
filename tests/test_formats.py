"""Stores and models of every released format, which must always open. Never rewrite them."""

import json
import shutil
from pathlib import Path

import joblib
import numpy as np
import pytest
import reference
from release import record
from release.comparing import assert_holds, but_the_blank

import dask_sk

FIXTURES = Path(__file__).parent / "fixtures"
NEW = ["a superb story", "dreadful 漢字 😀", ""]
NGRAMS = (3, 4)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES / "format-1", tmp_path / "fixture")


@pytest.fixture
def second(tmp_path):
    return shutil.copytree(FIXTURES / "format-2", tmp_path / "fixture")


def corpus(folder):
    rows = json.loads((folder / "corpus.json").read_text("utf-8"))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def test_the_store_opens_whole(folder):
    texts, _ = corpus(folder)
    assert dask_sk.verify(folder / "store")["ok"]
    for normalize in (True, False):
        stored = dask_sk.open_kernel(folder / "store", kernel="spectrum", normalize=normalize)
        expected = reference.kernel(texts, None, "spectrum", NGRAMS, normalize)
        np.testing.assert_allclose(stored, expected, atol=1e-7)
    exported = dask_sk.export(folder / "store", format="libsvm", output=folder / "out")
    assert exported["labels"] == {"mixed": 1, "neg": 2, "pos": 3}


@pytest.mark.parametrize(("gram", "pieces"), [("tiles", "tiles"), ("implicit", "shards")])
def test_training_reuses_the_store(folder, gram, pieces):
    options = {"store": folder / "store", "kernel": "spectrum", "ngrams": NGRAMS, "gram": gram}
    result = dask_sk.train(folder / "corpus.json", model=folder / "new", **options)
    # Format 1's index is of another kind, so it is made again.
    assert (result[f"{pieces}_computed"] > 0) == (gram != "tiles")
    assert dask_sk.verify(folder / "store")["ok"]
    new, old = (dask_sk.load_model(folder / name) for name in ("new", "model"))
    np.testing.assert_allclose(new.decision_function(NEW), old.decision_function(NEW), atol=1e-5)


def test_the_store_grows(folder):
    (folder / "more.json").write_text(json.dumps([{"text": text} for text in NEW[:2]]))
    assert dask_sk.kernel(folder / "more.json", store=folder / "store", append=True)["tiles_reused"]
    expected = reference.kernel(corpus(folder)[0] + NEW[:2], None, "spectrum", NGRAMS)
    np.testing.assert_allclose(
        dask_sk.open_kernel(folder / "store", kernel="spectrum"), expected, atol=1e-7
    )


def test_the_models_predict_as_the_reference(folder):
    texts, labels = corpus(folder)
    kernels = {
        "model": reference.kernel(texts + NEW, texts, "spectrum", NGRAMS),
        "weighted-model": reference.weighted_kernel(
            texts + NEW, texts, labels, "intersection", NGRAMS, "nb"
        ),
    }
    for name, kernel in kernels.items():
        model = dask_sk.load_model(folder / name)
        expected = reference.decisions(kernel[: len(texts)], labels, kernel[len(texts) :])
        np.testing.assert_allclose(model.decision_function(NEW), expected, atol=1e-6)
        assert model.phrases_["pos"]
    np.testing.assert_allclose(model.predict_proba(NEW).sum(axis=1), 1)
    shares = [labels.count(name) / len(labels) for name in model.classes_]
    np.testing.assert_allclose(model.predict_proba([""])[0], shares)


def test_an_index_of_format_2_is_reused(second):
    (texts, labels), options = corpus(second), {"gram": "implicit", "ngrams": NGRAMS}
    assert dask_sk.verify(second / "store")["ok"]
    result = dask_sk.train(
        second / "corpus.json", model=second / "new", store=second / "store", **options
    )
    assert (result["segments_computed"], result["shards_computed"]) == (0, 0)
    kernel = reference.kernel(texts + NEW, texts, ngrams=NGRAMS)
    expected = reference.decisions(kernel[: len(texts)], labels, kernel[len(texts) :])
    np.testing.assert_allclose(
        dask_sk.load_model(second / "new").decision_function(NEW), expected, atol=1e-6
    )


def test_models_of_format_2_answer_as_they_did(second):
    for name, recorded in json.loads((second / "answers.json").read_text()).items():
        assert json.loads((second / name / "model.json").read_text())["format_version"] == 2
        assert_holds(record.answers(dask_sk.load_model(second / name)), but_the_blank(recorded))
    # Its kernel is the identity, so a coefficient is ±2 / (1 + 0.2), and the vector has half.
    assert dask_sk.load_model(second / "fused").predict([""], [[3, 0]]) == pytest.approx(
        3 + 1 / 1.2
    )


def test_the_tries_of_format_3_are_reused_and_its_model_answers_as_it_did(tmp_path):
    third = shutil.copytree(FIXTURES / "format-3", tmp_path / "fixture")
    old, recorded = dask_sk.load_model(third / "model"), (third / "answers.json").read_text()
    assert_holds(record.answers(old), json.loads(recorded))
    assert dask_sk.verify(third / "store")["ok"]
    options = {"model": third / "new", "store": third / "store", "min_df": 2}
    assert dask_sk.train(third / "corpus.json", **options)["shards_computed"] == 0
    new = dask_sk.load_model(third / "new")
    np.testing.assert_allclose(new.decision_function(NEW), old.decision_function(NEW), atol=1e-4)


def test_a_sparse_model_and_its_pickle_answer_as_they_did():
    folder = FIXTURES / "sparse"
    recorded = json.loads((folder / "answers.json").read_text())["scores"]
    assert json.loads((folder / "model/model.json").read_text())["is_sparse"]
    for model in (dask_sk.load_model(folder / "model"), joblib.load(folder / "model.joblib")):
        np.testing.assert_allclose(model.decision_function(record.INTENTS), recorded, atol=1e-9)


@pytest.mark.parametrize("version", [2, 3, 4, 5, 6])
def test_a_model_runs_its_encoder_as_it_was_trained(version):
    """The encoder has a prompt, weights in a file of their own, and no pooling file."""
    folder = FIXTURES / "encoded"
    model = dask_sk.load_model(folder / f"format-{version}", embed=folder / "encoder")
    recorded = json.loads((folder / f"answers-{version}.json").read_text())
    assert dask_sk.status(folder / f"format-{version}")["format_version"] == version
    found = record.answers(model)
    del recorded["params"]["embed"]
    assert_holds(found, recorded if version > 2 else but_the_blank(recorded))


@pytest.mark.parametrize("part", ["model.json", "weights/*/values/c.0.0"])
def test_a_damaged_model_is_refused(folder, part):
    file = next((folder / "model").glob(part))
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(dask_sk.DamagedError, match="model"):
        dask_sk.load_model(folder / "model")
