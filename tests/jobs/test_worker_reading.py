"""Files that workers read give what one process would: documents, reports and refusals alike."""

import io
import os
import random
import shutil
import sys
from collections import Counter
from dataclasses import asdict
from types import SimpleNamespace

import cloudpickle
import fsspec
import pandas as pd
import pytest

from dask_sk.errors import InputError
from dask_sk.inference.text import Preparation
from dask_sk.jobs import worker_reading
from dask_sk.jobs.reading import TrainingSet, read_documents
from dask_sk.jobs.runtime import cache
from dask_sk.jobs.runtime.progress import Progress
from dask_sk.jobs.runtime.session import Session
from dask_sk.options.groups import ClusterOptions, ReadOptions
from dask_sk.readers import examples
from dask_sk.readers.portable import portable
from dask_sk.readers.sources import Source
from dask_sk.storage.corpus import Corpus

WORDS = ["Good", "bad", "GÜZEL", "영화", "😀", "a,b", "12", " ", "\n"]
LABELS = {
    "classify": (["pos", "neg", "Pos", "NEG.", ""], ["rare", "a;b", "9"]),
    "regress": (["1", "2", "-4", "1,250", ""], ["3,5", "2.5", "1.250", "many"]),
    "multilabel": (["a", "b", "a,b", "B,c", ""], ["a;b"]),
}
OPTIONS = [
    *({"weight_column": "weight"}, {"group_column": "kind"}, {"domain_column": "kind"}),
    *({"id_column": "kind"}, {"where": ["kind=x"]}, {"skip_rows": "3"}, {"literal_labels": True}),
]
WRITERS = {
    ".csv": lambda frame, path: frame.to_csv(path, index=False),
    ".csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    ".parquet": pd.DataFrame.to_parquet,
    ".jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


class Said(Progress):
    def __init__(self):
        super().__init__()
        self.lines = []

    def say(self, message):
        self.lines.append(message)


def read_in(session, inputs, mode="required", **how):
    kernel = SimpleNamespace(preparation=Preparation(fold=True))
    options = SimpleNamespace(reading=ReadOptions(**how), kernel=kernel)
    return read_documents(session, options, inputs, mode, keeps_ids=True, keeps_case=True)


def outcome(session, inputs, mode="required", **how):
    """All that a reading gives, in order, or the message that refuses it."""
    try:
        read = read_in(session, inputs, mode, **how)
    except InputError as error:
        return str(error)
    return {
        "texts": [[*each, *each.lengths.tolist()] for each in (read.corpus, read.as_typed)],
        "labels": [list(read.labels), list(read.domains), read.groups],
        "ids": read.ids.take(range(len(read.corpus))),
        "weights": None if read.weights is None else read.weights.tolist(),
        "report": repr(asdict(read.report)),
        "columns": read.columns,
    }


@pytest.fixture
def opened_here(monkeypatch):
    """The files whose rows the client has read."""
    names, read = [], examples.RecordPass.read

    def spy(self, sources):
        names.extend(os.path.basename(each.name) for each in sources if self.sources)
        return read(self, sources)

    monkeypatch.setattr(examples.RecordPass, "read", spy)
    return names


@pytest.fixture
def compare(client, opened_here):
    """Hold the two ways equal. Give the outcome, the client's files, and what the job said."""

    def compare(inputs, mode="required", **how):
        with Session(progress=Said()) as session:
            alone = outcome(session.here(), inputs, mode, **how)
            opened_here.clear()
            assert outcome(session, inputs, mode, **how) == alone
        return SimpleNamespace(outcome=alone, here=opened_here, said=session.progress.lines)

    return compare


def write_tables(folder, rng, task):
    usual, odd = LABELS[task]

    def cells(rows, usual, odd):
        return [rng.choice(odd if rng.random() < 0.03 else usual) for _ in range(rows)]

    for number in range(rng.randint(2, 5)):
        rows, suffix = rng.choice([0, 1, 3, 12, 12]), rng.choice(list(WRITERS))
        columns = {
            rng.choice(["text", "review"]): [" ".join(rng.sample(WORDS, 3)) for _ in range(rows)],
            rng.choice(["label", "class"]): cells(rows, usual, odd),
            "kind": cells(rows, ["x", " y "], [""]),
            "weight": cells(rows, ["1", "2", "0,5", "1,250"], ["1.250", "-1"]),
        }
        WRITERS[suffix](pd.DataFrame(columns, dtype=str), folder / f"part{number}{suffix}")


@pytest.fixture
def parts(tmp_path):
    for number in range(3):
        rows = "".join(f"Text {number} {row},{'ab'[row % 2]}\n" for row in range(20))
        (tmp_path / f"{number}.csv").write_text(f"text,label\n{rows}")
    return sorted(tmp_path.glob("*.csv"))


@pytest.fixture
def a_task_each(monkeypatch):
    monkeypatch.setattr(worker_reading, "_TASK_BYTES", 1)


def test_random_tables_are_read_or_refused_as_in_one_process(compare, tmp_path, monkeypatch):
    kinds = Counter()
    for seed in range(60):
        rng, folder = random.Random(seed), tmp_path / str(seed)
        folder.mkdir()
        write_tables(folder, rng, task := rng.choice(list(LABELS)))
        monkeypatch.setattr(worker_reading, "_TASK_BYTES", rng.choice([1, 10_000]))
        how = {name: value for each in rng.sample(OPTIONS, 2) for name, value in each.items()}
        ran = compare([folder], rng.choice(["required", "optional"]), task=task, **how)
        kinds[type(ran.outcome), bool(ran.here)] += 1
    # A fault in one file is found again by the client. One that spans files need not be.
    assert kinds.keys() == {(dict, False), (str, True), (str, False)}


@pytest.mark.usefixtures("a_task_each")
@pytest.mark.parametrize(
    ("task", "second", "message"),
    [
        ("regress", "x,3.5\n", "0.csv, line 2, has the target '1,250'"),
        ("classify", "x,a\nx,b\n" * 5 + "x,A.\nx,B\n,99\n", "1.csv, only row 14"),
    ],
)
def test_checks_span_the_files_of_different_tasks(compare, tmp_path, task, second, message):
    first = 'x,"1,250"\n' if task == "regress" else "x,A\nx,b\n"
    for number, rows in enumerate([first, second]):
        (tmp_path / f"{number}.csv").write_text(f"text,label\n{rows}")
    ran = compare([tmp_path], task=task)
    assert message in ran.outcome
    assert not ran.here


def test_tiny_files_share_a_task(compare, tmp_path, monkeypatch):
    for number in range(30):
        (folder := tmp_path / ("pos", "neg", "unsup")[number % 3]).mkdir(exist_ok=True)
        (folder / f"{number}.txt").write_text(f"Text {number}")
    fetched, fetch = [], worker_reading._fetch
    monkeypatch.setattr(worker_reading, "_fetch", lambda *a: fetched.append(a) or fetch(*a))
    ran = compare([tmp_path])
    assert (len(fetched), len(ran.outcome["ids"]), ran.here) == (1, 20, [])


def test_a_large_result_comes_in_blocks(compare, parts, monkeypatch):
    monkeypatch.setattr(worker_reading, "_BLOCK_BYTES", 1000)
    assert not compare(parts).here


def test_blocks_that_a_worker_has_lost_are_read_by_the_client(compare, parts, monkeypatch):
    def forgetting(graph, part, start):
        if start > 1000:
            cache.release(graph.cache.job)
        return ask(graph, part, start)

    ask = worker_reading._ask_for_block
    monkeypatch.setattr(worker_reading, "_BLOCK_BYTES", 1000)
    monkeypatch.setattr(worker_reading, "_ask_for_block", forgetting)
    assert compare(parts).here == ["0.csv", "1.csv", "2.csv"]


@pytest.mark.usefixtures("a_task_each")
@pytest.mark.parametrize("is_there", [False, True])
def test_a_path_that_is_another_file_to_a_worker(compare, parts, tmp_path, monkeypatch, is_there):
    if is_there:
        (tmp_path / "theirs").write_text(parts[1].read_text().replace("Text", "Else"))
        shutil.copystat(parts[1], tmp_path / "theirs")

    def as_a_worker_sees(source):
        file = portable(source)
        theirs = Source(None, str(tmp_path / "theirs"), source.name, "csv")
        return file._replace(source=theirs) if source.path == str(parts[1]) else file

    monkeypatch.setattr(worker_reading, "portable", as_a_worker_sees)
    ran = compare(parts)
    assert ran.here == ["1.csv"]
    assert "The client read 1 file that a worker could not." in ran.said


def test_a_frame_between_files_keeps_its_place(compare, parts):
    ran = compare([parts[0], pd.read_csv(parts[1]), parts[2]])
    assert ran.here == ["The data frame"]
    assert ran.outcome["ids"] == list(map(str, range(60)))


def test_standard_input_is_read_by_the_client(client, parts, opened_here, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(parts[0].read_bytes())))
    with Session() as session:
        assert len(read_in(session, ["-", *parts[1:]]).corpus) == 60
    assert opened_here == ["standard input"]


