"""`evaluate` counts a test's near-duplicates in training, and keeps those of folds together."""

import os
from pathlib import Path

import numpy as np
import pytest
import reference
from corpora import make_ratings, make_tagged, read_csv, texts_and_labels, write_csv
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import f1_score, root_mean_squared_error
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import MultiLabelBinarizer

import dask_sk
from dask_sk.evaluation import training
from dask_sk.evaluation.folds import join_near_duplicates
from dask_sk.jobs.search import searching

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


def with_copies(texts, labels):
    """Rows of which the last 20 nearly repeat the first 20."""
    copies = [text.upper() + "!" * (1 + at % 3) for at, text in enumerate(texts[:20])]
    return list(zip([*texts, *copies], [*labels, *labels[:20]], strict=True))


ROWS = with_copies(*texts_and_labels(80, 3, noise=0.6))
TEXTS, LABELS = map(np.array, zip(*ROWS, strict=True))
KERNEL = reference.kernel(TEXTS)
ALIKE = KERNEL >= 0.8


@pytest.fixture(autouse=True)
def here(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, rows in (("all", ROWS), ("train", ROWS[:60]), ("test", ROWS[60:])):
        write_csv(f"{name}.csv", rows)


@pytest.fixture
def searches(monkeypatch):
    made, search = [], searching.Search
    monkeypatch.setattr(searching, "Search", lambda *a: made.append(a) or search(*a))
    return made


@pytest.fixture
def trained_on(monkeypatch):
    """The training mask of every solve."""
    masks, solve = [], training.Trainer.solve

    def noting(self, setting, splits, *rest):
        masks.extend(each.training for each in splits)
        return solve(self, setting, splits, *rest)

    monkeypatch.setattr(training.Trainer, "solve", noting)
    return masks


def answers():
    rows = read_csv("out.csv")
    return (np.array([row[name] for row in rows]) for name in ("true", "label"))


@pytest.mark.parametrize(
    ("threshold", "options"),
    [(0.8, {}), (0.97, {"preset": "paper"}), (0.3, {"lowercase": False, "pad": False})],
)
def test_the_similarity_is_the_same_whatever_the_model(threshold, options):
    asked = {"near_duplicates": threshold, "predictions": "out.csv", **options}
    near = dask_sk.evaluate("train.csv", test="test.csv", **asked)["near_duplicates"]
    matched, is_right = (KERNEL[60:, :60] >= threshold).any(axis=1), np.equal(*answers())
    assert 0 < near["documents"] == matched.sum()
    assert (near["among"], near["without"]) == (is_right[matched].mean(), is_right[~matched].mean())
    assert near["interval"][0] < near["without"] < near["interval"][1]


def micro_f1(*sides):
    labels = MultiLabelBinarizer().fit(cell.split(",") for cell in np.hstack(sides))
    truth, given = (labels.transform(filter(None, c.split(",")) for c in side) for side in sides)
    return f1_score(truth, given, average="micro")


@pytest.mark.parametrize("task", ["regress", "multilabel"])
def test_the_other_tasks_have_their_own_headline(task):
    texts, labels = make_ratings(80) if task == "regress" else make_tagged(80)
    rows = with_copies(texts, labels if task == "regress" else list(map(",".join, labels)))
    files = write_csv("a.csv", rows[:60]), write_csv("b.csv", rows[60:])
    asked = {"task": task, "near_duplicates": 0.8, "predictions": "out.csv"}
    near = dask_sk.evaluate(files[0], test=files[1], **asked)["near_duplicates"]
    truth, given = (each[:20] for each in answers())
    if task == "regress":
        scores = [float(row["score"]) for row in read_csv("out.csv")[:20]]
        expected = "rmse", root_mean_squared_error(truth.astype(float), scores)
    else:
        expected = "micro_f1", micro_f1(truth, given)
    assert near["documents"] == 20
    assert (near["measure"], near["without"]) == (expected[0], pytest.approx(expected[1]))


def test_rows_of_weight_zero_are_not_training():
    rows = [(*row, int(at >= 5)) for at, row in enumerate(ROWS[:60])]
    write_csv("train.csv", rows, ("text", "label", "weight"))
    write_csv("test.csv", [ROWS[0], *ROWS[60:]])
    asked = {"weight_column": "weight", "near_duplicates": 0.8}
    said = dask_sk.evaluate("train.csv", test="test.csv", **asked)
    assert (said["near_duplicates"]["documents"], said["test_documents_in_training"]) == (15, 0)


def test_a_test_of_nothing_but_copies_has_no_score_without_them(cli):
    words = ("evaluate", "train.csv", "--test", "train.csv", "--near-duplicates", 1)
    near = cli(*words, "--json").json["near_duplicates"]
    assert near.keys() == {"threshold", "documents", "measure", "among"}
    assert "60 of 60 test documents (100.0%) have a near-duplicate in training" in cli(*words).out


@pytest.mark.parametrize("options", [{}, {"group_column": "user", "alpha": "auto"}], ids=str)
def test_no_solve_parts_near_duplicates(trained_on, options):
    users = np.arange(len(ROWS)) // 2
    rows = [(*row, user) for row, user in zip(ROWS, users, strict=True)]
    write_csv("all.csv", rows, ("text", "label", "user"))
    near = dask_sk.evaluate("all.csv", folds=3, near_duplicates=0.8, **options)["near_duplicates"]
    assert (near["documents"], near["kept_together"], near["largest_group"]) == (0, 40, 2)
    linked = ALIKE | (users[:, None] == users) if options else ALIKE
    assert len(trained_on) > 3
    assert not any(linked[np.ix_(mask, ~mask)].any() for mask in trained_on)


def test_folds_stay_as_they_were_where_there_is_no_near_duplicate():
    plain, asked = (dask_sk.evaluate("train.csv", folds=3, near_duplicates=t) for t in (None, 0.8))
    assert asked["near_duplicates"]["kept_together"] == 0
    assert asked["folds"] == plain["folds"]


@pytest.mark.parametrize("weightless", [0, 9])
def test_a_report_counts_across_the_folds_and_changes_none(searches, weightless):
    rows = [(*row, int(at >= weightless)) for at, row in enumerate(ROWS)]
    write_csv("all.csv", rows, ("text", "label", "weight"))
    options = {"folds": 3, "lowercase": False, "weight_column": "weight"}
    plain = dask_sk.evaluate("all.csv", **options)
    assert not searches
    said = dask_sk.evaluate("all.csv", report="page.html", **options)
    splits = StratifiedKFold(3, shuffle=True, random_state=0).split(TEXTS, LABELS)
    count = sum(ALIKE[held][:, rest[rest >= weightless]].any(axis=1).sum() for rest, held in splits)
    assert 0 < said["near_duplicates"]["documents"] == count < 40
    assert f"{count} of 100 test documents" in Path("page.html").read_text()
    assert {key for key in plain if plain[key] != said[key]} == {"seconds"}


def test_a_store_serves_the_search_and_the_kernel():
    asked = {"folds": 3, "near_duplicates": 0.8, "report": "page.html", "store": "store"}
    first, second = (dask_sk.evaluate("all.csv", **asked) for _ in range(2))
    assert first["near_duplicates"] == second["near_duplicates"]
    assert dask_sk.verify("store")["ok"]


def test_a_vast_group_is_refused_with_its_cause(cli):
    largest = np.bincount(connected_components(KERNEL >= 0.1)[1]).max()
    ran = cli("evaluate", "all.csv", "--near-duplicates", 0.1)
    message = " ".join(ran.err.split())
    assert ran.status == 2
    assert f"Near-duplicates at 0.1 join {largest} of 100 documents into one group" in message
    assert "Raise --near-duplicates" in message


def test_only_the_groups_that_near_duplicates_spoil_are_refused():
    pairs = np.arange(12) // 2
    with pytest.raises(dask_sk.InputError, match="into 6 groups, and there are 7 folds"):
        join_near_duplicates(pairs, None, 7, 0.8)
    with pytest.raises(dask_sk.InputError, match="and --group-column join 12 of 12"):
        join_near_duplicates(pairs, list("aaaaaaaaabbb"), None, 0.8)
    assert len(set(join_near_duplicates(pairs, list("aaaaaaaabbbb"), None, 0.8))) == 2
    with pytest.warns(dask_sk.CorpusWarning, match="join 5 of 12 documents"):
        join_near_duplicates(np.arange(12).clip(4), None, 5, 0.8)


def test_saved_models_need_their_training_rows_and_share_one_search(cli, searches):
    dask_sk.train("train.csv", model="a")
    dask_sk.train("train.csv", model="b", preset="paper")
    for inputs, test in ((["missing.csv"], None), ([], "missing.csv")):
        with pytest.raises(dask_sk.InputError, match="needs the training rows"):
            dask_sk.evaluate(*inputs, test=test, model="a", near_duplicates=0.8)
    both = ("--model", "b", "--model", "a", "--near-duplicates", 0.8)
    ran = cli("evaluate", "train.csv", "--test", "test.csv", *both)
    assert ran.out.count("20 of 40 test documents (50.0%) have a near-duplicate") == 2
    assert len(searches) == 1


@pytest.mark.slow
@pytest.mark.skipif("DASK_SK_DATA" not in os.environ, reason="set DASK_SK_DATA")
def test_banking77():
    train, test = (
        Path(os.environ["DASK_SK_DATA"], f"banking77/{n}.csv") for n in ("train", "test")
    )
    said = dask_sk.evaluate(train, test=test, near_duplicates=0.8, calibrate=False)
    assert said["near_duplicates"]["documents"] == 320
