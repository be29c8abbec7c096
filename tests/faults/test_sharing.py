"""Jobs that share a process, a machine or a file system with others, living or dead."""

import errno
import fcntl
import os
import subprocess
import sys
import tempfile
import time
from threading import Event, Thread
from unittest.mock import Mock

import distributed
import joblib
import pytest
from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT
from threadpoolctl import threadpool_info

import dask_sk
from dask_sk.jobs.runtime.session import Session
from dask_sk.storage import replacing
from dask_sk.storage.temporary import partial_name

DYING = """
import os, sys
from dask_sk.cli.app import app
replace = os.replace
os.replace = lambda a, b: os.kill(os.getpid(), 9) if sys.argv[1] in str(b) else replace(a, b)
app(sys.argv[2:], obj={"starts_workers": False})
"""

SEARCH = """
import joblib, dask_sk, scipy.linalg
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_info
blas = lambda: [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]
texts, before = [f"review number {at}" for at in range(60)], blas()
for _ in range(3):
    with joblib.parallel_backend("threading"):
        cross_val_score(dask_sk.StringKernelKDA(), texts, [0, 1] * 30, cv=6, n_jobs=3)
    assert blas() == before
"""

pytestmark = pytest.mark.slow


def test_jobs_that_overlap_on_threads_give_blas_its_threads_back():
    def job(started, ending):
        with Session() as session:
            session.graph()
            started.set()
            ending.wait(60)

    # Not inside a limit of this thread's, with which no other thread could change it.
    before, events = threadpool_info(), [(Event(), Event()) for _ in range(2)]
    threads = [Thread(target=job, args=pair) for pair in events]
    for thread, (started, _) in zip(threads, events, strict=True):
        thread.start()
        started.wait(60)
    for thread, (_, ending) in zip(threads, events, strict=True):
        ending.set()
        thread.join()
    assert threadpool_info() == before


def test_a_search_on_threads_gives_blas_its_threads_back():
    done = subprocess.run([sys.executable, "-c", SEARCH], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("folder", ["store", "model"])
def test_an_empty_lease_is_taken_over_and_the_wait_is_named(shell, reviews, tmp_path, folder):
    dask_sk.train(reviews, store=tmp_path / "store", model=tmp_path / "model")
    (tmp_path / folder / ".lease").touch()
    words = ["--store", tmp_path / "store", "--model", tmp_path / "model", "--ngrams", 4]
    ran = shell("train", reviews, *words, timeout=90)
    assert (ran.status, f"release {tmp_path / folder}/.lease" in ran.err) == (0, True), ran.err


def test_a_lease_that_is_renewed_is_not_taken_over(monkeypatch, tmp_path):
    for name, seconds in {"_LEASE_SECONDS": 1, "_EMPTY_SECONDS": 0.2, "_POLL_SECONDS": 0.1}.items():
        monkeypatch.setattr(replacing, name, seconds)
    order = []

    def contend():
        with replacing.locked(tmp_path):
            order.append("second")

    with replacing.locked(tmp_path):
        (thread := Thread(target=contend)).start()
        time.sleep(2.5)
        order.append("first")
    thread.join()
    assert order == ["first", "second"]


def test_no_job_needs_flock(monkeypatch, reviews, tmp_path):
    for name in ("flock", "lockf"):
        monkeypatch.setattr(fcntl, name, Mock(side_effect=OSError(errno.ENOSYS, "not here")))
    for _ in range(2):
        dask_sk.train(reviews, store=tmp_path / "store", model=tmp_path / "model")
    assert dask_sk.verify(tmp_path / "store")["ok"]


@pytest.mark.parametrize(
    ("fatal", "words"),
    [
        ("/counts/", ["train", "--preset", "paper", "--model", "model"]),
        ("manifest.json", ["kernel", "--store", "store"]),
        ("/counts/", ["kernel", "--store", "store"]),
        ("model.json", ["train", "--model", "model"]),
        ("phrases.csv", ["subsume", "--no-patterns", "--output", "report"]),
        ("/tallies/", ["subsume", "--no-patterns", "--output", "report", "--store", "store"]),
    ],
)
def test_the_next_run_clears_what_a_killed_one_left(cli, reviews, monkeypatch, fatal, words):
    def leftovers():
        patterns = (".*.partial", "dask-sk-*", ".lease")
        return [each for pattern in patterns for each in reviews.parent.rglob(pattern)]

    monkeypatch.chdir(reviews.parent)
    (temporary := reviews.with_name("tmp")).mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    assert subprocess.run([sys.executable, "-c", DYING, fatal, *words, reviews]).returncode == -9
    assert leftovers()
    assert cli(*words, reviews).status == 0
    assert leftovers() == []


def test_what_may_have_a_living_owner_stays(reviews, tmp_path):
    dask_sk.kernel(reviews, store=(store := tmp_path / "store"))
    elsewhere, released = ".c.0.01234567-1-89abcdef.partial", ".c.0.0123456789ab.partial"
    names = [partial_name("c.0"), elsewhere, released, ".mine.partial"]
    for age, expected in {0: names, 8 * 24 * 3600: [names[0], names[-1]]}.items():
        for name in names:
            (file := store / "index" / name).touch()
            os.utime(file, (time.time() - age,) * 2)
        dask_sk.kernel(reviews, store=store)
        assert {each.name for each in store.glob("index/.*")} == set(expected)


def share(reviews):
    plan = dask_sk.plan(reviews)
    return plan["workers"] * plan["memory_limit"]


def test_a_plan_takes_only_its_share_of_a_worker_or_a_machine(reviews):
    where = {"processes": False, "dashboard_address": None, "n_workers": 2}
    with distributed.Client(memory_limit="2GB", threads_per_worker=2, **where) as client:
        assert 1e9 <= client.submit(share, reviews).result() < 1.3e9
    with distributed.Client(memory_limit=0, **where):
        assert share(reviews) <= MEMORY_LIMIT
    plans = joblib.Parallel(2)(joblib.delayed(dask_sk.plan)(reviews) for _ in range(2))
    assert plans[0]["memory_limit"] <= MEMORY_LIMIT / min(CPU_COUNT, 2)
