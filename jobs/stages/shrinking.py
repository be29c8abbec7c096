"""What a limit on a model's size costs, on held-out training documents."""

from functools import partial

import numpy as np

from dask_sk.evaluation.folds import inner_folds
from dask_sk.jobs.stages.fitting import Training
from dask_sk.jobs.stages.prediction import project_corpus
from dask_sk.jobs.stages.weights import StoredWeights
from dask_sk.learn.learner import Setting
from dask_sk.registry import TASKS
from dask_sk.results import Shrinking
from dask_sk.storage.corpus import Corpus


def cost_of_shrinking(training: Training, setting: Setting) -> Shrinking:
    """Train again without a fifth of the documents, and test on those, whole and small."""
    data, task = training.data, TASKS[training.data.split.task]
    held = inner_folds(data.split, data.groups, training.options.seed) == 0
    fit = (training := training.without(held)).fit(setting)
    small = training.with_weights(fit, partial(_project_shrunk, training, held))
    before, after = (
        task.summarise(data.split.truth[held], fit.rule.decide(each), data.classes.tolist())
        for each in (fit.projections[held], small)
    )
    name = task.headline
    return Shrinking(
        measure=name, documents=int(held.sum()), before=before[name], after=after[name]
    )


def _project_shrunk(training: Training, held: np.ndarray, weights: StoredWeights) -> np.ndarray:
    corpus = training.data.corpus
    texts = map(corpus.text, np.flatnonzero(held).tolist())
    with Corpus(texts, corpus.lowercase, corpus.fold) as tested:
        model = weights.shrunk(training.options).save()
        return project_corpus(weights.session, model, tested).projections
