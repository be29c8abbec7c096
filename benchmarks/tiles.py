"""Counting one off-diagonal 2,048 x 2,048 tile on one core, against scikit-learn's sparse product.

Our time includes the join, and a twelfth of laying out the columns, which their tiles share. The
peer gets ready float32 operands, the second already transposed. Each time is the best of five.
"""

import sys
import time
from collections import Counter

import numpy as np
from common import column, data, header, row
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.extmath import safe_sparse_dot

from dask_sk.features.indexing import build_index
from dask_sk.index.counting import TileCounter
from dask_sk.inference import FeatureMap
from dask_sk.inference.kernels import KERNELS
from dask_sk.inference.text import Preparation, decode, pack

SIDE, SHARED_BY = 2048, 12


def best(function, *arguments, repeats=5, **keywords):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments, **keywords)
        times.append(time.perf_counter() - start)
    return min(times), result


def peer_operands(texts, kernel, n):
    def features(text):
        ngrams = [text[at : at + n] for at in range(len(text) - n + 1)]
        if kernel != "intersection":
            return ngrams
        return [f"{gram}{at}" for gram, count in Counter(ngrams).items() for at in range(count)]

    vectorizer = CountVectorizer(analyzer=features, binary=kernel == "presence", dtype=np.float32)
    matrix = vectorizer.fit_transform(texts)
    matrix.sort_indices()
    return matrix[:SIDE], matrix[SIDE:].T.tocsr()


def main():
    texts = list(map(Preparation(), column(data("imdb-train.parquet"))[: 2 * SIDE]))
    halves = [decode(pack(half)) for half in (texts[:SIDE], texts[SIDE:])]
    header("kernel", "n", "safe_sparse_dot", "dask-sk", "ratio")
    for kernel in sys.argv[1:] or KERNELS:
        for n in range(5, 9):
            theirs, expected = best(
                safe_sparse_dot, *peer_operands(texts, kernel, n), dense_output=True
            )
            rows, columns = (build_index(half, FeatureMap(kernel), n) for half in halves)
            laying_out, laid_out = best(TileCounter, columns)
            counting, counts = best(laid_out.count, rows)
            np.testing.assert_array_equal(counts, expected)
            ours = counting + laying_out / SHARED_BY
            row(kernel, n, f"{1e3 * theirs:.0f} ms", f"{1e3 * ours:.1f} ms", f"{theirs / ours:.1f}")


if __name__ == "__main__":
    main()
