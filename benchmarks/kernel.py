"""From IMDb text to a stored normalised kernel, whole process, against scikit-learn."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import column, dask_sk, data, gb, header, measure, row

BAND = 2048


def peer(size, output):
    """Only the upper triangle is multiplied, as in ours, and a band at a time to spare memory."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.utils.extmath import safe_sparse_dot

    from dask_sk.inference.text import Preparation

    texts = map(Preparation(), column(data("imdb-train.parquet"))[:size])
    vectorizer = CountVectorizer(analyzer="char", ngram_range=(5, 8), binary=True, dtype=np.float32)
    features = vectorizer.fit_transform(texts)
    scales = 1 / np.sqrt(np.maximum(features.getnnz(axis=1), 1), dtype=np.float32)
    for start in range(0, size, BAND):
        stop = start + BAND
        band = safe_sparse_dot(features[:stop], features[start:stop].T.tocsr(), dense_output=True)
        np.save(f"{output}/{start}.npy", band * scales[:stop, None] * scales[start:stop])


def main(sizes):
    from dask_sk import open_kernel

    header("reviews", "scikit-learn", "its memory", "dask-sk", "its memory, all processes", "ratio")
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            store = Path(folder, "store")
            options = ("--limit", size, "--workers", 2, "--store", store)
            ours = dask_sk("kernel", data("imdb-train.parquet"), *options)
            theirs = measure(sys.executable, __file__, "--peer", size, folder)
            for start in range(0, size, BAND):
                band = open_kernel(store)[: start + BAND, start : start + BAND]
                assert np.abs(band.compute() - np.load(f"{folder}/{start}.npy")).max() < 1e-6
        figures = [(f"{run.seconds:.1f} s", gb(run.together)) for run in (theirs, ours)]
        row(f"{size:,}", *figures[0], *figures[1], f"{theirs.seconds / ours.seconds:.1f}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        peer(int(sys.argv[2]), sys.argv[3])
    else:
        main([int(size) for size in sys.argv[1:]] or [8000, 25_000])
