"""Filter the hotel reviews as .jsonl.zst shards, against a fastText script on every core.

Name the parts to run, or none, and give --documents N for a trial on fewer reviews.
The peer needs `pip install fasttext-wheel`. It has 10 dimensions and word bigrams, and is timed
with the tokens of classifiers.py, and with text that is only put in lower case.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections import defaultdict
from contextlib import chdir
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from xopen import xopen

SHARDS, TRAINING, REPEATS = 16, 20_000, 3
FILTER = ("--only", "neg", "--keep-columns", "all")
TOKENS = {
    "tokens": lambda text: " ".join(re.findall(r"\w+|[^\w\s]", text.lower())),
    "lower case": lambda text: text.lower().replace("\n", " "),
}


def peer(tokens, model_file, shards, output):
    """The script that a user of fastText would write. Forked processes share its model."""
    import fasttext

    global model
    model = fasttext.load_model(model_file)
    os.makedirs(output)
    with get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        task = partial(peer_shard, tokens, output)
        written = pool.map(task, sorted(Path(shards).iterdir()), chunksize=1)
    print(json.dumps({"written": sum(written)}))


def peer_shard(tokens, output, shard):
    written = 0
    with xopen(shard, threads=0) as lines, xopen(Path(output, shard.name), "w", threads=0) as kept:
        for row in map(json.loads, lines):
            # In a list, since fastText's form for one text fails with NumPy 2.
            ((label,),), ((odds,),) = model.predict([TOKENS[tokens](row["text"])])
            if label == "__label__neg":
                answer = {"predicted_label": "neg", "p_neg": float(odds)}
                kept.write(json.dumps(row | answer, ensure_ascii=False) + "\n")
                written += 1
    return written


def prepare(documents):
    """Write the shards, and train every model on the same sample of them."""
    import fasttext
    import pyarrow.parquet

    table = pyarrow.parquet.read_table(common.data("hotels.parquet"))
    table = table.take([*range(0, len(table), max(len(table) // (documents or len(table)), 1))])
    os.mkdir("shards")
    for at, batch in enumerate(table.combine_chunks().to_batches(-(-len(table) // SHARDS))):
        with xopen(f"shards/part-{at:02}.jsonl.zst", "w", threads=0) as file:
            file.writelines(json.dumps(row) + "\n" for row in batch.to_pylist())
    sample = table.take([*range(0, len(table), max(len(table) // TRAINING, 1))])
    pyarrow.parquet.write_table(sample, "train.parquet")
    common.dask_sk("train", "train.parquet", "--model", "model")
    for name, tokens in TOKENS.items():
        lines = (f"__label__{row['label']} {tokens(row['text'])}\n" for row in sample.to_pylist())
        Path("train.txt").write_text("".join(lines))
        options = {"dim": 10, "wordNgrams": 2, "epoch": 5, "lr": 0.5, "thread": 1, "verbose": 0}
        fasttext.train_supervised("train.txt", **options).save_model(f"{name}.bin")


def ours(shards, *more):
    with tempfile.TemporaryDirectory(dir=".") as output:
        return common.dask_sk("predict", "model", shards, "--output", output, *FILTER, *more)


def theirs(tokens):
    with tempfile.TemporaryDirectory(dir=".") as output:
        arguments = tokens, f"{tokens}.bin", "shards", f"{output}/kept"
        return common.measure(sys.executable, __file__, "--peer", *arguments)


def speed():
    """They take turns, and each one's middle time is given."""
    workers = len(os.sched_getaffinity(0))
    entrants = {
        "dask-sk": partial(ours, "shards"),
        f"dask-sk --workers {workers}": partial(ours, "shards", "--workers", workers),
        **{f"fastText, {name}": partial(theirs, name) for name in TOKENS},
    }
    runs = defaultdict(list)
    for name, run in [*entrants.items()] * REPEATS:
        runs[name].append(run())
    common.header(f"{SHARDS} shards", "rows kept", "time", "time over ours")
    middle = {name: sorted(each)[len(each) // 2] for name, each in runs.items()}
    for name, run in middle.items():
        ratio = run.seconds / middle["dask-sk"].seconds
        common.row(name, f"{run.json['written']:,}", f"{run.seconds:.1f} s", f"{ratio:.2f}")


def memory():
    """Ten times the shards are ten times the reviews."""
    os.mkdir("copies")
    for copy in range(10):
        os.symlink(Path("shards").resolve(), f"copies/{copy}")
    common.header("shards", "documents", "time", "client's peak", "a worker's peak")
    for folder in ("shards", "copies"):
        run = ours(folder, "--workers", 2)
        sizes = f"{run.json['shards']['written']:,}", f"{run.json['documents']:,}"
        peaks = (f"{size / 1e6:.0f} MB" for size in (run.client, max(run.workers)))
        common.row(*sizes, f"{run.seconds:.1f} s", *peaks)


def recovery():
    """Kill the client and its workers once a third of the shards are done."""
    words = ["predict", "model", "shards", *FILTER, "--workers", "2", "--output"]
    command = [sys.executable, "-m", "dask_sk", *words, "killed"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as job:
        while len([*Path("killed").glob("part-*")]) < SHARDS // 3 and job.poll() is None:
            time.sleep(0.01)
        os.killpg(job.pid, 9)
    again, _ = (common.dask_sk(*words, folder).json["shards"] for folder in ("killed", "whole"))
    killed, whole = (
        {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.is_file()}
        for folder in ("killed", "whole")
    )
    common.header("shards reused after a kill", "written", "same bytes as a whole run")
    common.row(again["reused"], again["written"], killed == whole)


def lines():
    """Standard input: a new process's first answer, a coprocess's later ones, and a fast pipe."""
    command = [sys.executable, "-m", "dask_sk", "predict", "model", "-"]
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    line = b"The room was clean, but the staff were rude.\n"
    run = partial(subprocess.run, command, check=True, **how)
    start = middle_time(partial(run, input=line), 9)
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, **how) as process:
        answers = open(process.stdout.fileno(), "rb", closefd=False)  # noqa: SIM115
        answers.readline()
        turn = middle_time(lambda: (process.stdin.write(line), answers.readline()), 5000)
    rate = 500_000 / middle_time(partial(run, input=line * 500_000), 1)
    common.header("one line, whole process", "a coprocess's turn", "lines a second in a pipe")
    common.row(f"{start:.2f} s", f"{1000 * turn:.2f} ms", f"{rate:,.0f}")


def middle_time(function, repeats):
    return statistics.median(timeit.repeat(function, number=1, repeat=repeats))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        sys.exit(peer(*sys.argv[2:]))
    # Here, so that the peer is not timed on importing what it does not use.
    import common

    parts = {part.__name__: part for part in (speed, memory, recovery, lines)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--documents", type=int)
    given = parser.parse_args()
    os.environ["DASK_SK_DATA"] = str(common.data("").resolve())
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        prepare(given.documents)
        for name in given.parts or parts:
            parts[name]()
