"""A model's answers as people wrote them, and the columns that `predict` writes after each id."""

import math
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.errors import InputError
from dask_sk.inference import ModelHeader, NumberRule, Projected
from dask_sk.messages import listed, quoted
from dask_sk.options.commands import PredictCommand
from dask_sk.reports.tally import Tally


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
    """Turns projections into output columns, and counts what it has given. A blank is None."""

    def __init__(self, header: ModelHeader, options: PredictCommand, joins_labels: bool = True):
        top, least, self._details = options.top, options.min_probability, options.details
        self._rule, self._names, self._least = header.rule, Names.of(header), least
        if header.rule.task == "regress" and (top or least is not None or options.only):
            raise InputError(
                "The model predicts numbers: leave out --top, --only and --min-probability."
            )
        if least is not None and not header.rule.is_calibrated:
            raise InputError("--min-probability needs a model that was trained with --calibrate.")
        self._classes = header.classes[: 0 if header.rule.task == "regress" else None]
        self.labels = list(map(str, self._classes.tolist()))
        self._only = [_position(label, self.labels) for label in options.only or ()]
        self._top, self._joins = min(top or 0, len(self._classes)), joins_labels
        self._by_class, self.tally = options.class_columns, Tally()

    @property
    def kinds(self) -> dict[str, Any]:
        """Each column's name and type."""
        rule, one = self._rule, type(self._names.classes[0])
        if isinstance(rule, NumberRule):
            one = float if rule.grades is None else int
        top = {"": one, "_score": float} | ({"_probability": float} if rule.is_calibrated else {})
        labels = self.labels if self._by_class else []
        return {
            "label": [one] if rule.task == "multilabel" else one,
            "score": float,
            **{f"p_{name}": float for name in labels if rule.is_calibrated},
            **{f"score_{name}": float for name in labels if rule.task == "multilabel"},
            **{f"top_{at + 1}{end}": kind for at in range(self._top) for end, kind in top.items()},
            **({"runner_up": one, "margin": float, "known": float} if self._details else {}),
        }

    def rows(self, projected: Projected) -> tuple[Any, list[list[Any]]]:
        """The mask of the documents that are wanted, and the columns of those."""
        projections, known = projected
        given, answers = self._answers(projections)
        taken = given[:, self._only].any(axis=1) if self._only else np.ones(len(known), bool)
        labels, *numbers = (each[taken] for each in answers)
        columns = [self._named(labels), *(each.tolist() for each in numbers)]
        if self._details:
            runners_up, margins = (each[taken] for each in self._rule.runners_up(projections))
            columns += map(_or_none, [self._names(runners_up), or_blank(margins)])
            columns.append(known[taken].tolist())
        self.tally.unseen += int(np.count_nonzero(known == 0))
        self.tally.written += len(labels)
        return taken.tolist(), columns

    def _answers(self, projections: ndarray) -> tuple[ndarray, list[ndarray]]:
        """The mask of each document's labels, and its columns. The first is for `_named`."""
        rule, reported = self._rule, self._rule.reported(projections)
        if isinstance(rule, NumberRule):
            return np.empty((len(reported), 0), bool), [rule.graded(reported), reported]
        scores, decided = rule.scores(projections), rule.decide(projections)
        given = decided if decided.ndim > 1 else decided[:, None] == np.arange(len(self._classes))
        odds = scores[:, :0] if not rule.is_calibrated else rule.probabilities(projections)
        given = given & (odds >= self._least) if self._least else given
        self.tally.predicted.update(self.labels[at] for at in given.nonzero()[1].tolist())
        self.tally.without_label += int(np.count_nonzero(~given.any(axis=1)))
        labels = given if decided.ndim > 1 else np.where(given.any(axis=1), decided, -1)
        columns = [labels, reported]
        if self._by_class:
            columns += [*odds.T, *(scores.T if decided.ndim > 1 else ())]
        # Each of several labels has a slope of its own, so their scores do not compare.
        ranked = odds if odds.size and decided.ndim > 1 else scores
        for best in np.argsort(-ranked, kind="stable").T[: self._top] if self._top else ():
            at = np.arange(len(best)), best
            columns += [self._classes[best], scores[at], *([odds[at]] if odds.size else [])]
        return given, columns

    def _named(self, labels: ndarray) -> list[Any]:
        if isinstance(self._rule, NumberRule):
            return labels.tolist()
        if labels.ndim > 1 and not self._joins:
            return [self._classes[row].tolist() for row in labels]
        return _or_none(self._names(labels))


def _or_none(values: list[Any]) -> list[Any]:
    return [None if each == "" else each for each in values]


def _position(label: str, labels: list[str]) -> int:
    if label not in labels:
        # Of thousands, the message can show only some.
        alike_first = dict.fromkeys([*get_close_matches(label, labels), *labels])
        raise InputError(
            f"--only is {quoted(label)}, but the model's labels are {listed(alike_first)}. "
            "Give one of them, and repeat --only for several."
        )
    return labels.index(label)
