"""What crosses the network in a pass on eight workers, and a worker lost and gained in mid-solve.

It trains on the Korean reviews, and reads each process's socket counters with iproute2's `ss`.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import psutil
from common import data, header, row

import dask_sk
from dask_sk.jobs.forms.vectors import CheckpointedVectors

WORKERS = 8
# The passes that are measured include a checkpoint.
FIRST, LAST, FAULT = 70, 134, 150


def socket_bytes():
    """What each process has sent and received."""
    listing, totals = subprocess.check_output(["ss", "-tinpHO"], text=True), Counter()
    for line in listing.splitlines():
        if owner := re.search(r"pid=(\d+)", line):
            totals[int(owner[1])] += sum(
                map(int, re.findall(r"bytes_(?:acked|received):(\d+)", line))
            )
    return totals


def main(folder, stack):
    def start(*words):
        where = ("--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard")
        command = [
            Path(sys.executable).with_name("dask"),
            *words,
            *where,
            f"--scheduler-file={file}",
        ]
        process = stack.enter_context(psutil.Popen(command, stderr=subprocess.DEVNULL))
        stack.callback(lambda: process.poll() is None and process.kill())
        return process

    def start_worker():
        return start("worker", "--no-nanny", "--nthreads=1", "--memory-limit=2GB")

    def train(name, **options):
        options |= {"model": folder / name, "preset": "paper", "ngrams": "1-4"}
        result = dask_sk.train(data("korean-movies.parquet"), **options)
        return result["documents"], (folder / name / "model.json").read_text()

    def watched(vectors, steps, advance=CheckpointedVectors.advance):
        passes.append(steps)
        if len(passes) in (FIRST, LAST):
            marks.append((socket_bytes(), sum(scheduler.cpu_times()[:2])))
        if len(passes) == FAULT:
            workers[0].kill()
            start_worker()
        return advance(vectors, steps)

    (documents, expected), file, passes, marks = train("threads"), folder / "scheduler.json", [], []
    scheduler, CheckpointedVectors.advance = start("scheduler", "--port=0"), watched
    workers = [start_worker() for _ in range(WORKERS)]
    while not file.exists():
        scheduler.cpu_percent(0.1)
    _, model = train("cluster", scheduler_file=file, min_workers=WORKERS)
    moved, count = marks[1][0] - marks[0][0], LAST - FIRST
    vectors = [moved[each.pid] / count / (8 * documents) for each in workers]
    columns = ("client, a pass", "vectors that a worker moves", "scheduler's time, a pass")
    header("documents", *columns, "same model as on threads")
    row(
        f"{documents:,}",
        f"{moved[psutil.Process().pid] / count / 1e3:.0f} kB",
        f"{min(vectors):.1f} to {max(vectors):.1f}",
        f"{1e3 * (marks[1][1] - marks[0][1]) / count:.0f} ms",
        model == expected,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        main(Path(folder), stack)
