"""A million rows of CSV against Python's csv module, and the cost of refusing oversized input."""

import csv
import gzip
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from common import column, data, header, measure, row

ROWS, REPEATS = 1_000_000, 3
READ = """
import csv, sys, time
from dask_sk import read_corpus
peer = lambda file: csv.DictReader(open(file, newline="", encoding="utf-8"))
read, start = globals()[sys.argv[3]], time.perf_counter()
assert sum(1 for _ in read(sys.argv[1])) == int(sys.argv[2])
print(time.perf_counter() - start)
"""


def speed(folder):
    header("a million rows, least of three", "csv.DictReader", "read_corpus", "ratio")
    for name, characters in (("korean-movies", None), ("hotels", 200)):
        texts, labels = (column(data(f"{name}.parquet"), each) for each in ("text", "label"))
        rows = [(text[:characters], label) for text, label in zip(texts, labels, strict=True)]
        with (file := folder / "rows.csv").open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows([("text", "label"), *islice(cycle(rows), ROWS)])
        python = (sys.executable, "-P", "-c", READ, file, ROWS)
        rounds = [
            [measure(*python, each).json for each in ("peer", "read_corpus")]
            for _ in range(REPEATS)
        ]
        theirs, ours = map(min, zip(*rounds, strict=True))
        row(name, f"{theirs:.2f} s", f"{ours:.2f} s", f"{theirs / ours:.2f}")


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
    with tempfile.TemporaryDirectory() as folder:
        speed(Path(folder))
        refusals(Path(folder))
