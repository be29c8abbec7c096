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


def pruning():
    header("--max-features", "of", "accuracy", "unpruned")
    with tempfile.TemporaryDirectory() as store:
        for size in (10_000, 100_000, 1_000_000):
            options = ("--store", store, "--max-features", size)
            result = dask_sk("evaluate", *IMDB, *options).json
            accuracies = (percent(result[k]) for k in ("accuracy", "accuracy_before_pruning"))
            row(f"{size:,}", f"{result['features_before_pruning']:,}", *accuracies)


def calibration():
    header("corpus", "expected calibration error")
    banking = (data("banking77/train.csv"), "--test", data("banking77/test.csv"))
    for name, words in {"IMDb": IMDB, "Banking77": banking}.items():
        row(name, f"{dask_sk('evaluate', *words).json['calibration_error']:.4f}")


def skewed():
    """240 negative and 7,760 positive hotel reviews, tested on twice as many others of each."""
    hotels = pyarrow.parquet.read_table(data("hotels.parquet"))
    labels = np.array(hotels["label"].to_pylist())
    negative, positive = (np.flatnonzero(labels == label) for label in ("neg", "pos"))
    header("options", "accuracy", "negative recall", "positive recall")
    with tempfile.TemporaryDirectory() as folder:
        training, test = Path(folder, "train.parquet"), Path(folder, "test.parquet")
        pyarrow.parquet.write_table(hotels.take(np.r_[negative[:240], positive[:7760]]), training)
        pyarrow.parquet.write_table(hotels.take(np.r_[negative[-480:], positive[-15520:]]), test)
        for options in ("", "--class-weight balanced", "--no-calibrate"):
            result = dask_sk("evaluate", training, "--test", test, *options.split()).json
            recalls = (percent(each["recall"]) for each in result["classes"].values())
            row(options, percent(result["accuracy"]), *recalls)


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
    parts = {part.__name__: part for part in (calibration, pruning, skewed, study)}
    for name in sys.argv[1:] or parts:
        parts[name]()
