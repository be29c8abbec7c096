"""What a model says of documents that it did not learn from."""

from typing import NamedTuple

import numpy as np

from dask_sk.evaluation.training import Trainer
from dask_sk.learn.learner import Fit
from dask_sk.learn.rule import Rule
from dask_sk.splits import Split

_NONE = np.empty(0)


class Answers(NamedTuple):
    """An entry for each document. Without calibrated classes, the confidences are NaN."""

    predicted: np.ndarray
    unseen: np.ndarray  # whether it shares no n-gram with training
    likeliest: np.ndarray
    confidence: np.ndarray


def find_unseen(projections: np.ndarray) -> np.ndarray:
    return np.count_nonzero(projections, axis=1) == 0


def answer(rule: Rule, projections: np.ndarray) -> Answers:
    predicted, unseen = rule.decide(projections), find_unseen(projections)
    if rule.sharpness is None or rule.task != "classify":
        return Answers(
            predicted, unseen, np.zeros(len(predicted), int), np.full(len(predicted), np.nan)
        )
    odds = rule.probabilities(projections)
    return Answers(predicted, unseen, odds.argmax(axis=1), odds.max(axis=1))


def cross_validate(trainer: Trainer, whole: Split, folds: np.ndarray) -> tuple[Answers, list[Fit]]:
    """Answer each fold by a model of the others, whose fit is given without its vectors."""
    rest = (np.empty(len(folds), kind) for kind in (bool, int, float))
    answers, chosen = Answers(np.empty_like(whole.truth), *rest), {}
    for fold, fit in trainer.fit_each([whole.without(folds == k) for k in range(folds.max() + 1)]):
        held, chosen[fold] = folds == fold, fit._replace(coefficients=_NONE, projections=_NONE)
        for column, part in zip(answers, answer(fit.rule, fit.projections[held]), strict=True):
            column[held] = part
    return answers, [chosen[fold] for fold in sorted(chosen)]
