"""The solver's error, its cost for many columns, and its head start after an append.

Name the parts to run, or none.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet
from common import column, data, header, row

import dask_sk

IMDB = data("imdb-train.parquet")
PAPER = {"preset": "paper", "gram": "implicit"}


def tolerance(size=6000, tested=2000):
    """Against the scores of a dense eigendecomposition."""
    alphas = (0.01, 0.2, 10)
    header("the largest error over the scores' range", *(f"α = {alpha}" for alpha in alphas))
    for name, ngrams in {"imdb-train": (5, 8), "hotels": (5, 8), "korean-movies": (1, 4)}.items():
        texts, labels = (column(data(f"{name}.parquet"), each) for each in ("text", "label"))
        training, new, is_positive = texts[:size], texts[-tested:], np.equal(labels[:size], "pos")
        kernel, across = (
            dask_sk.string_kernel(t, training, ngram_range=ngrams) for t in (training, new)
        )
        means, errors = kernel.mean(axis=0), []
        values, axes = np.linalg.eigh(kernel - means - means[:, None] + means.mean())
        for alpha in alphas:
            a = axes @ (values / (values**2 + alpha) * ((is_positive - is_positive.mean()) @ axes))
            a /= np.sqrt(a @ kernel @ a)
            low, high = ((kernel @ a)[is_positive == kind].mean() for kind in (False, True))
            exact = (across @ a - (low + high) / 2) * (high - low)
            model = dask_sk.StringKernelKDA("presence", ngrams, alpha, gram="implicit")
            scores = model.fit(training, labels[:size]).decision_function(new)
            errors.append(f"{np.abs(scores - exact).max() / np.ptp(exact):.1e}")
        row(name, *errors)


def descent():
    """The default tolerance against one of 1e-6, on the training documents' own scores."""
    header("corpus", "largest error over the scores' range")
    for file, size in ((IMDB, 12_000), (data("korean-movies.parquet"), 100_000)):
        texts, labels = [text or "" for text in column(file)[:size]], column(file, "label")[:size]
        models = (dask_sk.StringKernelSVC(calibrate=False, tolerance=t) for t in (None, 1e-6))
        ours, exact = (each.fit(texts, labels).decision_function(texts) for each in models)
        row(file.stem, f"{np.abs(ours - exact).max() / np.ptp(exact):.1e}")


def columns():
    header("solve", "one column", "all", "ratio")
    records = list(dask_sk.read_corpus(data("banking77/train.csv"), label_column="category"))
    with tempfile.TemporaryDirectory() as folder:
        options, files = {**PAPER, "model": Path(folder, "model")}, []
        for labels in ([str(r.label < "e") for r in records], [r.label for r in records]):
            files.append(Path(folder, f"{len(files)}.parquet"))
            table = pyarrow.table({"text": [r.text for r in records], "label": labels})
            pyarrow.parquet.write_table(table, files[-1])
        for file in files:  # to load the loops
            dask_sk.train(file, sample=500, **options)
        jobs = {
            "Banking77's 77 classes": [dask_sk.train(file, **options) for file in files],
            "IMDb's ten folds": [
                dask_sk.train(IMDB, **options),
                dask_sk.evaluate(IMDB, **PAPER),
            ],
        }
    for name, results in jobs.items():
        one, many = (each["seconds"]["solve"] for each in results)
        row(name, f"{one:.2f} s", f"{many:.1f} s", f"{many / one:.1f}")


def append(size=100_000):
    header("Korean reviews added", "segments indexed", "passes", "passes from nothing")
    table = pyarrow.parquet.read_table(data("korean-movies.parquet"))
    for added in (size // 100, size // 10):
        with tempfile.TemporaryDirectory() as folder:
            old, new, store = (
                Path(folder, name) for name in ("old.parquet", "new.parquet", "store")
            )
            pyarrow.parquet.write_table(table[:size], old)
            pyarrow.parquet.write_table(table[size : size + added], new)
            options = {**PAPER, "ngrams": "1-4", "model": Path(folder, "model")}
            dask_sk.train(old, store=store, **options)
            grown = dask_sk.kernel(new, store=store, append=True, gram="implicit")
            passes = [dask_sk.train(old, new, store=s, **options)["passes"] for s in (store, None)]
        count = grown["segments_computed"]
        row(f"{added:,} to {size:,}", f"{count} of {count + grown['segments_reused']}", *passes)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tolerance, descent, columns, append)}
    for name in sys.argv[1:] or parts:
        parts[name]()
