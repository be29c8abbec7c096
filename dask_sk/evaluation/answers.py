"""What a model says of documents that it did not learn from."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.evaluation.metrics import true_ranks
from dask_sk.evaluation.training import Trainer
from dask_sk.inference import Projected, Rule
from dask_sk.learn.learner import Fit
from dask_sk.learn.splits import Split
from dask_sk.options.registry import TASKS

_NONE = np.empty(0)


class Answers(NamedTuple):
    """An entry for each document. Without calibrated classes, the probabilities are NaN."""

    predicted: ndarray
    unseen: ndarray  # whether it shares no n-gram with training
    likeliest: ndarray
    confidence: ndarray  # the probability of the likeliest class
    probability: ndarray  # that of the predicted one
    rank: ndarray  # as `true_ranks`, or NaN without classes
    runner_up: ndarray
    margin: ndarray
    # As in `Mistakes`.
    missed: ndarray
    given: ndarray
    suspicion: ndarray

    @property
    def is_wrong(self) -> ndarray:
        return self.missed != self.given


def find_unseen(projections: ndarray) -> ndarray:
    return np.count_nonzero(projections, axis=1) == 0


def answer(rule: Rule, projected: Projected, truth: ndarray, among: Any = slice(None)) -> Answers:
    """Answer the documents ``among`` these. The others only show what a usual score is."""
    mistakes = TASKS[rule.task].mistakes(rule, projected.projections, truth, among)
    projections, unseen = projected.projections[among], projected.known[among] == 0
    predicted, likeliest = rule.decide(projections), np.zeros(len(unseen), int)
    confidence = probability = rank = np.full(len(unseen), np.nan)
    if rule.task == "classify":
        rank = true_ranks(rule.scores(projections), truth[among])
    if rule.task == "classify" and rule.is_calibrated:
        odds = rule.probabilities(projections)
        likeliest, confidence = odds.argmax(axis=1), odds.max(axis=1)
        probability = odds[np.arange(len(odds)), predicted]
    # A model that knows nothing of a text has no ground to doubt its label.
    mistakes.suspicion[unseen] = -np.inf
    said = predicted, unseen, likeliest, confidence, probability, rank
    return Answers(*said, *rule.runners_up(projections), *mistakes)


def cross_validate(
    trainer: Trainer,
    splits: Sequence[Split],
    folds: ndarray,
    see: Callable[[ndarray, Fit, Answers], None] = lambda *_: None,
) -> tuple[Answers, list[Fit]]:
    """Answer each fold by a model of its split, whose fit is given without its vectors.

    ``see`` gets each fold's mask, whole fit and answers.
    """
    columns, chosen = list[ndarray](), {}
    for fold, fit in trainer.fit_each(splits):
        held, chosen[fold] = folds == fold, fit._replace(coefficients=_NONE, projections=_NONE)
        projected = Projected(fit.projections, ~find_unseen(fit.projections))
        rows = slice(None) if fit.projected is None else fit.projected
        see(held, fit, ours := answer(fit.rule, projected, splits[fold].truth[rows], held[rows]))
        columns = columns or [np.empty((len(folds), *c.shape[1:]), c.dtype) for c in ours]
        for column, part in zip(columns, ours, strict=True):
            column[held] = part
    return Answers(*columns), [chosen[fold] for fold in sorted(chosen)]
