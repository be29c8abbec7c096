"""Why one descent runs on one thread: CoCoA+ (Ma et al., 2015) beside it, and beside the solver
that only multiplies, on 100,000 Korean reviews with the default features.

In a round of CoCoA+, a dask task sweeps each of K parts with steps K times as cautious, and the
changes are added. K = 1 is plain descent. With a core for each part and a free network, the time
would be the rounds over K, in epochs.
"""

import tempfile
import time
from pathlib import Path

import dask
import numba
import numpy as np
from common import column, dask_sk, data, header, row
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

KOREAN, SIZE, ALPHA, GOAL = data("korean-movies.parquet"), 100_000, 0.5, 1e-3


def features():
    """With idf alone for a weight, which is enough to count rounds."""
    texts = [f" {text} " for text in column(KOREAN)[:SIZE]]
    rows = CountVectorizer(analyzer="char", ngram_range=(1, 8), min_df=2, binary=True)
    rows = rows.fit_transform(texts).astype(float)
    rows.data *= np.sqrt(np.log((SIZE + 1) / (np.bincount(rows.indices) + 1)))[rows.indices]
    return normalize(rows), np.where(np.array(column(KOREAN, "label")[:SIZE]) == "pos", 1.0, -1.0)


@numba.njit(nogil=True)
def sweep(rows, y, z, w, order, parts):
    """What one part adds to the coefficients and the weights, and its largest violation."""
    (values, columns, starts), local, moves, worst = rows, w.copy(), np.zeros(len(z)), 0.0
    for i in order:
        score = 0.0
        for k in range(starts[i], starts[i + 1]):
            score += values[k] * local[columns[k]]
        step = (y[i] - score - ALPHA * z[i]) / (parts + ALPHA)
        moves[i] = -z[i] if y[i] * (z[i] + step) < 0 else step
        worst = max(worst, abs(moves[i]) * (parts + ALPHA))
        for k in range(starts[i], starts[i + 1]):
            local[columns[k]] += parts * moves[i] * values[k]
    return moves, (local - w) / parts, worst


def cocoa(matrix, y, parts, is_dealt_again, most=1000):
    """The rounds to the goal, or None. Parts that are dealt again would cross the network."""
    rows, chance = (matrix.data, matrix.indices, matrix.indptr), np.random.default_rng(0)
    z, w, dealt = np.zeros(SIZE), np.zeros(matrix.shape[1]), chance.permutation(SIZE)
    for rounds in range(1, most + 1):
        dealt = chance.permutation(SIZE) if is_dealt_again else dealt
        orders = map(chance.permutation, np.array_split(dealt, parts))
        tasks = [dask.delayed(sweep, pure=False)(rows, y, z, w, each, parts) for each in orders]
        moves, changes, violations = zip(*dask.compute(*tasks), strict=True)
        z, w = z + sum(moves), w + sum(changes)
        if max(violations) < GOAL:
            return rounds
    return None


if __name__ == "__main__":
    header("parts", "dealt again", "rounds", "time")
    problem = features()
    for parts, is_dealt_again in [(1, False), (2, False), (2, True), (8, True)]:
        start = time.perf_counter()
        rounds = cocoa(*problem, parts, is_dealt_again, most=300) or "over 300"
        row(parts, is_dealt_again, rounds, f"{time.perf_counter() - start:.1f} s")
    header("on two workers", "passes", "solve", "whole")
    for form in ("rows", "implicit"):
        with tempfile.TemporaryDirectory() as folder:
            options = ("--limit", SIZE, "--gram", form, "--workers", 2, "--no-calibrate")
            run = dask_sk("train", KOREAN, "--model", Path(folder, "model"), *options)
        times = run.json["seconds"]["solve"], run.seconds
        row(form, run.json["passes"], *(f"{each:.1f} s" for each in times))
