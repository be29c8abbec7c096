"""Packaged models, in a new environment that has only NumPy. Name the corpora to run, or none.

The start is a whole process that answers one line, and memory is the peak over all the test texts.
"""

import csv
import json
import subprocess
import sys
import time
import venv
from pathlib import Path
from statistics import median

import numpy as np
from common import column, dask_sk, folder_bytes, header, measure, row
from defaults import banking, imdb, korean
from tasks import FOLDER

HERE = Path(FOLDER.name)
PYTHON = (HERE / "environment/bin/python", "-I")
STARTS, SENTENCE = 15, 100
ANSWERING = """
import json, sys, time
import numpy as np
model = __import__(sys.argv[1]).load()

def texts():
    with open(sys.argv[2]) as lines:
        yield from map(json.loads, lines)

def seconds(text):
    start = time.perf_counter()
    model.top(text)
    return time.perf_counter() - start

start = time.perf_counter()
np.save(sys.argv[3], model.predict_proba(texts()))
batch = time.perf_counter() - start
with open("/proc/self/status") as status:
    peak = next(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM"))
sentence = [seconds(text[: int(sys.argv[4])]) for text in texts()]
whole = [seconds(text) for text in texts()]
print(json.dumps([peak, np.median(sentence), np.median(whole), batch / len(whole)]))
"""


def install(*words):
    measure(*PYTHON, "-m", "pip", "install", *words)


def seconds(*words, stdin=b""):
    start = time.perf_counter()
    subprocess.run([*PYTHON, *words], input=stdin, capture_output=True, check=True)
    return time.perf_counter() - start


def start_times(name, text):
    """The filter's and NumPy's, taken in turn so that both meet the same noise."""
    line = text.replace("\n", " ").encode()
    pairs = [
        (seconds("-m", name, stdin=line), seconds("-c", "import numpy")) for _ in range(STARTS)
    ]
    return map(median, zip(*pairs, strict=True))


def predicted(model, test):
    """The probabilities that `dask-sk predict` gives."""
    dask_sk("predict", model, test, "--output", output := HERE / "predicted.csv")
    with output.open(newline="") as file:
        rows = csv.DictReader(file)
        names = [name for name in rows.fieldnames if name.startswith("p_")]
        return np.array([[each[name] for name in names] for each in rows], float)


def ship(name, train, test):
    model, texts = HERE / name, column(test)
    dask_sk("train", train, "--model", model)
    made = dask_sk("package", model, "--name", name, "--output", HERE).json
    install("--no-index", made["wheel"])
    lines, odds = HERE / "texts.jsonl", HERE / "odds.npy"
    lines.write_text("".join(f"{json.dumps(text)}\n" for text in texts))
    peak, *each = measure(*PYTHON, "-c", ANSWERING, name, lines, odds, SENTENCE).json
    difference = np.abs(np.load(odds) - predicted(model, test)).max()
    sizes = folder_bytes(model), made["wheel_bytes"], made["installed_bytes"], peak
    ours, numpy = start_times(name, texts[0])
    row(
        name,
        *(f"{size / 1e6:.1f} MB" for size in sizes),
        f"{1e3 * ours:.0f} ms, {ours / numpy:.2f} times NumPy's",
        f"{median(map(len, texts)):.0f}",
        *(f"{1e3 * one:.2f} ms" for one in each),
        f"{difference:.0e}",
    )


if __name__ == "__main__":
    venv.create(HERE / "environment", symlinks=True, with_pip=True)
    install(f"numpy=={np.__version__}")
    header(
        *("corpus", "model", "wheel", "installed", "memory", "start", "median length"),
        *(f"up to {SENTENCE} characters", "a whole text", "in a batch", "greatest difference"),
    )
    for corpus in (banking, imdb, korean):
        if corpus.__name__ in sys.argv or not sys.argv[1:]:
            ship(corpus.__name__, *corpus()[0])
