"""From a training set to a model: the steps that train, evaluate and the estimator share."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from statistics import mode
from typing import TypeVar

from dask_sk.errors import DamagedError, MissingFileError
from dask_sk.evaluation.training import Trainer
from dask_sk.jobs.forms.base import StoredForm
from dask_sk.jobs.planning.plan import plan_job
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.stages.reading import TrainingSet
from dask_sk.jobs.stages.weights import StoredWeights, weigh
from dask_sk.learn.learner import Fit
from dask_sk.options.faces import ClassifierOptions
from dask_sk.options.groups import LearningOptions
from dask_sk.registry import LEARNERS
from dask_sk.results import Solved, Work
from dask_sk.units import show_ngrams

T = TypeVar("T")
Use = Callable[[StoredWeights], T]
_ATTEMPTS = 3


def trainer_on(
    form: StoredForm, data: TrainingSet, options: LearningOptions, kernel: str = ""
) -> Trainer:
    """For one of a prepared form's kernels, by default the first."""
    operators = partial(form.operator, kernel or form.options.kernels[0])
    return Trainer(operators, lambda: data.groups, options, form.options.ngrams)


def fit_model(
    session: Session, data: TrainingSet, options: ClassifierOptions, use: Use[T]
) -> tuple[T, Solved]:
    """Train on the whole set, and ``use`` the weights while the store has them."""
    components = LEARNERS[options.learning.learner]().components(data.split.classes)
    plan = plan_job(session, options.kernel, data.corpus, components=components)
    work = plan.prepare(data.labels)
    with session.progress.stage("solve"):
        fit = trainer_on(plan.form, data, options.learning).fit(data.split)
    solved = describe(plan.form, work, [fit])
    # An identical job on the same store deletes the weights as it ends, so they may be made again.
    for _ in range(_ATTEMPTS - 1):
        with suppress(DamagedError, MissingFileError):
            return use(weigh(plan.form, data, fit, options.learning)), solved
    return use(weigh(plan.form, data, fit, options.learning)), solved


def describe(form: StoredForm, work: Work, fits: Sequence[Fit]) -> Solved:
    """The settings that were used. Of tuned ones that differ between folds, the commonest."""
    fits = sorted(fits, key=lambda each: each.ngrams)
    return {
        **work,
        "kernel": form.options.kernels[0],
        "ngrams": show_ngrams(mode(each.ngrams for each in fits)),
        "alpha": mode(each.alpha for each in fits),
        "weighting": form.options.weighting,
        "residual": max(each.residual for each in fits),
        "passes": form.passes,
    }
