"""A model's answers under its labels' names: what a packaged model's `load` gives."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
from numpy import ndarray

from .errors import InputError
from .model import Model

# A rule makes several arrays with a score for each text and label, so a batch has few of those.
_BATCH_SCORES = 1 << 11


class Predictor:
    """A trained model. It changes nothing as it answers, so threads may share it.

    ``task`` is "classify", "multilabel" or "regress". ``labels`` names the columns of `scores` and
    `predict_proba`, and is empty for a regression.
    """

    def __init__(self, model: Model) -> None:
        self._model, self._rule = model, model.header.rule
        self.task, self.is_calibrated = self._rule.task, self._rule.is_calibrated
        self.labels: list[Any] = [] if self.task == "regress" else model.header.classes.tolist()

    def predict(self, texts: Iterable[str]) -> list[Any]:
        """Each text's label, its list of labels, or its number."""
        decided = self._apply(self._rule.decide, texts)
        if self.task == "multilabel":
            return [[self.labels[at] for at in row.nonzero()[0]] for row in decided]
        return decided.tolist() if self.task == "regress" else [self.labels[at] for at in decided]

    def predict_proba(self, texts: Iterable[str]) -> ndarray:
        """The (texts, labels) probabilities."""
        self.check_probabilities()
        return self._apply(self._rule.probabilities, texts)

    def scores(self, texts: Iterable[str]) -> ndarray:
        """The (texts, labels) scores, which a model has even if it was not calibrated."""
        self._check_labels()
        return self._apply(self._rule.scores, texts)

    def top(self, text: str, k: int = 1) -> list[tuple[Any, float]]:
        """One text's ``k`` likeliest labels with their probabilities, the likeliest first."""
        if not isinstance(text, str):
            raise InputError(f"top takes one text, not a {type(text).__name__}. Call it for each.")
        if k < 1:
            raise InputError(f"k is {k}, and the least is 1.")
        self.check_probabilities()
        odds = self._rule.probabilities(self._model.project_one(text)[None])[0]
        return [(self.labels[at], odds.item(at)) for at in highest(odds, k).tolist()]

    def check_probabilities(self) -> None:
        """Refuse a model that cannot give probabilities."""
        self._check_labels()
        if not self.is_calibrated:
            raise InputError("The model has no probabilities. Train it with --calibrate.")

    def _check_labels(self) -> None:
        if self.task == "regress":
            raise InputError("The model predicts numbers, so it has no labels. Use predict.")

    def _apply(self, read: Callable[[ndarray], ndarray], texts: Iterable[str]) -> ndarray:
        projections = map(self._model.project_one, _checked(texts))
        size, answers = max(_BATCH_SCORES // len(self._rule.offsets), 1), []
        while batch := list(islice(projections, size)):
            answers.append(read(np.array(batch)))
        return np.concatenate(answers or [read(np.empty((0, self._rule.components)))])


def highest(values: ndarray, k: int | None) -> ndarray:
    """The places of the ``k`` highest values, or of all, in falling order."""
    return (-values).argsort(kind="stable")[:k]


def _checked(texts: Iterable[str]) -> Iterator[str]:
    # Each of these would yield strings that are not its texts: characters, keys or column names.
    if isinstance(texts, str | Mapping) or hasattr(texts, "columns"):
        raise InputError(f"Give a list of texts, such as [text], not a {type(texts).__name__}.")
    for at, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"Text {at} is {text!r:.40}, which is not a str. Convert it first.")
        yield text
