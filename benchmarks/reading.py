"""A million rows of CSV against the release, and what it costs to refuse input past the limits."""

import csv
import gzip
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from common import RELEASE, ROOT, column, data, header, measure, released, row

ROWS, REPEATS = 1_000_000, 3
READ = """
import sys, time
from dask_sk import read_corpus
start = time.perf_counter()
assert sum(1 for _ in read_corpus(sys.argv[1])) == int(sys.argv[2])
print(time.perf_counter() - start)
"""


def speed(folder, release):
    header("a million rows, least of three", RELEASE, "this checkout", "speed-up")
    for name, characters in (("korean-movies", None), ("hotels", 200)):
        texts, labels = (column(data(f"{name}.parquet"), each) for each in ("text", "label"))
        rows = [(text[:characters], label) for text, label in zip(texts, labels, strict=True)]
        with (file := folder / "rows.csv").open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows([("text", "label"), *islice(cycle(rows), ROWS)])
        python = (sys.executable, "-P", "-c", READ, file, ROWS)
        rounds = [
            [measure("env", f"PYTHONPATH={each}", *python).json for each in (release, ROOT)]
            for _ in range(REPEATS)
        ]
        old, new = map(min, zip(*rounds, strict=True))
        row(name, f"{old:.2f} s", f"{new:.2f} s", f"{old / new:.2f}")


def refusals(folder):
    header("refused by train", "time", "peak memory")
    line = gzip.compress(b"a" * 10**6) * 2000
    files = {
        "deep.json": b"[" * 20_000 + b"]" * 20_000,
        "line.txt.gz": line,
        "cell.csv.gz": gzip.compress(b'text,label\n"') + line,
        "value.json.gz": gzip.compress(b'[{"text": "') + line,
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
        train = ("train", folder / name, "--model", folder / "model")
        run = measure(sys.executable, "-m", "dask_sk", *train, status=2)
        row(name, f"{run.seconds:.1f} s", f"{run.together / 1e6:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, released() as release:
        speed(Path(folder), release)
        refusals(Path(folder))
