"""A model says what it is, and is brought up to date."""

import datetime
import shutil
from pathlib import Path

import numpy as np
import pytest
from corpora import make_reviews, texts_and_labels, write_csv

import dask_sk

OLD, NEW = make_reviews(150), make_reviews(15, 3, seed=1)
TEXTS = texts_and_labels(30, 3, seed=2)[0]


@pytest.fixture(autouse=True)
def here(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write_csv("old.csv", OLD)
    write_csv("new.csv", NEW)


def test_status_says_what_a_model_is(monkeypatch, cli):
    monkeypatch.delenv("SOURCE_DATE_EPOCH")
    days = [datetime.datetime.now(datetime.UTC).date().isoformat()]
    options = {"learner": "ridge", "ngrams": "3-4", "calibrate": True, "max_features": 200}
    trained = dask_sk.train("old.csv", model="model", **options)
    days.append(datetime.datetime.now(datetime.UTC).date().isoformat())
    said = cli("status", "model", "--json").json
    same = ("learner", "ngrams", "alpha", "kernel", "classes", "documents", "features", "task")
    assert {key: said[key] for key in same} == {key: trained[key] for key in same}
    assert (said["bytes"], said["version"]) == (trained["model_bytes"], dask_sk.__version__)
    assert (said["class_documents"], said["date"] in days) == ({"neg": 75, "pos": 75}, True)
    for command in ("status", "verify"):
        shown = cli(command, "model").out
        assert "Learner: ridge, with probabilities." in shown
        assert "Other options: --max-features 200" in shown
        assert f"150 rows, with the SHA-256 {said['training_sha256']}" in shown


@pytest.mark.slow
def test_the_digest_follows_the_texts_and_labels_alone():
    def digest(rows, **options):
        dask_sk.train(write_csv("rows.csv", rows), model="model", **options)
        return dask_sk.status("model")["training_sha256"]

    rows = [row[:2] for row in OLD[:20]]
    others = [rows[1:], [(rows[0][0], "pos"), *rows[1:]], [("edited", "neg"), *rows[1:]]]
    assert len({digest(each) for each in (rows, *others)}) == 4
    dask_sk.StringKernelSVC().fit(*zip(*rows, strict=True)).save("saved")
    assert digest(rows, tile_size=7) == dask_sk.status("saved")["training_sha256"]


def test_a_model_of_the_first_release_says_what_it_can(cli):
    model = next((Path(__file__).parents[1] / "fixtures/format-1").glob("*/model.json")).parent
    said = dask_sk.verify(model)
    assert (said["ok"], said["date"], said["training_sha256"]) == (True, None, None)
    assert said["documents"] == sum(said["class_documents"].values()) > 0
    assert cli("status", model).status == cli("explain", model).status == 0


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"max_size": "50kB"}], ids=str)
def test_verify_finds_a_models_damage(cli, options):
    dask_sk.train("old.csv", model="model", **options)
    first, *_, last = sorted(Path("model/weights").glob("*/*/c.*"))
    assert dask_sk.verify("model")["arrays"] == len(
        list(Path("model").glob("weights/*/*/zarr.json"))
    )
    first.write_bytes(first.read_bytes()[::-1])
    shutil.rmtree(last.parent)
    said, keys = dask_sk.verify("model"), [f.parent.relative_to("model") for f in (first, last)]
    assert said["damaged"] + said["missing"] == [key.as_posix() for key in keys]
    assert (cli("verify", "model").status, dask_sk.status("model")["complete"]) == (1, False)
    Path("model/model.json").unlink()
    assert "There is no model at" in cli("status", "model").err


def test_train_says_when_it_replaces_a_model(cli):
    first, second = (cli("train", "old.csv", "--model", "model") for _ in range(2))
    assert "replace" not in first.err.replace(str(Path.cwd()), "")
    assert "holds a model, which is replaced once" in second.err
    assert "in place of the model that was there" in second.out


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"preset": "paper", "gram": "tiles"},
        {"gram": "implicit", "learner": "ridge"},
        {"preset": "paper", "weighting": "nb", "alpha": "auto"},
        {"gram": "implicit", "learner": "svm", "calibrate": True},
    ],
    ids=str,
)
def test_an_append_reuses_the_work_and_gives_a_fresh_runs_model(options):
    dask_sk.train("old.csv", "new.csv", model="fresh", **options)
    options = options | {"model": "model", "store": "store", "tile_size": 50}
    dask_sk.train("old.csv", **options)
    grown, again = (dask_sk.train("old.csv", "new.csv", append=True, **options) for _ in range(2))
    assert grown["classes"] == ["mixed", "neg", "pos"]
    bands = 1 if grown["preset"] == "paper" else 2
    assert (grown["segments_computed"], grown["segments_reused"]) == (bands, bands)
    assert (again["segments_computed"], again.get("tiles_computed", 0)) == (0, 0)
    if grown["gram"] == "tiles":
        assert (grown["tiles_computed"], grown["tiles_reused"]) == (4 * 4, 4 * 6)
    ours, fresh = (dask_sk.load_model(name).decision_function(TEXTS) for name in ("model", "fresh"))
    np.testing.assert_allclose(ours, fresh, atol=1e-4 * np.ptp(fresh))
    assert len({dask_sk.status(name)["training_sha256"] for name in ("model", "fresh")}) == 1
    assert dask_sk.verify("store")["ok"]


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_an_append_takes_one_longer_file_with_corrected_labels(preset):
    dask_sk.train("old.csv", model="model", store="store", preset=preset)
    write_csv("old.csv", [(OLD[0][0], "pos", ""), *OLD[1:], *NEW])
    grown = dask_sk.train("old.csv", model="model", store="store", append=True)
    assert (grown["preset"], bool(grown.get("tiles_reused"))) == (preset, preset == "paper")
    dask_sk.train("old.csv", model="fresh", preset=preset)
    ours, fresh = (dask_sk.load_model(name).decision_function(TEXTS) for name in ("model", "fresh"))
    np.testing.assert_allclose(ours, fresh, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("new.csv --store store --append", "give the old inputs first"),
        ("new.csv old.csv --store store --append", "give the old inputs first"),
        ("old.csv new.csv --append", "Give the --store of the earlier run"),
        ("old.csv new.csv --store absent --append", "There is no store at"),
        ("old.csv new.csv --store store", "train --append"),
    ],
)
def test_a_mistaken_append_loses_nothing(cli, words, message):
    dask_sk.train("old.csv", model="model", store="store")
    before = dask_sk.status("model"), dask_sk.status("store")
    ran = cli("train", *words.split(), "--model", "model")
    assert (ran.status, message in ran.err) == (2, True)
    assert (dask_sk.status("model"), dask_sk.status("store")) == before
