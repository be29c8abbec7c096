"""Accuracy on real corpora. Name the parts to run, or none."""

import sys
import tempfile
from pathlib import Path
from statistics import fmean

import numpy as np
import pyarrow.parquet
from common import dask_sk, data, header, row

IMDB = (data("imdb-train.parquet"), "--test", data("imdb-test.parquet"))
TITLES = ("--text-column", "title", "--text-column", "review_text")


def percent(share):
    return f"{100 * share:.2f}"


def imdb():
    header("IMDb, with", "accuracy", "alpha", "calibration error")
    for options in (
        "--gram tiles --workers 2 --memory-limit 4GB",
        "--gram implicit --calibrate",
        "--weighting idf",
        "--weighting nb",
        "--weighting nb --alpha auto --calibrate",
    ):
        result = dask_sk("evaluate", *IMDB, *options.split()).json
        error = f"{result['calibration_error']:.4f}" if "calibration_error" in result else ""
        row(f"`{options}`", percent(result["accuracy"]), result["alpha"], error)


def pruning():
    header("--max-features", "of", "accuracy", "unpruned")
    with tempfile.TemporaryDirectory() as store:
        for size in (10_000, 100_000, 1_000_000):
            options = ("--weighting", "nb", "--alpha", 1, "--store", store, "--max-features", size)
            result = dask_sk("evaluate", *IMDB, *options).json
            accuracies = (percent(result[k]) for k in ("accuracy", "accuracy_before_pruning"))
            row(f"{size:,}", f"{result['features_before_pruning']:,}", *accuracies)


def skewed():
    """8,000 hotel reviews of which 3% are negative, tested on 2,000 others of each class."""
    hotels = pyarrow.parquet.read_table(data("hotels.parquet"))
    labels = np.array(hotels["label"].to_pylist())
    negative, positive = (np.flatnonzero(labels == label) for label in ("neg", "pos"))
    header("--class-weight", "negative recall", "positive recall")
    with tempfile.TemporaryDirectory() as folder:
        training, test = Path(folder, "train.parquet"), Path(folder, "test.parquet")
        pyarrow.parquet.write_table(hotels.take(np.r_[negative[:240], positive[:7760]]), training)
        pyarrow.parquet.write_table(hotels.take(np.r_[negative[-2000:], positive[-2000:]]), test)
        for weight in ("none", "balanced"):
            result = dask_sk("evaluate", training, "--test", test, "--class-weight", weight).json
            row(weight, *(percent(each["recall"]) for each in result["classes"].values()))


def study():
    for options in (
        (),
        TITLES,
        (*TITLES, "--kernel", "presence", "--weighting", "nb", "--alpha", "auto"),
    ):
        with tempfile.TemporaryDirectory() as output:
            run = dask_sk("study", data("multi-domain"), "--output", output, *options)
        print(f"\nstudy {' '.join(options)}: {run.seconds:.0f} s")
        result = run.json
        for experiment in ("single_domain", "multi_source", "single_source"):
            cells = [cell for cell in result["results"] if cell["experiment"] == experiment]
            names = dict.fromkeys(
                f"{(c['source'] or '*')[0]}→{c['target'][0]}".upper() for c in cells
            )
            header(experiment, *names, "mean")
            for method in result["methods"]:
                own = [100 * cell["accuracy"] for cell in cells if cell["method"] == method]
                row(method, *(f"{each:.2f}" for each in (*own, fmean(own))))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (imdb, pruning, skewed, study)}
    for name in sys.argv[1:] or parts:
        parts[name]()
