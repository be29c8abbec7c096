"""Two preconditioners against the plain solve, on the implicit form.

A preconditioner breaks the shifted structure that keeps Lanczos real, so these use conjugate
gradients for complex symmetric systems, whose every step multiplies two columns.
"""

import time

import numpy as np
from common import column, data, header, row
from threadpoolctl import threadpool_limits

from dask_sk import string_kernel
from dask_sk.inference import FeatureMap
from dask_sk.inference.text import Preparation
from dask_sk.jobs.planning.plan import plan_job
from dask_sk.jobs.runtime.session import Session
from dask_sk.learn.splits import Split
from dask_sk.options.groups import KernelOptions
from dask_sk.solvers.iteration import Column
from dask_sk.solvers.lanczos import solve
from dask_sk.storage.corpus import Corpus

SHIFT, GOAL = 0.2**0.5 * 1j, 2.5e-5
SAMPLE, RANK, BLOCK = 2000, 500, 1024


def nystrom(texts, ngrams):
    """Flatten the top of the spectrum, as the first documents show it."""
    across = string_kernel(texts, texts[:SAMPLE], ngram_range=ngrams)
    values, axes = np.linalg.eigh(across[:SAMPLE])
    factor = across @ (axes[:, -RANK:] / np.sqrt(values[-RANK:]))
    factor -= factor.mean(axis=0)
    values, axes = np.linalg.eigh(factor.T @ factor)
    basis, shrink = factor @ (axes / np.sqrt(values)), (values[0] + SHIFT) / (values + SHIFT) - 1

    def apply(vector):
        weights = shrink * (vector.real @ basis + 1j * (vector.imag @ basis))
        return vector + basis @ weights.real + 1j * (basis @ weights.imag)

    return apply


def diagonal_tiles(texts, ngrams):
    """Solve each diagonal block exactly."""
    spans = [slice(first, first + BLOCK) for first in range(0, len(texts), BLOCK)]
    tiles = (string_kernel(texts[span], ngram_range=ngrams) for span in spans)
    inverses = [np.linalg.inv(tile + SHIFT * np.eye(len(tile))) for tile in tiles]
    return lambda vector: np.hstack([i @ vector[s] for i, s in zip(inverses, spans, strict=True)])


def conjugate_gradients(operator, target, precondition):
    """Only the residual is followed."""
    residual, direction, before = target.astype(complex), 0, 1
    while np.linalg.norm(residual) > GOAL * np.linalg.norm(target):
        step = precondition(residual)
        step -= step.mean()
        direction, before = step + residual @ step / before * direction, residual @ step
        real, imaginary = operator.product(
            np.array([direction.real, direction.imag]), np.zeros(2, int)
        )
        product = real - real.mean() + 1j * (imaginary - imaginary.mean()) + SHIFT * direction
        residual -= before / (direction @ product) * product


def compare(name, size, ngrams):
    texts, labels = (column(data(f"{name}.parquet"), each)[:size] for each in ("text", "label"))
    numbers = np.equal(labels, "pos").astype(np.int16)
    split, target = Split.whole(numbers), numbers - numbers.mean()
    with Session() as session, Corpus(texts, Preparation()) as corpus:
        plan = plan_job(session, KernelOptions(gram="implicit", ngrams=ngrams), corpus)
        plan.prepare()
        form, operator = plan.form, plan.form.operator(FeatureMap(ngrams=ngrams), [split])
        plain = [Column(0, split.training, target, GOAL * np.linalg.norm(target))]
        solve(operator, [plain[0]._replace(goal=1e9)], [SHIFT])  # to load the loops and the shards
        for make in (None, nystrom, diagonal_tiles):
            form.passes, start = 0, time.perf_counter()
            with threadpool_limits(2):
                precondition = make and make(texts, ngrams)
            ready = time.perf_counter()
            if make:
                conjugate_gradients(operator, target, precondition)
            else:
                solve(operator, plain, [SHIFT])
            times = (f"{each:.1f} s" for each in (ready - start, time.perf_counter() - ready))
            row(f"{size:,} {name}", make.__name__ if make else "none", form.passes, *times)


if __name__ == "__main__":
    header("corpus", "preconditioner", "steps", "set-up", "solve")
    compare("hotels", 30_000, (5, 8))
    compare("korean-movies", 60_000, (1, 4))
