"""A trained model: one weight per feature, and the rule that reads the projection."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from .errors import InputError
from .header import EMBEDDING, ModelHeader
from .text import CodePoints, batches, decode, pack

BATCH_DOCUMENTS = 1 << 14
BATCH_CHARACTERS = 1 << 21


class WeightTable(NamedTuple):
    """The features of one n, in the order of their keys."""

    keys: np.ndarray
    values: np.ndarray  # float32 (features, components); a weighted model adds the scale, last

    def find(self, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mask of the wanted keys that it has, and the values of those."""
        places = self.keys.searchsorted(wanted)
        is_known = places < len(self.keys)
        is_known[is_known] = self.keys[places[is_known]] == wanted[is_known]
        return is_known, self.values[places[is_known]]


class Projected(NamedTuple):
    projections: np.ndarray  # (documents, components)
    known: np.ndarray  # the share of each one's distinct n-grams that the model has

    @classmethod
    def joined(cls, parts: Iterable["Projected"]) -> "Projected":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Model:
    """A header and weights. It projects texts, and the header's rule reads the projections."""

    header: ModelHeader
    tables: dict[int, WeightTable]

    def to_plain(self) -> dict[str, Any]:
        """The model as built-in values and arrays, for an estimator's pickle."""
        tables = {n: tuple(table) for n, table in self.tables.items()}
        return {"header": self.header.to_plain(), "tables": tables}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        tables = {n: WeightTable(*table) for n, table in plain["tables"].items()}
        return cls(ModelHeader.from_plain(plain["header"]), tables)

    def embed(self, lines: bytes) -> np.ndarray:
        """The vectors that its encoder gives packed documents."""
        raise InputError(f"The model needs the encoder {self.header.encoder}. Use load_model.")

    def project(self, texts: Iterable[str], vectors: np.ndarray | None = None) -> Projected:
        """Project raw texts, given their unit vectors if the model was fitted with such."""
        none = Projected(np.empty((0, self.header.rule.components)), np.empty(0))
        parts, done = [none], 0
        for batch in batches(texts, BATCH_DOCUMENTS, BATCH_CHARACTERS):
            lines = pack(map(self.header.feature_map.preparation, batch))
            ours, done = slice(done, done + len(batch)), done + len(batch)
            parts.append(self.project_packed(lines, None if vectors is None else vectors[ours]))
        return Projected.joined(parts)

    def project_packed(self, lines: bytes, vectors: np.ndarray | None = None) -> Projected:
        sums, norms, known = self.measure(decode(lines))
        return Projected(sums / norms[:, None] + self.embedded(lines, vectors), known)

    def embedded(self, lines: bytes, vectors: np.ndarray | None) -> np.ndarray | float:
        """What the documents' embeddings add to their projections."""
        if not self.header.dimensions:
            return 0.0
        if self.header.encoder:
            vectors = self.embed(lines)
        if vectors is None:
            raise InputError(
                "The model was fitted with vectors of your own, so it needs them for new texts "
                "too. In Python, pass vectors=."
            )
        components = self.header.rule.components
        return vectors.astype(float) @ self.tables[EMBEDDING].values[:, :components]

    def measure(self, documents: CodePoints) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each document's sums of weights, its norm (1 if it has no n-gram), and `known`."""
        count, components = len(documents.lengths), self.header.rule.components
        totals = np.zeros((count, components)), np.zeros(count), np.zeros((2, count))
        sums, squares, (known, ngrams) = totals
        self.add_features(documents, totals)
        return sums, np.sqrt(np.where(squares > 0, squares, 1.0)), known / np.maximum(ngrams, 1)

    def add_features(self, documents: CodePoints, totals: tuple[np.ndarray, ...]) -> None:
        """Add up each document's weights, its squared values, and its known and all n-grams."""
        header, (sums, squares, tallies) = self.header, totals
        for (document, codes), n in product(enumerate(documents.each()), header.feature_map.ns):
            keys, values, is_first = header.feature_map.extract(codes, n)
            is_known, rows = self.tables[n].find(keys)
            scales = np.full(len(keys), header.unseen_scale)
            if header.feature_map.is_weighted:
                scales[is_known] = rows[:, -1]
            sums[document] += values[is_known].astype(float) @ rows[:, : header.rule.components]
            squares[document] += np.sum((values * scales) ** 2)
            tallies[:, document] += np.sum(is_first & is_known), is_first.sum()


class Quantised(NamedTuple):
    """Each feature's weights as a byte each, times a power of two that they share."""

    steps: ndarray  # int8 (features, components)
    exponents: ndarray  # int8 (features,)
    scales: ndarray  # float16 (features, 1) in a weighted model, and otherwise (features, 0)

    @classmethod
    def of(cls, values: ndarray, components: int) -> "Quantised":
        """Round a `WeightTable`'s values. Rounding them again changes nothing."""
        weights = values[:, :components].astype(float)
        exponents = (np.frexp(np.abs(weights).max(axis=1, initial=0))[1] - 7).clip(-126, 120)
        steps = np.rint(np.ldexp(weights, -exponents[:, None])).clip(-127, 127)
        scales = values[:, components:].astype(np.float16)
        return cls(steps.astype(np.int8), exponents.astype(np.int8), scales)

    @property
    def values(self) -> ndarray:
        weights = np.ldexp(self.steps.astype(np.float32), self.exponents[:, None])
        return np.hstack([weights, self.scales], dtype=np.float32)
