"""`evaluate --suspects` writes a worksheet."""

from pathlib import Path

import pytest
from corpora import read_csv, texts_and_labels, write_csv

import dask_sk

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")

TEXTS, LABELS = texts_and_labels(90, 3, noise=0.5)


@pytest.fixture(autouse=True)
def here(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write_csv("in.csv", list(zip(TEXTS, LABELS, strict=True)), ("review", "mood"))


def evaluate(*inputs, **options):
    """The result, and the rows of its suspects, each with its row of the predictions."""
    said = dask_sk.evaluate(*inputs, suspects="suspects.csv", predictions="out.csv", **options)
    rows, answers = read_csv("suspects.csv"), read_csv("out.csv")
    assert [row["id"] for row in rows] == said["suspects"] != []
    return said, [(row, answers[int(row["id"])]) for row in rows]


def test_train_reads_the_suspects_back_once_they_are_filled_in():
    columns = {"text_column": "review", "label_column": "mood"}
    said, rows = evaluate("in.csv", folds=3, **columns)
    assert said["suspects_file"] == "suspects.csv"
    for row, answer in rows:
        assert (row["review"], row["mood"]) == (TEXTS[int(row["id"])], "")
        assert (row["given_label"], row["suggested_1"]) == (answer["true"], answer["label"])
        assert 1 / 3 <= float(row["probability_1"]) <= 1
    filled = [[*(row | {"mood": row["suggested_1"]}).values()] for row, _ in rows]
    write_csv("suspects.csv", filled, list(rows[0][0]))
    trained = dask_sk.train("in.csv", "suspects.csv", model="model", **columns)
    assert trained["documents"] == len(TEXTS) + len(rows)
    with pytest.raises(dask_sk.InputError, match="may hold labels"):
        evaluate("in.csv", **columns)
    dask_sk.evaluate("in.csv", model="model", suspects="saved.csv")
    assert Path("saved.csv").read_text().startswith("id,review,mood,")


@pytest.mark.parametrize(
    ("corpus", "options"),
    [
        ("ratings", {"task": "regress", "label_column": "stars"}),
        ("tagged", {"task": "multilabel", "label_column": "tags", "label_separator": ";"}),
    ],
)
def test_the_other_tasks(request, corpus, options):
    for row, answer in evaluate(request.getfixturevalue(corpus), folds=2, **options)[1]:
        assert (row["given_label"], row["suggested_1"]) == (answer["true"], answer["label"])
        assert "probability_1" not in row


def test_with_no_suspect_there_is_only_a_header(cli):
    write_csv("easy.csv", [(f"{x} {at}", x) for at in range(6) for x in ("superb", "awful")])
    ran = cli("evaluate", "easy.csv", "--folds", 2, "--suspects", "suspects.csv")
    assert "Suspects: suspects.csv" in ran.out
    assert len(Path("suspects.csv").read_text().splitlines()) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"suspects": "in.csv"}, "is an input"),
        ({"suspects": "-"}, "Give --suspects a file"),
        ({"suspects": "a.csv", "predictions": "a.csv"}, "a file of its own"),
    ],
)
def test_the_output_is_checked(options, message):
    with pytest.raises(dask_sk.InputError, match=message):
        dask_sk.evaluate("in.csv", **options)
