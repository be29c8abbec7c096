"""Small models, and answers that say how sure they are."""

import numpy as np
import pytest
from corpora import make_reviews, read_csv, texts_and_labels, write_csv
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import dask_sk
from dask_sk.inference.weights import Quantised

NEW = texts_and_labels(80, 4, seed=1, noise=0.7)[0]


@pytest.fixture
def corpus(tmp_path):
    return write_csv(tmp_path / "four.csv", make_reviews(200, 4))


@pytest.fixture
def new(tmp_path):
    return write_csv(tmp_path / "new.csv", [[text] for text in NEW])


@given(arrays(np.float32, (4, 4), elements=st.floats(-1024, 1024, width=32)), st.integers(3, 4))
def test_quantising_errs_by_under_a_hundredth_of_a_row_and_only_once(values, components):
    rounded = Quantised.of(values, components).values
    assert (np.abs(values).max(axis=1) / 100 + 1e-7 >= np.abs(rounded - values).T).all()
    np.testing.assert_array_equal(Quantised.of(rounded, components).values, rounded)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"preset": "paper"}, {}], ids=str)
@pytest.mark.parametrize("size", [50_000, 200_000])
def test_a_model_fills_its_size_and_says_what_that_cost(corpus, tmp_path, options, size):
    whole = dask_sk.train(corpus, model=tmp_path / "whole", **options)
    result = dask_sk.train(corpus, model=tmp_path / "model", max_size=size, **options)
    on_disk = sum(file.stat().st_size for file in (tmp_path / "model").rglob("*") if file.is_file())
    # Each n's table has room set aside for its metadata.
    assert (
        size - (8000 if options else 16_000)
        < result["model_bytes"]
        == on_disk
        <= size
        < whole["model_bytes"]
    )
    cost = result["shrinking"]
    assert (cost["measure"], cost["documents"]) == ("accuracy", 40)
    assert 0.6 < cost["before"] < cost["after"] + 0.2
    small, large = (dask_sk.load_model(tmp_path / name) for name in ("model", "whole"))
    assert np.mean(small.predict(NEW) == large.predict(NEW)) > 0.7


def test_an_estimator_holds_what_it_saves(tmp_path):
    model = dask_sk.StringKernelSVC(max_size="50kB").fit(*texts_and_labels(100, 3))
    model.save(tmp_path / "model")
    assert sum(file.stat().st_size for file in tmp_path.rglob("*") if file.is_file()) <= 50_000
    np.testing.assert_array_equal(
        dask_sk.load_model(tmp_path / "model").decision_function(NEW), model.decision_function(NEW)
    )


@pytest.mark.slow
def test_a_model_that_fits_is_left_whole_and_too_little_room_loses_nothing(cli, corpus, tmp_path):
    model, expected = tmp_path / "model", dask_sk.StringKernelKDA().fit(*texts_and_labels(200, 4))
    train = ("train", corpus, "--preset", "paper", "--model", model)
    assert "held-out training documents" in cli(*train, "--max-size", "1GB").out
    refused = cli(*train, "--max-size", "10kB")
    assert (refused.status, "Raise --max-size" in refused.err) == (2, True)
    np.testing.assert_allclose(
        dask_sk.load_model(model).decision_function(NEW), expected.decision_function(NEW), atol=1e-7
    )


def test_top_and_min_probability(cli, corpus, new, tmp_path):
    model, output = tmp_path / "model", tmp_path / "out.csv"
    dask_sk.train(corpus, model=model, learner="svm", calibrate=True)
    result = dask_sk.predict(model, new, output=output, top=3, min_probability=0.8)
    loaded, rows = dask_sk.load_model(model), read_csv(output)
    is_sure, scores = loaded.predict_proba(NEW).max(axis=1) >= 0.8, loaded.decision_function(NEW)
    assert [row["label"] for row in rows] == np.where(is_sure, loaded.predict(NEW), "").tolist()
    assert (
        0 < result["without_label"] == 80 - is_sure.sum() == 80 - sum(result["predicted"].values())
    )
    assert [[row[f"top_{k}"] for k in (1, 2, 3)] for row in rows] == loaded.classes_[
        np.argsort(-scores)[:, :3]
    ].tolist()
    assert [float(row["top_2_score"]) for row in rows] == pytest.approx(np.sort(scores)[:, -2])
    assert (
        cli("predict", model, new, "--top", 99)
        .out.partition("\n")[0]
        .endswith("top_4_score,top_4_probability")
    )


def test_min_probability_needs_probabilities(cli, corpus, new, tmp_path):
    dask_sk.train(corpus, model=tmp_path / "model", calibrate=False)
    ran = cli("predict", tmp_path / "model", new, "--min-probability", 0.5)
    assert (ran.status, ran.out, "--calibrate" in ran.err) == (2, "", True)
