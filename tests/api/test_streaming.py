"""`predict MODEL -` answers each line before it waits for the next."""

import csv
import gzip
import io
import json
import subprocess
import sys

import pyarrow.parquet
import pytest
from corpora import texts_and_labels

import dask_sk

TEXTS, _ = texts_and_labels(6, seed=3)
OBJECTS = [
    json.dumps({"id": f"k{at}", "text": each, "of": {"a": []}}) for at, each in enumerate(TEXTS)
]
pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


class Caller(io.RawIOBase):
    """It sends one piece at a time, and notes how many rows it had been given by then."""

    def __init__(self, pieces, answers):
        self._pieces, self._answers, self.seen = iter(pieces), answers, []

    def readable(self):
        return True

    def readinto(self, buffer):
        self.seen.append(self._answers.getvalue().count(b"\n"))
        return io.BytesIO(next(self._pieces, b"")).readinto(buffer)


@pytest.fixture
def converse(two_classes, monkeypatch):
    def run(pieces, **options):
        caller = Caller(
            [p if isinstance(p, bytes) else p.encode() for p in pieces], out := io.BytesIO()
        )
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(caller)))
            patch.setattr(sys, "stdout", io.TextIOWrapper(io.BufferedWriter(out)))
            dask_sk.predict(two_classes, "-", **options)
            return caller.seen, list(csv.DictReader(io.StringIO(out.getvalue().decode())))

    return run


def check(rows, texts, model):
    scores = dask_sk.load_model(model).decision_function(texts)
    assert [float(row["score"]) for row in rows] == pytest.approx(scores.tolist())


@pytest.mark.parametrize(
    ("lines", "texts"),
    [
        (["", *TEXTS, " ", "BZh9", "a\tb", "a\rb"], None),
        (["a\rb", "text", "{"], None),
        ([f"__label__x {each}\r" for each in TEXTS], TEXTS),
        (OBJECTS, TEXTS),
    ],
)
def test_each_line_is_answered_before_the_next(converse, two_classes, lines, texts):
    seen, rows = converse(f"{line}\n" for line in lines)
    assert seen == list(range(1, len(lines) + 2))
    check(rows, texts or lines, two_classes)


def test_so_is_each_row_of_a_table(converse, two_classes):
    pieces = ["n;text\n", "007;superb\n", '8;"awful\n', 'waste"\n']
    seen, rows = converse(pieces, keep_columns="n")
    assert (seen, [row["n"] for row in rows]) == ([0, 0, 2, 2, 3], ["007", "8"])
    check(rows, ["superb", "awful waste"], two_classes)


def test_a_line_that_gives_no_row_holds_none_back(converse):
    pieces = [f"{OBJECTS[0]}\n\n", f"{OBJECTS[1]}\n{OBJECTS[2]}\n", OBJECTS[3]]
    seen, rows = converse(pieces, skip_rows=4)
    assert (seen, [row["id"] for row in rows]) == ([1, 2, 3, 3], ["k0", "k1", "k3"])


def test_lines_may_be_cut_anywhere_and_a_limit_waits_for_no_more(converse, two_classes):
    data = "superb é\nawful é\nunread\n".encode()
    seen, rows = converse([data[:8], data[8:17], data[17:21], data[21:]], limit=2)
    assert seen == [1, 1, 2]
    check(rows, ["superb é", "awful é"], two_classes)


def test_lines_that_come_together_are_scored_together(converse, monkeypatch):
    sizes, project = [], dask_sk.inference.Model.project
    noting = lambda model, texts: sizes.append(len(texts)) or project(model, texts)  # noqa: E731
    monkeypatch.setattr("dask_sk.inference.Model.project", noting)
    converse(["superb\n" * 2000, "awful\n"])
    assert sizes == [2000, 1]


def parquet_bytes():
    pyarrow.parquet.write_table(pyarrow.table({"text": TEXTS}), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (gzip.compress("\n".join(TEXTS).encode(), mtime=0x0A0A0A0A), {"encoding": "latin-1"}),
        ("\n".join(TEXTS).encode("utf-16"), {}),
        ("\r".join(TEXTS).encode(), {}),
        (json.dumps([{"text": each} for each in TEXTS], indent=1).encode(), {}),
        (json.dumps({"text": dict(enumerate(TEXTS))}).encode() + b"\n", {}),
        (
            ("\n" * 9 + "n,text\n" + "".join(f"1,{each}\n" for each in TEXTS)).encode(),
            {"input_format": "csv"},
        ),
        (json.dumps({"message": "ok", "data": [{"text": t} for t in TEXTS]}).encode() + b"\n", {}),
        (json.dumps({"comment": "mine", "all": TEXTS}).encode() + b"\n", {}),
        (parquet_bytes(), {}),
    ],
    ids=[
        "gzip",
        "utf-16",
        "returns",
        "array",
        "pandas",
        "late header",
        "wrapped",
        "list",
        "parquet",
    ],
)
def test_what_cannot_be_streamed_is_read_whole(converse, two_classes, data, options):
    for pieces in ([data], [data[:8], data[8:]]):
        check(converse(pieces, **options)[1], TEXTS, two_classes)


def test_the_lines_before_a_bad_one_are_answered(cli, two_classes):
    lines = [*OBJECTS[:2], "", "", '{"text": ["a", "b"]}', ""]
    ran = cli("predict", two_classes, "-", stdin="\n".join(lines))
    assert (ran.status, "standard input, line 5" in ran.err) == (2, True)
    assert [line[:2] for line in ran.out.splitlines()] == ["id", "k0", "k1"]
    assert "it is empty" in cli("predict", two_classes, "-", stdin="").err


@pytest.mark.slow
def test_a_coprocess_gets_each_answer_and_may_hang_up(two_classes):
    command = [sys.executable, "-m", "dask_sk", "predict", two_classes, "-"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        assert process.stdout.readline().startswith(b"id,label")
        for line, start in [(b"superb\n", b"0,pos"), (b"\n", b"1,"), (b"awful\n", b"2,neg")]:
            process.stdin.write(line)
            assert process.stdout.readline().startswith(start)
        process.stdout.close()
        process.stdin.write(b"unheard\n")
        assert (process.wait(60), process.stderr.read()) == (141, b"")
