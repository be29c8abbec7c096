"""Whole processes against a released commit. Name the jobs to run, or none.

Each side runs as it does by default, unless the job names its workers. The order alternates, and
each time is the median.
"""

import csv
import sys
import tempfile
from pathlib import Path
from statistics import mean, median

import pyarrow.parquet
from common import RELEASE, ROOT, data, gb, header, measure, released, row, synthetic

OTHERS = 10_000
IMDB, HOTELS = data("imdb-train.parquet"), data("hotels.parquet")
KOREAN, BANKING = data("korean-movies.parquet"), data("banking77/train.csv")
SMALL, IMPLICIT = ("--workers", 2, "--memory-limit", "2GB"), ("--gram", "implicit")


def last_of(name):
    def write(path):
        pyarrow.parquet.write_table(pyarrow.parquet.read_table(data(name))[-OTHERS:], path)

    return write


# The repeats, what writes the documents on which two models are compared, and the command.
JOBS = {
    "hotels": (1, last_of("imdb-test.parquet"), "train", HOTELS),
    "korean": (1, lambda path: synthetic(path, OTHERS), "train", KOREAN, "--ngrams", "1-4"),
    "tiles": (1, last_of(HOTELS), "train", HOTELS, "--limit", 80_000, "--gram", "tiles", *SMALL),
    "classes": (2, None, "train", BANKING, "--label-column", "category", *IMPLICIT),
    "folds": (2, None, "evaluate", IMDB, "--limit", 8000, *IMPLICIT),
    "kernel": (4, None, "kernel", IMDB, "--limit", 8000, "--store", "store"),
}


def run(source, others, *words):
    """The run, and its model's labels for the other documents."""
    with tempfile.TemporaryDirectory() as folder:
        command = (
            "env",
            "--chdir",
            folder,
            f"PYTHONPATH={source}",
            sys.executable,
            "-m",
            "dask_sk",
        )
        timed = measure(*command, *words, *("--model", "model") * (words[0] == "train"), "--json")
        if not others:
            return timed, []
        others(Path(folder, "others.parquet"))
        rows = measure(*command, "predict", "model", "others.parquet").output.splitlines()
        return timed, [each["label"] for each in csv.DictReader(rows)]


def main(release, names):
    sources = release, ROOT
    for source in sources:
        for gram in ("tiles", "implicit"):  # to compile the loops
            run(source, None, "train", IMDB, "--limit", 300, "--gram", gram)
            run(source, None, "evaluate", IMDB, "--limit", 300, "--gram", gram)
    header("job", RELEASE, "this checkout", "speed-up", "labels that agree", "stages")
    for name in names:
        (repeats, *job), rounds = JOBS[name], []
        for step in ((-1) ** at for at in range(repeats)):
            rounds.append([run(each, *job) for each in sources[::step]][::step])
        times, cells = [], []
        for side in zip(*rounds, strict=True):
            runs = [timed for timed, _ in side]
            times.append(median(each.seconds for each in runs))
            memory, passes = median(each.together for each in runs), runs[0].json.get("passes", 0)
            cells.append(f"{times[-1]:.1f} s, {gb(memory)}, {passes} passes")
        (_, old), (ours, new) = rounds[0]
        agreement = f"{mean(map(str.__eq__, old, new)):.2%}" if old else ""
        row(name, *cells, f"{times[0] / times[1]:.2f}", agreement, ours.json["seconds"])


if __name__ == "__main__":
    with released() as release:
        main(release, sys.argv[1:] or JOBS)
