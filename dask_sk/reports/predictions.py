"""A model's answers as people wrote them, and the columns that `predict` writes after each id."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.errors import InputError
from dask_sk.inference import ModelHeader, NumberRule, Projected
from dask_sk.options.commands import PredictCommand


class Names(NamedTuple):
    task: str
    classes: Sequence[Any]
    separator: str = ","

    @classmethod
    def of(cls, header: ModelHeader) -> "Names":
        return cls(header.rule.task, header.classes.tolist(), header.separator)

    def __call__(self, values: ndarray) -> list[Any]:
        """Name a mask of labels, numbers or class numbers. NaN and no label are blank."""
        if values.ndim == 1:
            return list(map(self.one, values.tolist()))
        each = (row.nonzero()[0].tolist() for row in values)
        return [self.separator.join(str(self.classes[at]) for at in row) for row in each]

    def read(self, label: Any) -> Any:
        """A record's label as text, or None."""
        if isinstance(label, tuple):
            return self.separator.join(label)
        return str(self.one(label)) if isinstance(label, float) else label

    def one(self, value: float) -> Any:
        if math.isnan(value):
            return ""
        if self.task == "regress":
            return int(value) if value == int(value) and abs(value) < 2**53 else value
        return self.classes[int(value)] if value >= 0 else ""


def or_blank(numbers: ndarray) -> list[Any]:
    return [each if math.isfinite(each) else "" for each in numbers.tolist()]


class Predictions:
    """Turns projections into output columns, and counts the labels that it has given."""

    def __init__(self, header: ModelHeader, options: PredictCommand) -> None:
        top, least, self._details = options.top, options.min_probability, options.details
        self._rule, self._names, self._least = header.rule, Names.of(header), least
        if header.rule.task == "regress" and (top or least is not None):
            raise InputError("The model predicts numbers: leave out --top and --min-probability.")
        if least is not None and not header.rule.is_calibrated:
            raise InputError("--min-probability needs a model that was trained with --calibrate.")
        self._classes = header.classes[: 0 if header.rule.task == "regress" else None]
        self._top = min(top or 0, len(self._classes))
        self._counts = np.zeros(len(self._classes), int)
        self.without_label = 0

    @property
    def names(self) -> list[str]:
        classes, rule = self._classes.tolist(), self._rule
        kinds = ["", "_score", *["_probability"] * (rule.is_calibrated)]
        return [
            *("label", "score"),
            *(f"p_{name}" for name in classes if rule.is_calibrated),
            *(f"score_{name}" for name in classes if rule.task == "multilabel"),
            *(f"top_{rank + 1}{kind}" for rank in range(self._top) for kind in kinds),
            *("runner_up", "margin", "known") * self._details,
        ]

    @property
    def counts(self) -> dict[str, int]:
        return dict(zip(map(str, self._classes.tolist()), self._counts.tolist(), strict=True))

    def columns(self, projected: Projected) -> list[list[Any]]:
        columns = self._answers(projected.projections)
        if self._details:
            runners_up, margins = self._rule.runners_up(projected.projections)
            columns += [self._names(runners_up), or_blank(margins), projected.known.tolist()]
        return columns

    def _answers(self, projections: ndarray) -> list[list[Any]]:
        rule, reported = self._rule, self._rule.reported(projections)
        if isinstance(rule, NumberRule):
            return [rule.graded(reported).tolist(), reported.tolist()]
        scores, decided = rule.scores(projections), rule.decide(projections)
        given = decided if decided.ndim > 1 else decided[:, None] == np.arange(len(self._classes))
        odds = scores[:, :0] if not rule.is_calibrated else rule.probabilities(projections)
        given = given & (odds >= self._least) if self._least else given
        self._counts += given.sum(axis=0)
        self.without_label += int(np.count_nonzero(~given.any(axis=1)))
        numbers = [reported, *odds.T, *(scores.T if decided.ndim > 1 else ())]
        # Each of several labels has a slope of its own, so their scores do not compare.
        ranked = odds if odds.size and decided.ndim > 1 else scores
        for best in np.argsort(-ranked, kind="stable").T[: self._top] if self._top else ():
            at = np.arange(len(best)), best
            numbers += [self._classes[best], scores[at], *([odds[at]] if odds.size else [])]
        if decided.ndim > 1:
            labels = self._names(given)
        else:
            labels = np.where(given.any(axis=1), self._classes[decided].astype(object), "").tolist()
        return [labels, *(each.tolist() for each in numbers)]
