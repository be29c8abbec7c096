"""The exit statuses that docs/commands.md lists."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import dask_sk


@pytest.fixture(autouse=True)
def here(monkeypatch, reviews):
    monkeypatch.chdir(reviews.parent)


def test_a_mistake_is_2_and_damage_is_1(cli, monkeypatch):
    assert (cli("--version").status, cli("-h").status) == (0, 0)
    assert cli("train", "absent.csv", "--model", "new").status == 2
    assert cli("train", "reviews.csv").status == 2
    dask_sk.kernel("reviews.csv", store="store", ngrams=5)
    next(Path("store/counts").rglob("c.0.0")).unlink()
    assert cli("verify", "store").status == 1
    assert cli("export", "store", "--format", "text").status == 1
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1))
    assert cli("plan", "reviews.csv").status == 2


@pytest.mark.slow
def test_the_demo_replaces_no_file(cli):
    Path("train.csv").write_text("mine")
    ran = cli("demo", "--save", ".")
    assert (ran.status, "already has train.csv" in ran.err) == (2, True)
    assert Path("train.csv").read_text() == "mine"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (None, 141)]
)
def test_a_signal_and_a_closed_pipe(number, status):
    dask_sk.train("reviews.csv", model="model")
    os.mkfifo("pipe")
    process = subprocess.Popen(
        [sys.executable, "-m", "dask_sk", "predict", "model", "pipe"],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    # Opening the pipe waits until the command reads it.
    with open("pipe", "w") as pipe:
        if number:
            process.send_signal(number)
        else:
            process.stdout.close()
            pipe.write("a superb story\n")
    assert process.wait(120) == status
