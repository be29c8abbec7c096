"""The plan's forecast of memory and disk, against what a grid of jobs takes."""

import random
import re
import string
from pathlib import Path

import pytest
from corpora import write_csv

import dask_sk
from dask_sk.jobs.runtime import cluster
from dask_sk.jobs.runtime.resources import Resources
from dask_sk.storage.folder import Folder

GRID = {
    "tiles": (2500, 2, {"gram": "tiles", "tile_size": 1000}),
    "folds": (3000, 8, {"gram": "implicit", "folds": 10}),
    "classes": (800, 400, {"gram": "implicit", "ngrams": "2-4"}),
    "calibrated": (1500, 30, {"gram": "implicit", "learner": "ridge", "calibrate": True}),
    "tuned": (3000, 20, {"weighting": "idf", "alpha": "auto"}),
}


def write_corpus(path, documents, classes):
    """Random words, whose frequencies follow Zipf's law."""
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase, k=2 + at % 6)) for at in range(3000)]
    drawn = iter(chance.choices(words, [1 / (at + 1) for at in range(3000)], k=12 * documents))
    texts = (" ".join(next(drawn) for _ in range(12)) for _ in range(documents))
    return write_csv(path, [(text, f"c{at % classes}") for at, text in enumerate(texts)])


def bytes_in(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs Linux")
@pytest.mark.parametrize(("documents", "classes", "options"), GRID.values(), ids=GRID)
def test_the_forecast_is_within_30_percent(monkeypatch, tmp_path, documents, classes, options):
    corpus = write_corpus(tmp_path / "corpus.csv", documents, classes)
    options = options | {"preset": "paper"}

    def run(folder):
        if "folds" in options:
            return dask_sk.evaluate(corpus, store=folder / "store", **options)
        return dask_sk.train(corpus, store=folder / "store", model=folder / "model", **options)

    # On threads first, where every deletion can be seen. The worker then has nothing to compile.
    work, sizes, remove = tmp_path / "threads", [], Folder.remove
    plan = dask_sk.plan(corpus, store=work / "store", **options)
    assert not work.exists()
    with monkeypatch.context() as patch:
        patch.setattr(
            Folder, "remove", lambda *given: (sizes.append(bytes_in(work)), remove(*given))
        )
        result = run(work)
    status = dask_sk.status(work / "store")
    assert plan["disk_bytes"] == pytest.approx(max(sizes), rel=0.3)
    assert plan["model_bytes"] == pytest.approx(result.get("model_bytes", 0), rel=0.3)
    assert plan["store_bytes"] == pytest.approx(status["bytes"], rel=0.3)
    assert plan["files"] == pytest.approx(status["files"], abs=8)
    assert plan["tiles"] == result.get("tiles_computed", 0)

    with cluster.start_local(Resources(1, 1, 2 * 10**9)) as client, client.as_current():
        plan = dask_sk.plan(corpus, store=tmp_path / "worker/store", **options)
        run(tmp_path / "worker")
        (state,) = client.run(Path("/proc/self/status").read_text).values()
    used = 1024 * int(re.search(r"VmHWM:\s*(\d+)", state)[1])
    assert plan["memory_bytes"] == pytest.approx(used, rel=0.3)


def test_a_job_whose_checkpoints_would_fill_the_disk_is_refused(monkeypatch, tmp_path):
    corpus, store = write_corpus(tmp_path / "corpus.csv", 2000, 1000), tmp_path / "store"
    monkeypatch.setattr(Folder, "free_bytes", lambda _: 100_000_000)
    with pytest.raises(dask_sk.PlanError, match="of disk"):
        dask_sk.evaluate(corpus, store=store, preset="paper", folds=2)
    assert not store.exists()
