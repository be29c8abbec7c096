"""Top-k accuracy and coverage are those of what `predict` writes."""

import numpy as np
import pytest
from corpora import make_intents, read_csv, write_csv
from sklearn.metrics import accuracy_score, top_k_accuracy_score

import dask_sk
from dask_sk.evaluation.metrics import true_ranks

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")

TEXTS, LABELS = make_intents(300, 8)
# Mislabelled rows reach the lower ranks, and blank ones get the training shares.
TEST = [
    *zip(TEXTS[200:], LABELS[200:260] + LABELS[:40], strict=True),
    *(("", label) for label in LABELS[:8]),
    *((text, "new") for text in TEXTS[:2]),
]


@pytest.fixture(autouse=True)
def here(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write_csv("train.csv", 2 * list(zip(TEXTS[:200], LABELS[:200], strict=True)))
    write_csv("test.csv", TEST)


def test_ranks_agree_with_scikit_learn():
    chance = np.random.default_rng(0)
    scores, truth = chance.random((200, 7)), chance.integers(7, size=200)
    for k in range(1, 7):
        assert np.mean(true_ranks(scores, truth) <= k) == top_k_accuracy_score(truth, scores, k=k)


def test_the_earlier_class_wins_a_tie_and_an_unlearnt_one_has_no_rank():
    scores = np.tile([1, 2, 1, -np.inf], (5, 1))
    assert true_ranks(scores, np.arange(5)).tolist() == [2, 1, 3, np.inf, np.inf]


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}], ids=str)
def test_the_figures_are_those_of_predict(options):
    dask_sk.train("train.csv", model="model", **options)
    asked = {"top": 8, "min_probability": 0.7}
    dask_sk.predict("model", "test.csv", output="out.csv", **asked)
    rows = [(row, label) for row, (_, label) in zip(read_csv("out.csv"), TEST, strict=True)]
    tops = {
        str(k): np.mean([label in [row[f"top_{n + 1}"] for n in range(k)] for row, label in rows])
        for k in (3, 5, 8)
    }
    answered = [(label, row["label"]) for row, label in rows if row["label"]]
    assert 0 < len(answered) < len(rows)
    for said in (
        dask_sk.evaluate("test.csv", model="model", **asked),
        dask_sk.evaluate("train.csv", test="test.csv", **asked, **options),
    ):
        assert said["top_k_accuracy"] == tops
        assert said["coverage"] == len(answered) / len(rows)
        assert said["selective_accuracy"] == accuracy_score(*zip(*answered, strict=True))


def test_in_folds_the_loosest_figures_are_the_accuracy(cli):
    words = ("evaluate", "test.csv", "--folds", 2, "--top", 1, "--min-probability", 0)
    said = cli(*words, "--json").json
    assert list(said["top_k_accuracy"]) == ["1", "3", "5"]
    assert said["top_k_accuracy"]["1"] == said["selective_accuracy"] == said["accuracy"]
    assert said["coverage"] == 1
    shown = cli(*words).out
    assert f"Top-3 accuracy: {said['top_k_accuracy']['3']:.2%}" in shown
    assert "Coverage at a probability of 0 or more: 100.00%" in shown


def test_two_classes_have_no_top_three_and_no_answer_has_no_accuracy(cli, two_classes):
    write_csv("odd.csv", [("", "neg"), ("", "pos"), ("", "third"), ("", "fourth")])
    words = ("evaluate", "odd.csv", "--model", two_classes, "--min-probability", 0.9)
    said = cli(*words, "--json").json
    assert (said["top_k_accuracy"], said["coverage"], said["selective_accuracy"]) == ({}, 0, None)
    assert cli(*words).status == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "regress", "top": 2}, "--top .* the task is regress"),
        ({"task": "multilabel", "min_probability": 0}, "--min-probability .* is multilabel"),
        ({"preset": "paper", "min_probability": 0.5}, "Add --calibrate"),
    ],
)
def test_a_figure_without_meaning_is_refused_before_reading(options, message):
    with pytest.raises(dask_sk.InputError, match=message):
        dask_sk.evaluate("missing.csv", **options)


def test_each_saved_model_must_have_probabilities(two_classes):
    dask_sk.train("train.csv", model="plain", calibrate=False)
    with pytest.raises(dask_sk.InputError, match="plain gives none"):
        dask_sk.evaluate("missing.csv", model=["plain", two_classes], min_probability=0.5)
