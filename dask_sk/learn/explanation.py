"""Why a model gave a score."""

from typing import NamedTuple

import numpy as np

from dask_sk.learn.model import Model
from dask_sk.learn.rule import NumberRule
from dask_sk.ngrams.features import position_keys, position_shares
from dask_sk.ngrams.text import decode, pack, prepare
from dask_sk.registry import KERNELS
from dask_sk.units import each_n


class Explanation(NamedTuple):
    """``contributions``, one for each character of ``text``, and ``offset`` add up to ``score``."""

    text: str
    label: object
    score: float
    offset: float
    contributions: np.ndarray


class FusedExplanation(NamedTuple):
    """Of a model with an embedding, whose part ``encoder`` adds to the score too."""

    text: str
    label: object
    score: float
    offset: float
    contributions: np.ndarray
    encoder: float


class Attribution(NamedTuple):
    """What each character of ``text``, and any embedding, adds to a projection in one direction."""

    text: str
    contributions: np.ndarray
    encoder: float


class Explainer:
    """One document under a model."""

    def __init__(self, model: Model, text: str, vector: np.ndarray | None = None) -> None:
        self._model, self._text, self._prepared = model, text, model.header.prepare(text)
        lines = pack([self._prepared])
        self._documents = decode(lines)
        sums, self._norms, self.known = model.measure(self._documents)
        self._embedded = model.embedded(lines, None if vector is None else vector[None])
        self.projection = sums / self._norms[:, None] + self._embedded

    def along(self, direction: np.ndarray) -> Attribution:
        """Spread each feature's part evenly over the characters that make it."""
        header, prepared = self._model.header, self._prepared
        contributions = np.zeros(len(prepared))
        kernel, codes = KERNELS[header.kernel], self._documents.codes[:-1]
        for n in each_n(header.ngrams):
            keys = position_keys(codes, n, kernel.by_minimum)
            parts = self._model.weights_of(n, keys) @ direction / (n * self._norms[0])
            parts *= position_shares(codes, n, kernel)
            if len(parts):
                contributions += np.convolve(parts, np.ones(n))
        # Folding, or lower-casing a few letters, moves characters. Then only prepared text fits.
        cased = prepare(self._text, lowercase=False)
        fits = len(cased) == len(prepared) and cased.lower() == prepared.lower()
        encoder = float(np.sum(self._embedded * direction))
        return Attribution(cased if fits else prepared, contributions, encoder)

    def explanation(self) -> Explanation | FusedExplanation:
        """Of several labels, it explains the one with the highest score."""
        header, rule = self._model.header, self._model.header.rule
        winner = int(rule.scores(self.projection).argmax())
        direction, offset = rule.reported_line(winner)
        text, contributions, encoder = self.along(direction)
        score, label = float(rule.reported(self.projection)[0]), header.classes.tolist()[winner]
        offset = offset if self.projection.any() else score
        if isinstance(rule, NumberRule):
            label = rule.graded(np.array(score)).item()
        plain = Explanation(text, label, score, float(offset), contributions)
        return FusedExplanation(*plain, encoder) if header.dimensions else plain
