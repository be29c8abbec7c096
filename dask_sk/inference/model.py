"""A trained model: one weight per feature, and the rule that reads the projection."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from .errors import InputError
from .header import EMBEDDING, ModelHeader
from .lookup import Lookup
from .text import CodePoints, batches, code_points, decode, pack
from .weights import WeightTable

BATCH_DOCUMENTS = 1 << 14
BATCH_CHARACTERS = 1 << 21
# A long document is added up in pieces of at most so many features, and so many weights.
_PIECE_FEATURES, _PIECE_WEIGHTS = 1 << 14, 1 << 22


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
    table: WeightTable  # the features of each of the header's `ns` in turn
    edges: ndarray  # between those

    @classmethod
    def of(cls, header: ModelHeader, parts: Iterable[tuple[int, WeightTable]]) -> Self:
        """Join the parts of a table, each of one n, which come in order. There is at least one."""
        sizes = dict.fromkeys(header.ns, 0)

        def counted(n: int, part: WeightTable) -> WeightTable:
            sizes[n] += len(part.keys)
            return part

        table = WeightTable.joined(counted(*each) for each in parts)
        return cls(header, table, np.cumsum([0, *sizes.values()]))

    def parts(self) -> Iterable[tuple[int, WeightTable]]:
        return ((n, self.table.take(span)) for n, span in self.spans.items())

    @cached_property
    def spans(self) -> dict[int, slice]:
        """Each n's rows of the table."""
        spans = (slice(*pair) for pair in pairwise(self.edges.tolist()))
        return dict(zip(self.header.ns, spans, strict=True))

    def arrays(self) -> dict[str, ndarray]:
        return self.table.arrays() | {"edges": self.edges}

    @classmethod
    def from_arrays(cls, header: ModelHeader, arrays: Mapping[str, ndarray]) -> Self:
        """The inverse of `arrays`. It reads none of them, so they may be memory-mapped."""
        table = {name: array for name, array in arrays.items() if name != "edges"}
        return cls(header, WeightTable.from_arrays(**table), arrays["edges"])

    def to_plain(self) -> dict[str, Any]:
        """The model as built-in values and arrays, for an estimator's pickle."""
        return {"header": self.header.to_plain(), "arrays": self.arrays()}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        header = ModelHeader.from_plain(plain["header"])
        if "arrays" in plain:
            return cls.from_arrays(header, plain["arrays"])
        # Up to state 6, each n has a table of its own.
        return cls.of(header, ((n, WeightTable(*plain["tables"][n])) for n in header.ns))

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.table.keys, {n: self.spans[n] for n in self.header.feature_map.ns})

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

    def project_one(self, text: str) -> ndarray:
        """A raw text's projection under a model without embeddings, with no batch to pay for."""
        sums, square, _ = self._totals(code_points(self.header.feature_map.preparation(text)))
        return sums / (square**0.5 or 1.0)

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
        table = self.table.take(self.spans[EMBEDDING]).dense(components)
        return vectors.astype(float) @ table.values[:, :components]

    def measure(self, documents: CodePoints) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each document's sums of weights, its norm (1 if it has no n-gram), and `known`."""
        count, components = len(documents.lengths), self.header.rule.components
        totals = np.zeros((count, components)), np.zeros(count), np.zeros((2, count))
        sums, squares, (known, ngrams) = totals
        self.add_features(documents, totals)
        return sums, np.sqrt(np.where(squares > 0, squares, 1.0)), known / np.maximum(ngrams, 1)

    def add_features(self, documents: CodePoints, totals: tuple[np.ndarray, ...]) -> None:
        """Add up each document's weights, its squared values, and its known and all n-grams."""
        sums, squares, tallies = totals
        for at, codes in enumerate(documents.each()):
            sums[at], squares[at], tallies[:, at] = self._totals(codes)

    def _totals(self, codes: ndarray) -> tuple[ndarray, float, tuple[int, int]]:
        """One document's part of `add_features`. A sentence costs what its calls to NumPy do."""
        feature_map, components = self.header.feature_map, self.header.rule.components
        size = min(_PIECE_FEATURES, _PIECE_WEIGHTS // components)
        sums, square, known, ngrams = np.zeros(components), 0.0, 0, 0
        for keys, values, ns, firsts in feature_map.pieces(codes, size):
            is_known, rows = self.lookup.find(ns, keys)
            values = values.astype(float)
            seen, distinct = values[is_known], is_known[firsts]
            scaled = seen * self.table.values[:, -1][rows] if feature_map.is_weighted else seen
            unseen = values.dot(values) - seen.dot(seen)
            sums += self.table.total(rows, seen, components)
            square += scaled.dot(scaled) + unseen * self.header.unseen_scale**2
            known, ngrams = known + int(np.count_nonzero(distinct)), ngrams + len(distinct)
        return sums, feature_map.square(codes, square), (known, ngrams)
