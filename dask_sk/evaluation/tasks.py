"""What differs between learning a class, a number and several labels, once they are solved."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from dask_sk.evaluation import criteria, intervals, metrics, mistakes
from dask_sk.evaluation.folds import outer_folds, plain_folds
from dask_sk.evaluation.mistakes import Mistakes
from dask_sk.learn import calibration
from dask_sk.options.groups import LearningOptions


class Task(NamedTuple):
    """How one task is folded, tuned and measured. Each is named in `registry.TASKS`."""

    folds: Callable
    criterion: criteria.Criterion
    summarise: Callable[..., Mapping[str, Any]]  # from the truth, the answers and the classes
    headline: str  # the key of that summary which stands for it
    estimate: Callable[..., intervals.Headline]  # of that, from the truth and the answers
    mistakes: Callable[..., Mistakes]
    adjust: Callable[..., calibration.Adjusted]  # a rule, by held-out scores
    needs_adjusting: Callable[[LearningOptions], bool]


CLASSIFY = Task(
    outer_folds,
    criteria.brier,
    metrics.summarise,
    "accuracy",
    intervals.of_accuracy,
    mistakes.of_classes,
    calibration.adjust_classes,
    lambda options: bool(options.class_weight or options.calibrate),
)
REGRESS = Task(
    plain_folds,
    criteria.less_squared_error,
    metrics.summarise_numbers,
    "rmse",
    intervals.of_rmse,
    mistakes.of_numbers,
    calibration.leave_numbers,
    lambda _: False,
)
MULTILABEL = Task(
    plain_folds,
    criteria.average_precision,
    metrics.summarise_labels,
    "micro_f1",
    intervals.of_micro_f1,
    mistakes.of_labels,
    calibration.adjust_labels,
    lambda _: True,
)
