"""What the commands print, as people read it."""

import csv
import os
import pty
import re
import sys

import pytest
from corpora import make_reviews, write_csv

from dask_sk.cli import progress
from dask_sk.jobs.forms import solving
from dask_sk.jobs.forms.solving import Solves, Workload
from dask_sk.messages import show_number


@pytest.fixture(autouse=True)
def here(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_the_solve_gives_its_pass_and_the_time_left(monkeypatch, cli, reviews):
    monkeypatch.setattr(progress, "_LOG_SECONDS", -1)
    logged = cli("train", reviews, "--preset", "paper", "--model", "model").err
    assert re.search(r"solve: pass 9, [\d.]+ s, about [\d.]+ s left", logged)


@pytest.mark.slow
@pytest.mark.parametrize(
    "words", ["", "--learner svm", "--alpha auto --calibrate", "--weighting nb --tolerance 1e-3"]
)
def test_the_forecast_counts_the_work_that_is_done(monkeypatch, cli, reviews, words):
    """With a clock that ticks at each step."""
    lefts, note = [], solving.Forecast.note
    monkeypatch.setattr(solving, "monotonic", lambda: len(lefts))
    monkeypatch.setattr(solving.Forecast, "note", lambda *a, **k: lefts.append(note(*a, **k)))
    assert cli("evaluate", reviews, "--preset=paper", "--folds", 3, *words.split()).status == 0
    assert lefts[-1] == pytest.approx(0, abs=1e-6)
    assert 0.4 < lefts[len(lefts) // 2] / (len(lefts) / 2) < 2.5


def test_a_search_is_given_its_seconds(monkeypatch):
    clock = iter(range(0, 100, 10))
    monkeypatch.setattr(solving, "monotonic", lambda: next(clock))
    ahead = solving.Forecast(Workload([Solves(None, 4, 1, 1)], search_seconds=60))
    assert [ahead.note(1, is_search) for is_search in (True, True, False)] == [90, 80, 30]


@pytest.mark.parametrize(
    ("number", "shown"),
    [(0.012345678, "0.01235"), (-3.0, "-3"), (123456.78, "123457"), (1e-9, "1e-09")],
)
def test_a_number_has_sensible_digits(number, shown):
    assert show_number(number) == shown


@pytest.mark.slow
def test_scores_are_short_at_a_terminal_and_whole_in_a_pipe(cli, shell, reviews):
    cli("train", reviews, "--model", "model", "--no-calibrate")
    words = ["predict", "model", str(reviews), "--limit", "1"]
    score = list(csv.reader(cli(*words).out.splitlines()))[1][2]
    ours, theirs = pty.openpty()
    arguments = [sys.executable, "-m", "dask_sk", *words]
    actions = [(os.POSIX_SPAWN_DUP2, theirs, 1)]
    os.waitpid(os.posix_spawn(sys.executable, arguments, os.environ, file_actions=actions), 0)
    assert len(score) > 15
    assert os.read(ours, 1000).decode().split()[1] == f"0,neg,{float(score):.4g}"
    os.close(ours)
    os.close(theirs)


@pytest.mark.slow
def test_many_labels_are_not_one_line(cli):
    rows = [
        (f"{row[0]} topic{at % 77:03}", f"a long intent {at % 77}")
        for at, row in enumerate(make_reviews(231))
    ]
    write_csv("in.csv", rows)
    for words in (
        "train in.csv --model model",
        "predict model in.csv --output out.csv",
        "evaluate in.csv --model model",
        "explain model in.csv --limit 2",
        "status model",
    ):
        ran = cli(*words.split())
        lines = (ran.out + ran.err).splitlines()
        assert (ran.status, len(lines) < 50) == (0, True)
        assert max(line.count("a long intent") for line in lines) <= 3


@pytest.mark.slow
def test_one_document_is_singular(cli, reviews):
    cli("train", reviews, "--model", "model")
    write_csv("one.csv", [("ЖЖЖЖЖЖЖЖ", "pos"), ("", "")])
    said = ""
    for words in (
        "predict model one.csv --limit 1 --output out.csv",
        "evaluate one.csv --model model",
        f"evaluate {reviews} --test one.csv",
        "kernel one.csv --store store",
        "status store",
        "plan one.csv --sample 1",
    ):
        ran = cli(*words.split())
        said += ran.out + ran.err
        assert ran.status == 0
    assert "Read 1 document" in said
    assert not re.findall(r"(?<![\d,.-])1 (?:document|prediction|partition|other|\w* ?row)s", said)


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("--delta 0.5", "a lower --delta"),
        ("--delta 0", "a lower --min-df"),
        ("--delta 0 --min-df 1", "more documents"),
        ("--delta 0 --ngrams 1", "--ngrams 1-2"),
    ],
)
def test_subsumes_advice_can_be_followed(cli, words, advice):
    write_csv("in.csv", [("superb film", "pos"), ("awful plot", "neg")] * 6)
    ran = cli("subsume", "in.csv", "--output", "out", "--no-patterns", *words.split())
    assert f"try {advice}." in ran.out
