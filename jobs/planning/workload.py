"""The solves that a job's options will ask for."""

import math
from statistics import geometric_mean

import numpy as np

from dask_sk.evaluation.training import inner_solves
from dask_sk.evaluation.tuning import ALPHAS, SHARES, TRIAL_TOLERANCE
from dask_sk.inference import each_n
from dask_sk.jobs.forms.solving import Solves, Workload, solvers_for
from dask_sk.learn.solving import default_tolerance, held_out_tolerance
from dask_sk.learn.splits import Split
from dask_sk.options.groups import TUNED_NGRAMS, KernelOptions, LearningOptions
from dask_sk.options.registry import LEARNERS

# More documents than this change no solve.
_ENOUGH = 50_000


def typical_split(task: str, classes: int, documents: int) -> Split:
    """A split that needs the same solves as one of so many documents in even classes."""
    labels = (np.arange(np.clip(documents, classes, _ENOUGH)) % classes).astype(np.int16)
    if task == "regress":
        return Split.of_numbers(labels.astype(float))
    if task == "multilabel":
        return Split.of_indicators(np.eye(classes, dtype=bool)[labels])
    return Split.whole(labels)


def workload_of(
    split: Split,
    learning: LearningOptions,
    kernel: KernelOptions,
    folds: int = 0,
    has_vectors: bool = False,
    each_alpha: bool = False,
) -> Workload:
    """The solves of a test on ``folds``, or else of one model. A study wants ``each_alpha``."""
    learner = LEARNERS[learning.learners(split.task)[-1 if learning.auto else 0]]()
    solver, components = solvers_for(has_rows=False)[learner.loss], learner.components(split)
    splits = folds or 1 + bool(learning.max_size)

    def solves(count: int, alphas: int, tolerance: float) -> Solves:
        shifts = alphas if solver.shares_passes else 1
        return Solves(solver, count * components * alphas // shifts, shifts, -math.log(tolerance))

    inner = inner_solves(split, learning, rehearses=not folds)
    tolerance = learning.tolerance or default_tolerance(split)
    mean = geometric_mean([tolerance, *[held_out_tolerance(split, tolerance)] * inner])
    all_solves = [solves(splits * (1 + inner), len(ALPHAS) if each_alpha else 1, mean)]
    if not learning.auto:
        ns = len(each_n(TUNED_NGRAMS)) * (kernel.ngrams == "auto")
        trials = ns * (ns + 1) // 2 + len(SHARES) * (has_vectors and learning.embed_share == "auto")
        all_solves += [solves(splits, 1, TRIAL_TOLERANCE)] * trials
        all_solves += [solves(splits, len(ALPHAS), TRIAL_TOLERANCE)] * (learning.alpha == "auto")
    search = learning.auto_seconds * learning.auto
    alpha = min(ALPHAS) if learning.alpha == "auto" else learning.alpha
    problem = learner.loss, alpha, 1.0 if split.weights is None else float(split.weights.max())
    return Workload(
        all_solves * len(kernel.kernels),
        components,
        not folds,
        search,
        *problem,
        learner.is_sparse(split),
    )
