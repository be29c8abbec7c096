"""What a reader decides, or refuses, reaches the user of a command."""

import csv
import io

import pytest
from corpora import read_csv, texts_and_labels, write_csv

import dask_sk

TEXTS, LABELS = texts_and_labels(40, noise=0)
FILLER = [f"item number {at // 2}" for at in range(40)]


def said(ran):
    assert ran.status == 0, ran.err
    return [row["label"] for row in csv.DictReader(io.StringIO(ran.out))]


@pytest.fixture
def titled(cli, tmp_path):
    """A file whose labels only its titles tell, and a model of both its text columns."""
    rows = list(zip(TEXTS, FILLER, LABELS, LABELS[::-1], strict=True))
    path = write_csv(tmp_path / "in.csv", rows, ("title", "text", "verdict", "label"))
    words = ["--text-column", "title", "--text-column", "text", "--label-column", "verdict"]
    assert cli("train", path, "--model", tmp_path / "model", *words).status == 0
    return path, tmp_path / "model"


def test_a_model_remembers_its_columns(cli, titled):
    path, model = titled
    assert said(cli("predict", model, path)) == LABELS
    assert dask_sk.evaluate(path, model=model)["accuracy"] == 1
    one = dask_sk.explain(model, path, limit=1)["explanations"][0]
    assert (one["text"], one["true"]) == (f"{TEXTS[0]} {FILLER[0]}", LABELS[0])
    assert said(cli("predict", model, path, "--text-column", "text")) != LABELS
    assert said(cli("predict", model, "-", stdin=TEXTS[0])) == LABELS[:1]


def test_a_file_that_lacks_a_model_s_columns_gets_a_message(cli, titled, tmp_path):
    other = write_csv(tmp_path / "new.csv", [[text] for text in TEXTS])
    ran = cli("predict", titled[1], other)
    assert (ran.status, "trained on the columns 'title', 'text'" in ran.err) == (2, True)
    assert said(cli("predict", titled[1], other, "--text-column", "text")) == LABELS


def test_two_models_are_each_scored_on_their_own_columns(titled, tmp_path):
    path, model = titled
    dask_sk.train(path, model=tmp_path / "blind", label_column="verdict")
    result = dask_sk.evaluate(path, model=[tmp_path / "blind", model])
    assert [each["accuracy"] for each in result["models"]] == [0.5, 1]


def test_a_model_remembers_stars_and_numbered_columns(cli, write, tmp_path):
    stars = [1 if label == "neg" else 5 for label in LABELS]
    path = write("a.csv", "".join(map("{},{},{}\n".format, stars, TEXTS, FILLER)))
    dask_sk.train(path, model=tmp_path / "model", text_column=["2", "3"], rating_column="1")
    assert dask_sk.evaluate(path, model=tmp_path / "model")["accuracy"] == 1
    assert cli("predict", tmp_path / "model", write("b.csv", "a,b\nc,d\n")).status == 2


def test_a_tab_parts_a_text_from_a_label_only_if_it_is_the_model_s(titled, write):
    for ending, rest in (("film", " film"), ("pos", "")):
        path = write("new.txt", "".join(f"{text}\t{ending}\n" for text in TEXTS))
        assert dask_sk.explain(titled[1], path)["explanations"][0]["text"] == TEXTS[0] + rest


def test_outputs_have_the_file_s_own_ids(cli, tmp_path):
    ids = [f"r{99 - at}" for at in range(40)]
    rows = list(zip(ids, TEXTS, LABELS, strict=True))
    path, out = write_csv(tmp_path / "in.csv", rows, ("id", "text", "label")), tmp_path / "out.csv"
    dask_sk.train(path, model=tmp_path / "model")
    dask_sk.predict(tmp_path / "model", path, output=out)
    assert [row["id"] for row in read_csv(out)] == ids
    dask_sk.evaluate(path, folds=2, predictions=out)
    assert [row["id"] for row in read_csv(out)] == ids


def test_a_model_of_literal_labels_is_explained_with_them(tmp_path):
    labels = ["US" if label == "pos" else "us" for label in LABELS]
    path = write_csv(tmp_path / "in.csv", list(zip(TEXTS, labels, strict=True)))
    dask_sk.train(path, model=tmp_path / "model", literal_labels=True)
    explained = dask_sk.explain(tmp_path / "model", path)["explanations"]
    assert [one["true"] for one in explained] == labels


def test_spellings_train_the_clean_file_s_model(cli, tmp_path):
    spelled = [label.upper() + "." if at < 6 else label for at, label in enumerate(LABELS)]
    for name, labels in (("clean", LABELS), ("typed", spelled)):
        path = write_csv(tmp_path / f"{name}.csv", list(zip(TEXTS, labels, strict=True)))
        ran = cli("train", path, "--model", tmp_path / name)
    assert "'neg', 'NEG.' are one class" in ran.err
    assert len({(tmp_path / name / "model.json").read_text() for name in ("clean", "typed")}) == 1


@pytest.mark.parametrize("task", ["classify", "multilabel"])
def test_labels_that_are_numbers_are_in_their_order(cli, task, tmp_path):
    rows = [(text, 2 if label == "neg" else 10) for text, label in zip(TEXTS, LABELS, strict=True)]
    path, model = write_csv(tmp_path / "in.csv", rows), tmp_path / "model"
    assert dask_sk.train(path, model=model, calibrate=True, task=task)["classes"] == ["2", "10"]
    first, second, *_ = csv.DictReader(io.StringIO(cli("predict", model, path).out))
    assert (list(first)[3:5], first["label"], second["label"]) == (["p_2", "p_10"], "2", "10")
    assert task == "multilabel" or float(first["score"]) < 0 < float(second["score"])


def test_the_flags_that_choose_rows_repeat_and_are_recorded(cli, reviews, tmp_path):
    words = ["--where", "domain=books", "--where", "domain=films", "--skip-rows", "2,3"]
    ran = cli("subsume", reviews, "--no-patterns", "--output", tmp_path / "out", "--json", *words)
    assert (ran.json["documents"], ran.json["settings"]["skip_rows"]) == (158, [2, 3])
    assert "--where domain=films --skip-rows 2" in (tmp_path / "out/report.html").read_text()


def test_a_refusal_is_the_user_s_mistake(write, cli, tmp_path):
    ran = cli("train", write("a.json", "[" * 20_000), "--model", tmp_path / "model")
    assert (ran.status, "nested more than" in ran.err) == (2, True)
