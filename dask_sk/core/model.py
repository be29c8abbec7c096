"""A trained classifier: one weight per feature, and the rule that reads the projection."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dask_sk.core.features import Shard, document_features, workspace
from dask_sk.core.jit import compiled
from dask_sk.core.lanes import prefetch
from dask_sk.core.lookup import directory, find, join
from dask_sk.core.rule import Rule
from dask_sk.core.settings import KERNELS, Ngrams
from dask_sk.core.text import Documents, batches, decode, pack, prepare

BATCH_DOCUMENTS = 1 << 14
BATCH_CHARACTERS = 1 << 21


@dataclass(frozen=True)
class Header:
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


class Table(NamedTuple):
    """The features of one n, as in `Weights`."""

    keys: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Model:
    header: Header
    tables: dict[int, Table]

    def __getstate__(self) -> dict[str, Any]:
        return {"header": self.header, "tables": self.tables}

    @cached_property
    def _directories(self) -> dict[int, tuple[np.ndarray, int]]:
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

    def measure(self, documents: Documents) -> tuple[np.ndarray, np.ndarray]:
        """Each document's sums of weights, and its norm (1 if it has no n-gram)."""
        sums = np.zeros((len(documents.lengths), self.header.rule.prototypes.shape[1]))
        squares = np.zeros(len(sums))
        kernel, unseen = KERNELS.index(self.header.kernel), self.header.unseen_scale
        for n, table in self.tables.items():
            _add(*documents, kernel, n, *table, *self._directories[n], unseen, sums, squares)
        return sums, np.sqrt(np.where(squares > 0, squares, 1.0))

    def weights_of(self, n: int, keys: np.ndarray) -> np.ndarray:
        """The (keys, components) weights of some features; zero for those not in the model."""
        table, components = self.tables[n], self.header.rule.prototypes.shape[1]
        which, where = join(keys, table.keys, self._directories[n])
        weights = np.zeros((len(keys), components))
        weights[which] = table.values[where, :components]
        return weights


@compiled
def _add(
    codes: np.ndarray,
    starts: np.ndarray,
    kernel: int,
    n: int,
    keys: np.ndarray,
    values: np.ndarray,
    firsts: np.ndarray,
    bits: int,
    unseen_scale: float,
    sums: np.ndarray,
    squares: np.ndarray,
) -> None:
    own, counts, table = workspace(starts)
    which, where = np.empty(len(own), np.uint32), np.empty(len(own), np.uint32)
    components, width = sums.shape[1], values.shape[1]
    for document in range(len(starts) - 1):
        text = codes[starts[document] : starts[document + 1] - 1]
        features = document_features(text, kernel, Shard(n, 0, 0), own, counts, table)
        found = find(own[:features], keys, firsts, bits, which, where)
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
