"""A model behind the Python interface of fastText's classifiers."""

from typing import Any

import numpy as np
from numpy import ndarray

from .errors import InputError
from .model import Model
from .predictor import Predictor, highest

FASTTEXT_PREFIX = "__label__"


class FastText:
    """Stands in for what ``fasttext.load_model`` gives, with its signatures and return types.

    There, ``on_unicode_error`` says how to decode labels. Ours are text already.
    """

    def __init__(self, model: Model) -> None:
        self._predictor = Predictor(model)
        self._predictor.check_probabilities()
        bare = (str(label).removeprefix(FASTTEXT_PREFIX) for label in self._predictor.labels)
        self._names = [FASTTEXT_PREFIX + label for label in bare]
        self._sizes = np.rint(model.header.training["documents"]).astype(np.int64)
        self.labels: list[str] = self.get_labels()

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """The labels, the commonest in training first, and if asked their documents' numbers."""
        order = highest(self._sizes, None)
        labels = [self._names[at] for at in order]
        return (labels, self._sizes[order]) if include_freq else labels

    def predict(
        self,
        text: str | list[str],
        k: int = 1,
        threshold: float = 0.0,
        on_unicode_error: str = "strict",
    ) -> tuple[Any, Any]:
        """The ``k`` likeliest labels, or all for -1, that reach the threshold; and how likely.

        One text gives a tuple and a float64 array. A list gives a list of lists, and a list of
        float32 arrays.
        """
        if k < 1 and k != -1:
            raise InputError(f"k is {k}. Give 1 or more, or -1 for all labels.")
        rows = self._predictor.predict_proba([text] if isinstance(text, str) else text)
        best = [self._best(row, k, threshold) for row in rows]
        if isinstance(text, str):
            ((labels, odds),) = best
            return tuple(labels), odds
        return [labels for labels, _ in best], [odds.astype(np.float32) for _, odds in best]

    def _best(self, odds: ndarray, k: int, threshold: float) -> tuple[list[str], ndarray]:
        places = highest(odds, None if k == -1 else k)
        places = places[odds[places] >= threshold]
        return [self._names[at] for at in places], odds[places]
