"""Training on rows: the same model however it runs, and the one that the other forms give."""

from pathlib import Path

import numpy as np
import pytest
from corpora import make_reviews, texts_and_labels, write_csv

import dask_sk
from dask_sk import StringKernelRidgeClassifier, StringKernelSVC
from dask_sk.jobs.forms import blocks, descending, rows
from dask_sk.jobs.runtime import workers


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    """Several shards and blocks, and a task for each epoch."""
    monkeypatch.setattr(rows, "_SHARD_CHARACTERS", (4000, 100_000))
    monkeypatch.setattr(blocks, "_BLOCK_CHARACTERS", (2000, 2000))
    monkeypatch.setattr(descending, "TASK_SECONDS", 0)


@pytest.fixture
def train(tmp_path):
    ordered = sorted(make_reviews(300, 3), key=lambda row: row[1])
    corpus = write_csv(tmp_path / "sorted.csv", ordered)

    def train(**options):
        options |= {"model": tmp_path / "model", "min_df": 2, "tolerance": 1e-3}
        result = dask_sk.train(corpus, **options)
        assert (result["gram"], result.get("tiles_computed")) == ("rows", None)
        files = (each for each in Path(result["model"]).rglob("*") if each.is_file())
        return result, {each: each.read_bytes() for each in files}

    return train


def test_the_model_depends_on_neither_threads_memory_timing_nor_workers(
    train, monkeypatch, request
):
    expected = train()[1]
    with monkeypatch.context() as patch:
        patch.setattr(workers, "CPU_COUNT", 5)
        patch.setattr(rows, "_MOST_CACHED", 0)
        patch.setattr(descending, "TASK_SECONDS", 60)
        assert train(tile_size=70)[1] == expected
    request.getfixturevalue("client")
    assert train()[1] == expected


def test_a_job_that_dies_in_a_solve_resumes_to_the_same_model(train, tmp_path, monkeypatch):
    (whole, expected), reach = train(), descending._Descent.reach

    def die_later(descent, state):
        reach(descent, state)
        if len(state.excess) == 6:
            raise KeyboardInterrupt

    monkeypatch.setattr(descending._Descent, "reach", die_later)
    with pytest.raises(KeyboardInterrupt):
        train(store=tmp_path / "store")
    monkeypatch.setattr(descending._Descent, "reach", reach)
    assert dask_sk.status(tmp_path / "store")["unfinished_passes"] >= 6
    resumed, model = train(store=tmp_path / "store")
    assert model == expected
    assert resumed["shards_computed"] == 0
    assert resumed["passes"] < whole["passes"]
    assert dask_sk.verify(tmp_path / "store")["ok"]
    assert not [each for each in (tmp_path / "store").rglob("*") if each.name == "rows"]


@pytest.mark.parametrize("kind", [StringKernelSVC, StringKernelRidgeClassifier])
@pytest.mark.parametrize(
    ("options", "is_weighted", "dimensions"),
    [
        ({"min_df": 2, "min_weight": 0.5}, False, 0),
        ({"min_df": 3, "ngram_range": (3, 10)}, True, 0),
        ({"min_df": 1, "weighting": "idf", "ngram_range": 1}, False, 0),
        ({"min_df": 1, "weighting": "none", "embed_share": 0.3}, False, 70),
    ],
)
def test_it_gives_the_implicit_forms_model(kind, options, is_weighted, dimensions):
    (texts, labels), chance = texts_and_labels(110, 3), np.random.default_rng(0)
    texts[4:7] = ["", "漢字漢字 😀", texts[0]]
    weights = chance.choice([0, 0.5, 1, 3], 80) if is_weighted else None
    vectors = chance.normal(size=(110, dimensions)) if dimensions else None
    scores = []
    for gram in ("rows", "implicit"):
        model = kind(gram=gram, calibrate=False, **options)
        model.fit(texts[:80], labels[:80], weights, vectors=vectors[:80] if dimensions else None)
        scores.append(model.decision_function(texts, vectors))
    np.testing.assert_allclose(*scores, atol=2e-5)


def test_a_tiny_alpha_is_left_to_a_solver_that_it_does_not_slow(reviews):
    forms = [dask_sk.plan(reviews, alpha=alpha)["gram"] for alpha in (0.01, 1e-5)]
    assert forms == ["rows", "implicit"]
