"""Time, memory and disk as the corpus grows, beside the plan. Name the parts to run, or none."""

import os
import sys
import tempfile
from pathlib import Path

from common import PAPER, dask_sk, data, folder_bytes, gb, header, row, synthetic

HOTELS, KOREAN = "hotels.parquet", "korean-movies.parquet"
SHORT = ("--ngrams", "1-4")


def train(corpus, *options):
    """The plan, the run, and the bytes of the store and the model."""
    with tempfile.TemporaryDirectory() as folder:
        given = (data(corpus), "--store", Path(folder, "store"), "--workers", 2, *PAPER)
        given += options
        plan = dask_sk("plan", *given).json
        run = dask_sk("train", *given, "--model", Path(folder, "model"))
        assert len(run.workers) == 2, "a worker was restarted"
        return plan, run, folder_bytes(Path(folder, "store")), folder_bytes(Path(folder, "model"))


def planned(measured, plan):
    return f"{gb(measured)} ({gb(plan)})"


def tiles():
    columns = ("whole", "tile stage", "per pair", "solve", "passes")
    header("reviews", *columns, "worker (plan)", "client", "store (plan)", "planned time")
    for size in (8000, 25_000, 80_000):
        options = ("--gram", "tiles", "--limit", size, "--memory-limit", "2GB")
        plan, run, disk, _ = train(HOTELS, *options)
        seconds = run.json["seconds"]
        row(
            f"{size:,}",
            *(f"{spent:.1f} s" for spent in (run.seconds, seconds["tiles"])),
            f"{1e9 * seconds['tiles'] / (size * (size + 1) / 2):.0f} ns",
            f"{seconds['solve']:.1f} s",
            run.json["passes"],
            planned(max(run.workers), plan["memory_bytes"]),
            gb(run.client),
            planned(disk, plan["store_bytes"]),
            f"{plan['total_seconds']:.0f} s",
        )


def implicit():
    jobs = [(HOTELS, "4GB", "--limit", 17_500), (HOTELS, "4GB"), (HOTELS, "1GB")]
    jobs += [(KOREAN, "4GB", *SHORT)]
    columns = ("whole", "index", "passes", "per pass", "worker (plan)", "client", "store (plan)")
    header("corpus", "documents", "limit", *columns, "model", "planned time")
    for corpus, limit, *options in jobs:
        plan, run, disk, model = train(
            corpus, "--gram", "implicit", "--memory-limit", limit, *options
        )
        seconds, passes = run.json["seconds"], run.json["passes"]
        row(
            Path(corpus).stem,
            f"{run.json['documents']:,}",
            limit,
            *(f"{spent:.1f} s" for spent in (run.seconds, seconds["segments"] + seconds["shards"])),
            passes,
            f"{1e3 * seconds['solve'] / passes:.0f} ms",
            planned(max(run.workers), plan["memory_bytes"]),
            f"{run.client / 1e6:.0f} MB",
            planned(disk, plan["store_bytes"]),
            gb(model),
            f"{plan['total_seconds']:.0f} s",
        )


def millions(jobs=((200_000, False), (2_000_000, False))):
    """With no option."""
    header("documents", "sorted by label", "whole", "epochs", "memory", "model", "stages")
    for count, by_label in jobs:
        with tempfile.TemporaryDirectory() as folder:
            file = synthetic(Path(folder, "synthetic.parquet"), count, by_label)
            run = dask_sk("train", file, "--model", Path(folder, "model"))
        sizes = map(gb, (run.together, run.json["model_bytes"]))
        times = f"{run.seconds:.0f} s", run.json["passes"]
        row(f"{count:,}", by_label, *times, *sizes, run.json["seconds"])


def ten_million():
    millions([(10_000_000, True)])


def workers():
    header("workers", "tile stage, 25,000 hotel reviews", "speed-up")
    times = []
    for count in (count for count in (1, 2, 4, 8, 16) if count <= os.cpu_count()):
        with tempfile.TemporaryDirectory() as store:
            options = ("--limit", 25_000, "--workers", count, "--store", store)
            times.append(dask_sk("kernel", data(HOTELS), *options).json["seconds"]["tiles"])
        row(count, f"{times[-1]:.1f} s", f"{times[0] / times[-1]:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tiles, implicit, millions, ten_million, workers)}
    for name in sys.argv[1:] or parts:
        parts[name]()
