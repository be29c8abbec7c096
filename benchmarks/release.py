"""The jobs of kernel.py and classifiers.py, and two more, against a released commit.

Runs alternate between the two, and each time is the median. Name the jobs to run, or none.
"""

import shutil
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from common import data, gb, header, measure, row

RELEASE, REPEATS = "09a2676", 8
ROOT = Path(__file__).parents[1]
TRAIN, TEST = data("imdb-train.parquet"), data("imdb-test.parquet")
JOBS = {
    "kernel-8000": ("kernel", TRAIN, "--limit", 8000, "--store", "out"),
    "kernel-25000": ("kernel", TRAIN, "--store", "out"),
    "classifier": ("evaluate", TRAIN, "--test", TEST, "--weighting", "nb", "--alpha", "auto"),
    "tiles-8000": ("train", TRAIN, "--limit", 8000, "--gram", "tiles", "--model", "out"),
    "folds-8000": ("evaluate", TRAIN, "--limit", 8000, "--gram", "implicit"),
}


def run(source, words):
    with tempfile.TemporaryDirectory() as folder:
        where = ("env", "--chdir", folder, f"PYTHONPATH={source}")
        return measure(*where, sys.executable, "-m", "dask_sk", *words, "--workers", 2)


def main(release, names):
    header("job", RELEASE, "its memory", "this checkout", "its memory", "time ratio")
    for name in names:
        # The first round compiles the loops. The order changes, so that neither is favoured.
        sources, rounds = (release, ROOT), []
        for step in islice(cycle([1, -1]), REPEATS + 1):
            rounds.append([run(each, JOBS[name]) for each in sources[::step]][::step])
        times, cells = [], []
        for runs in zip(*rounds[1:], strict=True):
            times.append(median(each.seconds for each in runs))
            cells += [f"{times[-1]:.1f} s", gb(median(each.together for each in runs))]
        row(name, *cells, f"{times[1] / times[0]:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as release:
        archive = Path(release, "release.tar")
        subprocess.run(["git", "archive", "--output", archive, RELEASE], cwd=ROOT, check=True)
        shutil.unpack_archive(archive, release)
        main(release, sys.argv[1:] or JOBS)