@pytest.mark.parametrize("how", [{"limit": 30}, {"sample": 30}])
def test_a_limit_or_a_sample_counts_across_files(compare, parts, how):
    assert len(compare(parts, **how).outcome["ids"]) == 30


@pytest.mark.usefixtures("a_task_each")
def test_prodigys_answers_are_judged_by_all_the_files(compare, tmp_path):
    for label in "ab":
        rows = [{"text": "x", "label": label, "answer": each} for each in ("accept", "reject")]
        WRITERS[".jsonl"](pd.DataFrame(rows), tmp_path / f"{label}.jsonl")
    assert compare([tmp_path]).outcome["labels"][0] == ["a", "b"]


def test_no_secret_is_sent():
    def on_s3(given):
        s3 = SimpleNamespace(info=lambda _: {"size": 1, "ETag": "e"}, secret="hunter2")
        return portable(Source(s3, "bucket/a.csv", "s3://bucket/a.csv", given=given))

    assert b"hunter2" not in cloudpickle.dumps(file := on_s3("s3://bucket/*.csv"))
    assert file.root == "s3://bucket"
    assert on_s3("s3://key:hunter2@bucket/a.csv") is None
    assert portable(Source(fsspec.filesystem("memory"), "/a", "a", given="memory://a")) is None


def test_a_job_on_threads_starts_no_worker(parts):
    with Session(ClusterOptions(), starts_workers=True, prefers_threads=True) as session:
        assert len(read_in(session, parts).corpus) == 60
    assert list(session.progress.seconds) == ["read"]


def test_groups_are_numbered_as_they_come_and_not_by_pythons_salted_hash():
    with Corpus("dbadcbefg", Preparation()) as corpus:
        assert TrainingSet(corpus, None, None).groups.tolist() == [0, 1, 2, 0, 3, 1, 4, 5, 6]
