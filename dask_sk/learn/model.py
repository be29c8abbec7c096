"""A trained classifier: one weight per feature, and the rule that reads the projection."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dask_sk.compute.jit import compiled
from dask_sk.compute.lanes import prefetch
from dask_sk.compute.lookup import Directory, directory, find, join
from dask_sk.learn.rule import Rule
from dask_sk.ngrams.features import document_features, make_buffers
from dask_sk.ngrams.kernels import Valuation
from dask_sk.ngrams.text import CodePoints, batches, decode, pack, prepare
from dask_sk.registry import KERNELS
from dask_sk.units import Ngrams

BATCH_DOCUMENTS = 1 << 14
BATCH_CHARACTERS = 1 << 21


@dataclass(frozen=True)
class ModelHeader:
    """Everything in a model but its weights."""

    kernel: str
    ngrams: Ngrams
    alpha: float
    weighting: str
    lowercase: bool
    classes: np.ndarray
    rule: Rule
    unseen_scale: float  # of a feature that is not in the model, for a new document's norm
    phrases: list[list[str]]  # the strongest of each class
    training: dict[str, Any] = field(default_factory=dict)


class WeightTable(NamedTuple):
    """The features of one n, in the order of their keys."""

    keys: np.ndarray
    values: np.ndarray  # float32 (features, components); a weighted model adds the scale, last


@dataclass(frozen=True)
class Model:
    header: ModelHeader
    tables: dict[int, WeightTable]

    def to_plain(self) -> dict[str, Any]:
        """As built-in values and arrays, for an estimator's pickle."""
        header = {**vars(self.header), "rule": asdict(self.header.rule)}
        return {"header": header, "tables": {n: tuple(table) for n, table in self.tables.items()}}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Model":
        header = ModelHeader(**plain["header"] | {"rule": Rule(**plain["header"]["rule"])})
        return cls(header, {n: WeightTable(*table) for n, table in plain["tables"].items()})

    @cached_property
    def _directories(self) -> dict[int, Directory]:
        return {n: directory(table.keys) for n, table in self.tables.items()}

    def project(self, texts: Iterable[str]) -> np.ndarray:
        """The (documents, components) projections of raw texts."""
        parts = [np.empty((0, self.header.rule.prototypes.shape[1]))]
        for batch in batches(texts, BATCH_DOCUMENTS, BATCH_CHARACTERS):
            prepared = (prepare(text, self.header.lowercase) for text in batch)
            parts.append(self.project_packed(pack(prepared)))
        return np.concatenate(parts)

    def project_packed(self, lines: bytes) -> np.ndarray:
        sums, norms = self.measure(decode(lines))
        return sums / norms[:, None]

    def measure(self, documents: CodePoints) -> tuple[np.ndarray, np.ndarray]:
        """Each document's sums of weights, and its norm (1 if it has no n-gram)."""
        count, components = len(documents.lengths), self.header.rule.prototypes.shape[1]
        sums, squares = totals = np.zeros((count, components)), np.zeros(count)
        kernel = KERNELS[self.header.kernel].valuation(documents.starts)
        for n, table in self.tables.items():
            weights = (*table, self._directories[n], self.header.unseen_scale)
            _add(documents, kernel, n, weights, totals)
        return sums, np.sqrt(np.where(squares > 0, squares, 1.0))

    def weights_of(self, n: int, keys: np.ndarray) -> np.ndarray:
        """The (keys, components) weights of some features; zero for those not in the model."""
        table, components = self.tables[n], self.header.rule.prototypes.shape[1]
        which, where = join(keys, table.keys, self._directories[n])
        weights = np.zeros((len(keys), components))
        weights[which] = table.values[where, :components]
        return weights


@compiled
def _add(documents: CodePoints, kernel: Valuation, n: int, weights: Any, totals: Any) -> None:
    (codes, starts), (keys, values, places, unseen_scale) = documents, weights
    (sums, squares), buffers = totals, make_buffers(starts)
    wanted, counts = buffers[:2]
    which, where = np.empty(len(wanted), np.uint32), np.empty(len(wanted), np.uint32)
    components, width = sums.shape[1], values.shape[1]
    for document in range(len(starts) - 1):
        text = codes[starts[document] : starts[document + 1] - 1]
        features = document_features(text, kernel, n, buffers)
        found = find(wanted[:features], keys, places, which, where)
        unseen = seen = 0.0
        for i in range(features):
            unseen += np.float64(counts[i]) ** 2
        for component in range(components):
            total = 0.0
            for i in range(found):
                prefetch(values, where[min(i + 32, found - 1)] * width)
                total += np.float64(counts[which[i]]) * values[where[i], component]
            sums[document, component] += total
        for i in range(found if width > components else 0):
            square = np.float64(counts[which[i]]) ** 2
            seen += square * np.float64(values[where[i], components]) ** 2
            unseen -= square
        squares[document] += seen + unseen * unseen_scale**2
