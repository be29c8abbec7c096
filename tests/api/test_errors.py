"""Scoring and comparing saved models, and each row's answer."""

import numpy as np
import pytest
import reference
from corpora import make_reviews, read_csv, texts_and_labels, write_csv
from scipy.stats import binomtest
from sklearn.model_selection import StratifiedKFold

import dask_sk

TASKS = {
    "reviews": {},
    "ratings": {"task": "regress", "label_column": "stars"},
    "tagged": {"task": "multilabel", "label_column": "tags", "label_separator": ";"},
}

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


@pytest.fixture(autouse=True)
def here(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def halves(file):
    header, *lines = file.read_text().splitlines(keepends=True)
    for name, some in {"train.csv": lines[:90], "test.csv": lines[90:]}.items():
        file.with_name(name).write_text("".join([header, *some]))


@pytest.mark.slow
@pytest.mark.parametrize("corpus", TASKS)
def test_a_saved_model_scores_as_it_would_when_trained(request, corpus):
    halves(request.getfixturevalue(corpus))
    options = TASKS[corpus] | {"fold": corpus == "reviews", "lowercase": corpus != "ratings"}
    fresh = dask_sk.evaluate("train.csv", test="test.csv", predictions="a.csv", **options)
    dask_sk.train("train.csv", model="model", **options)
    column = {"label_column": options.get("label_column")}
    saved = dask_sk.evaluate("test.csv", model="model", predictions="b.csv", **column)
    shared = saved.keys() - {"model", "documents", "read", "seconds", "predictions"}
    assert {key: saved[key] for key in shared} == {key: fresh[key] for key in shared}
    assert read_csv("a.csv") == read_csv("b.csv")
    assert "test_documents_in_training" not in saved
    both = dask_sk.evaluate("train.csv", test="train.csv", model="model", **column)
    assert both["test_documents_in_training"] == 90
    dask_sk.predict("model", "test.csv", output="c.csv", details=True)
    for name in ("id", "label", "runner_up", "margin"):
        assert [row[name] for row in read_csv("b.csv")] == [row[name] for row in read_csv("c.csv")]


@pytest.mark.slow
@pytest.mark.parametrize("classes", [[0, 1], [0.0, 1.0], [False, True]], ids=str)
def test_a_model_from_python_meets_its_labels_in_a_file(classes):
    texts, labels = texts_and_labels(60)
    labels = [classes[each == "pos"] for each in labels]
    model = dask_sk.StringKernelSVC().fit(texts[:30], labels[:30])
    model.save("model")
    write_csv("test.csv", list(zip(texts[30:], labels[30:], strict=True)))
    accuracy = dask_sk.evaluate("test.csv", model="model")["accuracy"]
    assert accuracy == model.score(texts[30:], labels[30:])


def test_rows_are_answered_out_of_fold():
    texts, labels = map(np.array, texts_and_labels(60, 3, noise=0.5))
    write_csv("in.csv", list(zip(texts, labels, strict=True)))
    said = dask_sk.evaluate("in.csv", preset="paper", folds=3, predictions="out.csv")
    rows, kernel, names = read_csv("out.csv"), reference.kernel(texts), np.unique(labels)
    assert list(rows[0]) == ["id", "true", "label", "runner_up", "margin"]
    for rest, held in StratifiedKFold(3, shuffle=True, random_state=0).split(texts, labels):
        square, across = kernel[np.ix_(rest, rest)], kernel[np.ix_(held, rest)]
        for at, scores in zip(held, reference.kda(square, labels[rest], across)[1], strict=True):
            second, first = scores.argsort()[-2:]
            assert list(rows[at].values())[:4] == [str(at), labels[at], names[first], names[second]]
            assert float(rows[at]["margin"]) == pytest.approx(scores[first] - scores[second], 1e-3)
    assert set(said["suspects"]) == {row["id"] for row in rows if row["true"] != row["label"]}


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["kda", "ridge", "svm"])
@pytest.mark.parametrize("classes", [2, 4])
def test_changed_labels_are_the_first_suspects(learner, classes):
    rows = [[f"r{at}", *row[:2]] for at, row in enumerate(make_reviews(200, classes, noise=0))]
    for at in (11, 52, 133):
        rows[at][2] = rows[at + 1][2]
    write_csv("in.csv", rows, ("key", "text", "label"))
    said = dask_sk.evaluate("in.csv", folds=4, learner=learner, id_column="key")
    assert set(said["suspects"][:3]) == {"r11", "r52", "r133"}


