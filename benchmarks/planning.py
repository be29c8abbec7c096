"""What `plan` foretells over what a job then takes. Name the jobs to run, or none."""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet
from common import PAPER, dask_sk, data, folder_bytes, gb, header, row

IMDB, KOREAN = data("imdb-train.parquet"), data("korean-movies.parquet")
BANKING = (data("banking77/train.csv"), "--label-column", "category")
WORKERS, IMPLICIT = ("--workers", 2, "--memory-limit", "2GB"), ("--gram", "implicit")


def many_classes(folder):
    texts = pyarrow.parquet.read_table(KOREAN)["text"][:2000]
    table = pyarrow.table({"text": texts, "label": [f"c{at % 1000}" for at in range(2000)]})
    pyarrow.parquet.write_table(table, file := Path(folder, "classes.parquet"))
    return file, "--ngrams", "1-4", *PAPER, *WORKERS


JOBS = {
    "imdb": (IMDB,),
    "korean": (KOREAN, "--limit", 200_000, *WORKERS),
    "banking": BANKING,
    "implicit": (IMDB, *PAPER, *IMPLICIT),
    "tiles": (IMDB, *PAPER, "--limit", 8000, "--gram", "tiles", *WORKERS),
    "folds": (IMDB, *PAPER, "--limit", 12_000, "--folds", 10, *IMPLICIT, *WORKERS),
    "classes": many_classes,
}


def compare(name, words):
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        work = Path(folder, "work")
        words = (*(words(folder) if callable(words) else words), "--store", work / "store")
        plan, disk = dask_sk("plan", *words).json, 0
        command = ("evaluate",) if "--folds" in words else ("train", "--model", work / "model")
        job = pool.submit(dask_sk, *command, *words)
        while wait([job], 0.3).not_done:
            with suppress(OSError):
                disk = max(disk, folder_bytes(work))
    run = job.result()
    assert len(run.workers) in (0, 2), "a worker was restarted"
    cells = [f"{run.seconds:.0f} s ({plan['total_seconds']:.0f})"]
    cells += [f"{gb(max(run.workers))} ({gb(plan['memory_bytes'])})" if run.workers else ""]
    stages = {stage: round(seconds, 1) for stage, seconds in run.json["seconds"].items()}
    row(name, *cells, f"{gb(disk)} ({gb(plan['disk_bytes'])})", run.json["passes"], stages)


if __name__ == "__main__":
    header("job", "time (plan)", "worker (plan)", "disk (plan)", "passes", "stages")
    for name in sys.argv[1:] or JOBS:
        compare(name, JOBS[name])
