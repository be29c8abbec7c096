"""Why a model gave a score."""

from typing import NamedTuple

import numpy as np

from dask_sk.inference import Model, NumberRule
from dask_sk.inference.folding import folded
from dask_sk.inference.text import AS_TYPED, decode, pack


class Explanation(NamedTuple):
    """``contributions``, one for each character of ``text``, and ``offset`` add up to ``score``."""

    text: str
    label: object
    score: float
    offset: float
    contributions: np.ndarray


class FusedExplanation(NamedTuple):
    """An `Explanation` by a model with an embedding, whose part of the score is ``encoder``."""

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
        self._model, self._text = model, text
        self._prepared = model.header.feature_map.preparation(text)
        lines = pack([self._prepared])
        self._documents = decode(lines)
        sums, self._norms, self.known = model.measure(self._documents)
        self._embedded = model.embedded(lines, None if vector is None else vector[None])
        self.projection = sums / self._norms[:, None] + self._embedded

    def along(self, direction: np.ndarray) -> Attribution:
        """Spread each feature's part evenly over the characters that make it."""
        features, prepared = self._model.header.feature_map, self._prepared
        contributions = np.zeros(len(prepared))
        for n in (n for n in features.ns if n <= len(prepared)):
            keys, parts = features.occurrences(self._documents.codes[:-1], n)
            is_known, rows = self._model.lookup.find(n, keys)
            parts = parts * is_known / (n * self._norms[0])
            parts[is_known] *= self._model.table.along(rows, direction)
            by_window = parts.reshape(-1, len(prepared) - n + 1).sum(axis=0)
            contributions += np.convolve(by_window, np.ones(n))
        encoder = float(np.sum(self._embedded * direction))
        return Attribution(*_as_typed(self._text, prepared, contributions), encoder)

    def explanation(self) -> Explanation | FusedExplanation:
        """Explain the answer or, among several labels, the one with the highest score."""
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


def _as_typed(text: str, prepared: str, contributions: np.ndarray) -> tuple[str, np.ndarray]:
    """The text to show, and its characters' contributions. The ends take those of any padding."""
    if padding := prepared.startswith(" "):
        prepared = prepared[1:-1]
    text, sizes = AS_TYPED(text), np.ones(len(prepared), int)
    if len(text) != len(prepared) or text.lower() != prepared.lower():
        each = list(map(folded, text))
        # Where characters vanish or join, only the prepared text fits.
        if all(each) and "".join(each) == prepared:
            sizes = np.array(list(map(len, each)))
        else:
            text = prepared
    owners = np.repeat(np.arange(len(text)), sizes)
    return text, np.bincount(np.pad(owners, int(padding), "edge"), contributions).astype(float)
