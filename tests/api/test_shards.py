"""`predict` into a folder: an output for each shard, whatever befalls the others or the job."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import fsspec
import pyarrow
import pyarrow.parquet
import pytest
from clusters import small_cluster
from corpora import read_lines, texts_and_labels, write_lines

import dask_sk
from dask_sk import CorpusWarning, InputError

TEXTS, _ = texts_and_labels(40, seed=2)
NAMES = ["a/part-0.jsonl.zst", "a/part-1.json.gz", "b/part-0.jsonl", "c.ndjson"]
FILTER = {"only": "pos", "keep_columns": "all"}


@pytest.fixture(autouse=True)
def shards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for at, name in enumerate(NAMES):
        write_lines(f"in/{name}", [{"text": TEXTS[n], "n": n} for n in range(at, 40, 4)])


@pytest.fixture(scope="module")
def liked(two_classes):
    answers = dask_sk.load_model(two_classes).predict(TEXTS)
    return {
        name: [n for n in range(at, 40, 4) if answers[n] == "pos"] for at, name in enumerate(NAMES)
    }


def files(folder="out"):
    found = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return sorted(str(path) for path in found if path.parts[0] != ".dask-sk")


def kept(folder="out"):
    return {name: [row["n"] for row in read_lines(f"{folder}/{name}")] for name in files(folder)}


def totals(result):
    return {key: each for key, each in result.items() if key not in ("shards", "seconds")}


@pytest.mark.parametrize("given", ["in", "in/", "in/*", "in/**/*.*", "file://{}/in"])
def test_each_shard_has_an_output_of_its_name(two_classes, liked, given, tmp_path):
    result = dask_sk.predict(two_classes, given.format(tmp_path), output="out", **FILTER)
    assert kept() == liked
    count = sum(map(len, liked.values()))
    assert (result["documents"], result["written"], result["ok"]) == (40, count, True)
    assert result["predicted"] == {"neg": 40 - count, "pos": count}
    for name in NAMES:
        assert (
            Path("in", name).read_bytes()[:2] == Path("out", name).read_bytes()[:2]
            or not liked[name]
        )
    assert len(list(dask_sk.read_corpus("out"))) == count


def test_a_shard_keeps_its_delimiter_codec_and_schema(two_classes):
    os.makedirs("tables/label=x")
    Path("tables/a.csv").write_text("text;code\nsuperb, a gem;007\n")
    Path("tables/empty.csv").write_text("text,code\n")
    Path("tables/empty.jsonl").touch()
    given = pyarrow.table({"text": ["superb"], "n": pyarrow.array([1], "int8")})
    pyarrow.parquet.write_table(given, "tables/label=x/1.parquet", compression="zstd")
    pyarrow.parquet.write_table(given[:0], "tables/label=x/0.parquet", compression="none")
    with pytest.warns(CorpusWarning, match="names differ between the outputs"):
        assert dask_sk.predict(two_classes, "tables", output="out/", keep_columns="all")["ok"]
    assert Path("out/a.csv").read_text().splitlines()[1].startswith("superb, a gem;007;0;pos;")
    assert Path("out/empty.csv").read_text() == "text,code,id,label,score,p_neg,p_pos\n"
    assert Path("out/empty.jsonl").read_text() == ""
    about = pyarrow.parquet.read_metadata("out/label=x/1.parquet")
    assert about.row_group(0).column(0).compression == "ZSTD"
    shutil.move("out/label=x", "hive/label=x")
    (row,) = pyarrow.parquet.read_table("hive").to_pylist()
    assert (row["n"], row["label"], row["predicted_label"]) == (1, "x", "pos")


def test_a_format_that_is_not_written_must_be_changed(two_classes):
    Path("a.txt").write_text("superb\nawful\n")
    with pytest.raises(InputError, match=r"a\.txt is in the format lines.*--output-format"):
        dask_sk.predict(two_classes, "in", "a.txt", output="out")
    assert not os.path.exists("out")
    dask_sk.predict(two_classes, "in/a", "a.txt", output="out", output_format="tsv", **FILTER)
    assert files() == ["a.tsv", "part-0.tsv.zst", "part-1.tsv.gz"]
    assert [record.text for record in dask_sk.read_corpus("out/a.tsv")] == ["superb"]


def test_outputs_of_one_row_or_none_can_be_filtered_again(two_classes):
    write_lines("few/0.json.gz", [{"text": "awful waste"}])
    write_lines("few/1.json.gz", [{"text": each, "of": {"a": [1]}} for each in ("superb", "awful")])
    dask_sk.predict(two_classes, "few", output="out", **FILTER)
    assert dask_sk.predict(two_classes, "out", output="again", **FILTER)["ok"]
    assert [record.text for record in dask_sk.read_corpus("again")] == ["superb"]
    notes = dask_sk.predict(two_classes, "few/1.json.gz", output="out")["read"]["notes"]
    assert "Earlier runs' other outputs are still there: '0.json.gz'." in notes


def test_a_rerun_does_only_what_has_changed(two_classes, liked, tmp_path):
    def run(model=two_classes, **more):
        result = dask_sk.predict(model, "in", output="out", **FILTER | more)
        return result["shards"]["written"], totals(result)

    _, first = run()
    assert run() == (0, first)
    os.remove("out/c.ndjson")
    os.truncate("out/b/part-0.jsonl", 1)
    Path("out/.dask-sk/a/part-0.jsonl.zst.done").write_text("{")
    assert run() == (3, first)
    assert kept() == liked
    Path("in/c.ndjson").write_text(Path("in/c.ndjson").read_text().replace('"n": 3}', '"n": 9}'))
    assert run()[0] == 1
    assert [run(min_probability=0.6)[0], run(skip_rows="1")[0], run(skip_rows="1")[0]] == [4, 4, 0]
    model = dask_sk.load_model(two_classes).set_params(alpha=5).fit(*texts_and_labels(40))
    assert [run()[0], run(shutil.copytree(two_classes, tmp_path / "copy"))[0]] == [4, 0]
    model.save(tmp_path / "copy")
    assert run(tmp_path / "copy")[0] == 4


def test_a_bad_shard_is_named_and_the_others_finish(cli, two_classes, liked):
    whole = Path("in", NAMES[0]).read_bytes()
    Path("in", NAMES[0]).write_bytes(whole[:-9])
    Path("in/d.jsonl").write_text('{"text": "superb"}\n{"text": \n')
    os.symlink("nowhere", "in/e.jsonl")
    ran = cli(
        "predict", two_classes, "in", "--output", "out", "--only", "pos", "--keep-columns", "n"
    )
    assert (ran.status, "3 written, 0 reused, 3 failed" in ran.out) == (1, True)
    assert f"in/{NAMES[0]} is damaged" in ran.err
    assert "in/d.jsonl, line 2, is not valid" in ran.err
    assert kept() == {name: liked[name] for name in NAMES[1:]}
    Path("in", NAMES[0]).write_bytes(whole)
    os.remove("in/e.jsonl")
    with pytest.warns(CorpusWarning, match="in/d.jsonl"):
        result = dask_sk.predict(two_classes, "in", output="out", only="pos", keep_columns="n")
    assert (result["ok"], list(result["shards"]["failed"])) == (False, ["in/d.jsonl"])
    assert (result["shards"]["reused"], result["documents"], kept()) == (3, 40, liked)


@pytest.mark.parametrize(
    ("inputs", "output", "more", "message"),
    [
        (["in/a", "in/b"], "out", {"output_format": "parquet"}, "would both be written to"),
        (["in/c.ndjson", "in"], "out", {}, "would both be written to"),
        (["in"], "in", {}, "which is an input"),
        (["in"], "in/out", {}, "which is an input"),
        (["in/*/*"], "in", {}, "which is an input"),
        (["in"], "link", {}, "which is an input"),
        (["in"], "linked", {}, "which is an input"),
        (["in"], "{}/out", {}, "which is an input"),
        (["in"], "others", {}, "which dask-sk did not write"),
        (["-"], "out", {}, "For a pipe or a data frame"),
        (["in"], "out", {"limit": 3}, "give --output a file"),
    ],
)
def test_what_would_lose_rows_is_refused(two_classes, inputs, output, more, message, tmp_path):
    os.symlink("in", "link")
    os.mkdir("linked")
    os.symlink(tmp_path / "in/b/part-0.jsonl", "linked/c.ndjson")
    write_lines("others/c.ndjson", [{"text": "precious"}])
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match=message):
        dask_sk.predict(two_classes, inputs, output=output.format(two_classes), **more)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_shards_and_outputs_may_be_at_a_url(two_classes, liked, tmp_path):
    memory, root = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    memory.put("in", f"{root}/in", recursive=True)
    for written in (4, 0):
        result = dask_sk.predict(two_classes, f"{root}/in", output=f"{root}/out", **FILTER)
        assert result["shards"] == {"written": written, "reused": 4 - written, "failed": {}}
    memory.get(f"{root}/out", "out", recursive=True)
    memory.rm(root, recursive=True)
    assert kept() == liked


def test_the_workers_read_and_write(two_classes, liked):
    with small_cluster() as client:
        scheduler = client.scheduler.address
        assert dask_sk.predict(two_classes, "in", output="out", scheduler=scheduler, **FILTER)["ok"]
        assert client.cluster.workers[0].state.executed_count == len(NAMES)
    assert kept() == liked


@pytest.mark.slow
def test_killed_and_run_again_it_gives_the_same_rows(two_classes, liked, cli):
    words = [
        "predict",
        str(two_classes),
        "in",
        "--only",
        "pos",
        "--keep-columns",
        "all",
        "--output",
    ]
    dying = """
import glob, os, signal, sys
from dask_sk.cli.app import app
from dask_sk.reports.answers import AnswerFile
write = AnswerFile.write
def write_and_die(answers, batch, projected):
    write(answers, batch, projected)
    if glob.glob("out/.dask-sk/**/*.done", recursive=True):
        os.kill(os.getpid(), signal.SIGKILL)
AnswerFile.write = write_and_die
app(sys.argv[1:])
"""
    one_core = {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])}
    died = subprocess.run([sys.executable, "-c", dying, *words, "out"], **one_core)
    assert (died.returncode, len(files())) == (-signal.SIGKILL, 2)
    again, whole = (cli(*words, folder, "--json").json for folder in ("out", "whole"))
    assert (again["shards"]["reused"], again["predicted"]) == (1, whole["predicted"])
    assert files() == NAMES
    for name in NAMES:
        assert json.dumps(read_lines(f"out/{name}")) == json.dumps(read_lines(f"whole/{name}"))
