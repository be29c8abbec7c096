"""What a limit on a model's size costs, on held-out training documents."""

from dask_sk.evaluation.folds import inner_folds
from dask_sk.jobs.stages.fitting import Training
from dask_sk.learn.learner import Setting
from dask_sk.registry import TASKS
from dask_sk.results import Shrinking


def cost_of_shrinking(training: Training, setting: Setting) -> Shrinking:
    """Train again without a fifth of the documents, and test on those, whole and small."""
    data, task = training.data, TASKS[training.data.split.task]
    held = inner_folds(data.split, data.groups, training.options.seed) == 0
    fit = (training := training.on(data.split.without(held))).fit(setting)
    small = fit.rule.decide(training.project_pruned(training.data.split, fit, held))
    whole = (fit.unpruned_rule or fit.rule).decide(fit.projections[held])
    truth, classes = data.split.truth[held], data.classes.tolist()
    before, after = (task.summarise(truth, each, classes) for each in (whole, small))
    name = task.headline
    return Shrinking(
        measure=name, documents=int(held.sum()), before=before[name], after=after[name]
    )