def test_an_id_counts_the_rows_that_are_skipped(cli):
    rows = [[text, label * (at % 7 > 0)] for at, (text, label, _) in enumerate(make_reviews(50))]
    write_csv("in.csv", rows)
    assert cli("evaluate", "in.csv", "--folds", 2, "--predictions", "out.tsv").status == 0
    lines = [line.split("\t")[:2] for line in open("out.tsv").read().splitlines()[1:]]  # noqa: SIM115
    assert lines == [[str(at), label] for at, (_, label) in enumerate(rows) if label]


def test_two_models_are_compared_row_by_row(cli):
    test = make_reviews(150, 3, seed=1)
    write_csv("test.csv", test)
    dask_sk.train(write_csv("few.csv", make_reviews(12)), model="old", lowercase=False)
    dask_sk.train(write_csv("more.csv", make_reviews(90, 3)), model="new", learner="ridge")
    words = ("evaluate", "--model", "old", "--model", "new", "test.csv")
    said = cli(*words, "--predictions", "out.csv", "--json").json
    texts, true, _ = map(np.array, zip(*test, strict=True))
    old, new = (dask_sk.load_model(name).predict(texts) for name in ("old", "new"))
    gains, found = 1 * (new == true) - (old == true), said["comparison"]
    assert [m["accuracy"] for m in said["models"]] == [np.mean(old == true), np.mean(new == true)]
    assert said["accuracy"] == said["models"][1]["accuracy"]
    assert (found["fixed"], found["broken"]) == (sum(gains > 0), sum(gains < 0))
    assert found["difference"] == pytest.approx(gains.mean())
    assert 0 < found["interval"][0] < gains.mean() < found["interval"][1]
    assert found["p_value"] == pytest.approx(binomtest(found["fixed"], int(sum(gains != 0))).pvalue)
    assert found["changed"] == [
        {"id": str(at), "true": true[at], "first": old[at], "second": new[at]}
        for at in np.flatnonzero(old != new)
    ]
    assert [row["first_label"] for row in read_csv("out.csv")] == old.tolist()
    assert "The second is better: p < 0.0001 by McNemar" in cli(*words).out


@pytest.mark.slow
@pytest.mark.parametrize("corpus", TASKS)
def test_a_model_does_not_differ_from_itself(request, cli, corpus):
    halves(request.getfixturevalue(corpus))
    dask_sk.train("train.csv", model="model", **TASKS[corpus])
    column = ("--label-column", TASKS[corpus].get("label_column", "label"))
    words = ("evaluate", "test.csv", "--model", "model", "--model", "model", *column)
    found = cli(*words, "--json").json["comparison"]
    assert (found["interval"], found["p_value"], found["changed"]) == ([0, 0], 1, [])
    assert "cannot tell them apart" in cli(*words).out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--model model --ngrams 2-3", "so --ngrams has no use"),
        ("--model model --folds 3", "so --folds has no use"),
        ("--model model --model model --model model", "or two to compare"),
        ("--model model --task regress", "The tasks differ"),
        ("--model model --embed somewhere", "without an encoder"),
        ("--model absent", "There is no model at"),
        ("--model model --report model/model.json", "--report would replace"),
        ("--predictions reviews.csv", "--predictions would replace"),
        ("--predictions out.xlsx", "End it in .csv or .tsv"),
        ("--predictions -", "Give --predictions a file"),
        ("--predictions out.csv --report ./out.csv", "a file of its own"),
    ],
)
def test_a_mistake_is_refused_before_any_work(cli, reviews, words, message):
    dask_sk.StringKernelKDA().fit(*texts_and_labels(8)).save("model")
    ran = cli("evaluate", reviews, *words.split())
    assert (ran.status, message in ran.err, "Read " in ran.err) == (2, True, False)
