"""Answers as people wrote them: a class's name, labels in one cell, or a number."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy import ndarray

from dask_sk.learn.model import ModelHeader


class Names(NamedTuple):
    task: str
    classes: Sequence[Any]
    separator: str = ","

    @classmethod
    def of(cls, header: ModelHeader) -> "Names":
        return cls(header.rule.task, header.classes.tolist(), header.separator)

    def __call__(self, values: ndarray) -> list[Any]:
        """Of a mask of labels, of numbers, or of classes' numbers. NaN and no label are blank."""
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
