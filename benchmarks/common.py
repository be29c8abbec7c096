"""What the benchmarks share: their corpora, and the time and peak memory of a whole process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import pyarrow.compute
import pyarrow.parquet
from numpy.random import default_rng

ROOT = Path(__file__).parents[1]
PAPER = ("--preset", "paper")
# A model records its date, and some benchmarks compare models byte for byte.
os.environ["SOURCE_DATE_EPOCH"] = str(int(time.time()))


def data(name: str) -> Path:
    if "DASK_SK_DATA" not in os.environ:
        sys.exit("Set DASK_SK_DATA to the folder of corpora that docs/benchmarks.md describes.")
    return Path(os.environ["DASK_SK_DATA"], name)


def column(path: Path, name: str = "text") -> list:
    return pyarrow.parquet.read_table(path, columns=[name])[name].to_pylist()


def synthetic(path: Path, count: int, by_label: bool = False) -> Path:
    """Write synthetic documents, each a random pair of Korean reviews with the same label."""
    table, chance = pyarrow.parquet.read_table(data("korean-movies.parquet")), default_rng(count)
    is_positive = np.array(table["label"].to_pylist()) == "pos"
    first, second = chance.integers(len(table), size=(2, count))
    for kind in (is_positive, ~is_positive):
        second[kind[first]] = chance.choice(np.flatnonzero(kind), kind[first].sum())
    if by_label:
        order = is_positive[first].argsort(kind="stable")
        first, second = first[order], second[order]
    halves = (table["text"].take(each).cast(pyarrow.string()) for each in (first, second))
    texts = pyarrow.compute.binary_join_element_wise(*halves, " ")
    joined = pyarrow.table({"text": texts, "label": table["label"].take(first)})
    pyarrow.parquet.write_table(joined, path, row_group_size=50_000)
    return path


def folder_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())


class Run(NamedTuple):
    """Memory is the peak resident set, in bytes."""

    seconds: float
    client: int
    workers: list[int]  # one for each worker process that ever ran
    together: int
    output: str

    @property
    def json(self) -> dict:
        return json.loads(self.output)


def measure(*command: object, status: int = 0) -> Run:
    """Run a command, and watch it and its children."""
    peaks: dict[int, int] = {}
    together, start = 0, time.perf_counter()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=errors)
        while process.poll() is None:
            with suppress(psutil.Error, OSError, StopIteration):
                family = [process, *process.children(recursive=True)]
                together = max(together, sum(each.memory_info().rss for each in family))
                for each in family:
                    if each is process or "--multiprocessing-fork" in each.cmdline():
                        peaks[each.pid] = _peak(each.pid)
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.2)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode != status:
            sys.exit(f"{command} failed:\n{errors.read()}")
        client = peaks.pop(process.pid)
        return Run(seconds, client, list(peaks.values()), max(together, client), output.read())


def dask_sk(*words: object) -> Run:
    return measure(sys.executable, "-m", "dask_sk", *words, "--json")


def _peak(pid: int) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM"))


def row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def gb(size: float) -> str:
    return f"{size / 1e9:.2f} GB"
