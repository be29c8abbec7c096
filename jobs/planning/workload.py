"""What a job's options will ask of the solver."""

import math

import numpy as np

from dask_sk.evaluation.folds import INNER_FOLDS
from dask_sk.evaluation.tuning import ALPHAS, SHARES, TRIAL_TOLERANCE
from dask_sk.jobs.forms.solving import Solves, Workload
from dask_sk.learn.learner import default_tolerance
from dask_sk.learn.shifted import ShiftedLearner
from dask_sk.options.groups import DEFAULT_ALPHA, TUNED_NGRAMS, KernelOptions, LearningOptions
from dask_sk.registry import LEARNERS, TASKS
from dask_sk.splits import Split
from dask_sk.units import each_n

# The share of a solve's passes that a trial of tuning needs.
_TRIAL = 0.35


def like(task: str, classes: int) -> Split:
    """A split that is as much work for each document as any other of this task."""
    if task == "regress":
        return Split.of_numbers(np.arange(2.0))
    if task == "multilabel":
        return Split.of_indicators(np.eye(classes, dtype=bool))
    return Split.whole(np.arange(classes, dtype=np.int16))


def workload_of(
    split: Split,
    learning: LearningOptions,
    kernel: KernelOptions,
    folds: int = 0,
    has_vectors: bool = False,
    each_alpha: bool = False,
) -> Workload:
    """To test on so many ``folds``, or else to make a model. A study wants ``each_alpha``."""
    learner = LEARNERS[learning.learners(split.task)[-1 if learning.auto else 0]]()
    alpha = DEFAULT_ALPHA if learning.alpha == "auto" else learning.alpha
    splits = folds or 1 + bool(learning.max_size)
    tolerance = learning.tolerance or default_tolerance(len(split.labels))

    def solves(count: int, alphas: int, effort: float) -> Solves:
        # One run of Lanczos serves every α, where the SVM needs columns for each.
        shifts = alphas if (is_lanczos := isinstance(learner, ShiftedLearner)) else 1
        columns = count * learner.components(split) * alphas // shifts
        depth = -math.log(tolerance if effort == 1 else TRIAL_TOLERANCE)
        return Solves(columns, shifts, effort * learner.relative_passes(alpha), is_lanczos, depth)

    inner = 1 + INNER_FOLDS * bool(TASKS[split.task].adjuster(learning))
    all_solves = [solves(splits * inner, len(ALPHAS) if each_alpha else 1, 1.0)]
    if not learning.auto:
        ns = len(each_n(TUNED_NGRAMS)) * (kernel.ngrams == "auto")
        trials = ns * (ns + 1) // 2 + len(SHARES) * (has_vectors and learning.embed_share == "auto")
        all_solves += [solves(splits, 1, _TRIAL)] * trials
        all_solves += [solves(splits, len(ALPHAS), _TRIAL)] * (learning.alpha == "auto")
    components = learner.components(split)
    search = (learning.auto_seconds, solves(1, 1, _TRIAL * splits)) if learning.auto else None
    return Workload(all_solves * len(kernel.kernels), components, not folds, search)
