"""Answers that say how sure they are."""

import math

import numpy as np
import pytest
import reference
from corpora import make_reviews, read_csv, write_csv

import dask_sk

NEW = [*make_reviews(12, 3, seed=5), ("superb superb superb zzzzzz", "pos"), ("ЖЖЖЖЖЖЖ", "neg")]
NEW = [row[:2] for row in NEW]
TEXTS = [row[0] for row in NEW]

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


@pytest.fixture
def new(tmp_path):
    return write_csv(tmp_path / "new.csv", NEW)


def detailed(tmp_path, new, training, **options):
    dask_sk.train(training, model=tmp_path / "model", **options)
    dask_sk.predict(tmp_path / "model", new, output=tmp_path / "out.csv", details=True)
    return dask_sk.load_model(tmp_path / "model"), read_csv(tmp_path / "out.csv")


@pytest.mark.slow
@pytest.mark.parametrize("kernel", reference.KERNELS)
@pytest.mark.parametrize("classes", [2, 3])
def test_the_runner_up_the_margin_and_the_known_share(tmp_path, new, kernel, classes):
    known = make_reviews(60, classes)
    corpus = write_csv(tmp_path / "in.csv", known)
    model, rows = detailed(tmp_path, new, corpus, preset="paper", kernel=kernel)
    seen = set().union(*(reference.ngram_counts(row[0], (5, 8)) for row in known))
    assert list(rows[0]) == ["id", "label", "score", "runner_up", "margin", "known"]
    for row, text, scores in zip(rows, TEXTS, model.decision_function(TEXTS), strict=True):
        ranked = sorted(zip([0, scores] if classes == 2 else scores, model.classes_, strict=True))
        assert (row["runner_up"], row["label"]) == (ranked[-2][1], ranked[-1][1])
        assert float(row["margin"]) == pytest.approx(ranked[-1][0] - ranked[-2][0])
        own = reference.ngram_counts(text, (5, 8)).keys()
        assert float(row["known"]) == pytest.approx(len(own & seen) / len(own))


@pytest.mark.slow
def test_the_details_of_several_labels(tmp_path, new, tagged):
    options = {"task": "multilabel", "label_column": "tags", "label_separator": ";"}
    model, rows = detailed(tmp_path, new, tagged, **options)
    for row, scores in zip(rows, model.decision_function(TEXTS), strict=True):
        left = [pair for pair in zip(scores, model.classes_, strict=True) if pair[0] <= 0]
        assert row["runner_up"] == max(left)[1]
        assert float(row["margin"]) == pytest.approx(np.abs(scores).min())


@pytest.mark.slow
def test_the_details_of_grades_and_of_other_numbers(tmp_path, new, ratings):
    model, rows = detailed(tmp_path, new, ratings, task="regress", label_column="stars")
    for row, number in zip(rows, model.predict(TEXTS), strict=True):
        (near, first), (far, second) = sorted((abs(number - k), k) for k in range(1, 6))[:2]
        assert (row["label"], row["runner_up"]) == (str(first), str(second))
        assert float(row["margin"]) == pytest.approx(far - near)
    halves = write_csv(tmp_path / "halves.csv", [(t, at / 2) for at, t in enumerate(TEXTS)])
    _, rows = detailed(tmp_path, new, halves, task="regress")
    assert {(row["runner_up"], row["margin"]) for row in rows} == {("", "")}


@pytest.mark.slow
def test_a_single_row_with_no_known_ngram_is_counted(cli, tmp_path, reviews):
    cli("train", reviews, "--model", tmp_path / "model")
    many = write_csv(tmp_path / "many.csv", [*(row[:2] for row in make_reviews(99)), NEW[-1]])
    said = cli("predict", tmp_path / "model", many, "--output", tmp_path / "out.csv", "--json").json
    assert said["unseen"] == 1
    assert said["warnings"][0].startswith("1 of 100 documents (1%) shares no n-gram")


@pytest.mark.slow
def test_explain_gives_the_true_label_the_runner_up_and_the_probability(cli, tmp_path, new):
    training = write_csv(tmp_path / "in.csv", make_reviews(60, 3))
    _, rows = detailed(tmp_path, new, training, calibrate=True)
    said = dask_sk.explain(tmp_path / "model", new)["explanations"]
    for one, row, (_, true) in zip(said, rows, NEW, strict=True):
        assert (one["true"], one["runner_up"]) == (true, row["runner_up"])
        assert math.isclose(one["probability"], float(row[f"p_{row['label']}"]))
        assert math.isclose(one["margin"], float(row["margin"]))
    shown = cli("explain", tmp_path / "model", "-", "--limit", 1, stdin=new.read_text()).out
    odds, rival = said[0]["probability"], said[0]["runner_up"]
    assert f"true: neg, probability {odds:.1%}, runner-up: {rival}, margin" in shown


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("text\nsuperb story\nawful plot\n", []),
        ("text\nsuperb story\nawful plot\n", ["--label-column", "absent"]),
        ("text,label\nsuperb story,pos\nawful plot,pos|neg\n", []),
        ("text,label\nsuperb story,pos\n,\nawful plot,neg\n", []),
    ],
)
def test_explain_needs_no_sound_labels(cli, tmp_path, reviews, content, words):
    cli("train", reviews, "--model", tmp_path / "model", "--no-calibrate")
    (tmp_path / "new.csv").write_text(content)
    said = cli("explain", tmp_path / "model", tmp_path / "new.csv", *words, "--json").json
    assert {(one["true"], one["probability"]) for one in said["explanations"]} == {(None, None)}
