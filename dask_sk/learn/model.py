"""A trained model: one weight per feature, and the rule that reads the projection."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dask_sk.compute.jit import compiled
from dask_sk.compute.lanes import prefetch
from dask_sk.compute.lookup import Directory, directory, find, join
from dask_sk.errors import InputError
from dask_sk.learn.encoder import Encoder, EncoderName
from dask_sk.learn.rule import Rule
from dask_sk.ngrams.features import document_features, make_buffers
from dask_sk.ngrams.kernels import Valuation
from dask_sk.ngrams.text import CodePoints, batches, decode, pack, prepare, unpack
from dask_sk.registry import KERNELS
from dask_sk.units import Ngrams, each_n

BATCH_DOCUMENTS = 1 << 14
BATCH_CHARACTERS = 1 << 21
_ENCODED_DOCUMENTS, _FEW_COMPONENTS = 512, 4
# The table of this n has a row for each of an embedding's dimensions.
EMBEDDING = 0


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
    learner: str = "kda"
    encoder: EncoderName | None = None
    dimensions: int = 0  # of the encoder's vectors, or else of the user's own
    separator: str = ","  # between several labels
    is_quantised: bool = False
    fold: bool = False

    @property
    def remembered(self) -> dict[str, Any]:
        """How its training corpus was read, and its classes, for reading others alike."""
        classes = [] if self.rule.task == "regress" else list(map(str, self.classes.tolist()))
        return {**self.training.get("columns", {}), "classes": classes}

    @property
    def batch_documents(self) -> int:
        return _ENCODED_DOCUMENTS if self.encoder else BATCH_DOCUMENTS

    @property
    def ns(self) -> list[int]:
        """Those of its tables."""
        return [EMBEDDING] * bool(self.dimensions) + list(each_n(self.ngrams))

    @property
    def options(self) -> dict[str, Any]:
        """Those of its training that no field has."""
        return self.training["options"]

    def prepare(self, text: str) -> str:
        return prepare(text, self.lowercase, self.fold)

    def with_encoder(self, given: str | None) -> "ModelHeader":
        """With its encoder in another place."""
        if given and not self.encoder:
            raise InputError("The model was trained without an encoder. Leave out --embed.")
        return replace(self, encoder=self.encoder.moved_to(given)) if self.encoder else self

    def to_plain(self) -> dict[str, Any]:
        """As built-in values and arrays, without the later fields that have their defaults."""
        plain = vars(self) | {
            "rule": self.rule.to_plain(),
            "encoder": self.encoder and asdict(self.encoder),
        }
        return {
            k: v for k, v in plain.items() if k not in LATER_FIELDS or v != getattr(ModelHeader, k)
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "ModelHeader":
        encoder = EncoderName(**plain["encoder"]) if "encoder" in plain else None
        rule = _with_shares(Rule.from_plain(plain["rule"]), plain["training"])
        parts: dict[str, Any] = {"rule": rule, "encoder": encoder}
        return cls(**plain | parts)


def _with_shares(rule: Rule, training: dict[str, Any]) -> Rule:
    """Before format 3 a rule had none, but its model recorded the classes' sizes."""
    if rule.sharpness is None or rule.shares is not None:
        return rule
    sizes = np.array(training["documents"])
    if rule.task == "classify":
        return replace(rule, shares=sizes / sizes.sum())
    # Several labels do not add up to the documents, whose number is known if none had a weight.
    is_known = "rows" in training and sizes.dtype.kind == "i"
    return replace(rule, shares=sizes / training["rows"]) if is_known else rule


LATER_FIELDS = ("learner", "encoder", "dimensions", "separator", "is_quantised", "fold")


class WeightTable(NamedTuple):
    """The features of one n, in the order of their keys."""

    keys: np.ndarray
    values: np.ndarray  # float32 (features, components); a weighted model adds the scale, last


class Projected(NamedTuple):
    projections: np.ndarray  # (documents, components)
    known: np.ndarray  # the share of each one's distinct n-grams that the model has

    @classmethod
    def joined(cls, parts: Iterable["Projected"]) -> "Projected":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Model:
    header: ModelHeader
    tables: dict[int, WeightTable]

    def to_plain(self) -> dict[str, Any]:
        """As built-in values and arrays, for an estimator's pickle."""
        tables = {n: tuple(table) for n, table in self.tables.items()}
        return {"header": self.header.to_plain(), "tables": tables}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Model":
        tables = {n: WeightTable(*table) for n, table in plain["tables"].items()}
        return cls(ModelHeader.from_plain(plain["header"]), tables)

    @cached_property
    def _directories(self) -> dict[int, Directory]:
        return {n: directory(self.tables[n].keys) for n in each_n(self.header.ngrams)}

    @cached_property
    def encoder(self) -> Encoder | None:
        return self.header.encoder.load() if self.header.encoder else None

    def project(self, texts: Iterable[str], vectors: np.ndarray | None = None) -> Projected:
        """Of raw texts, with any unit vectors of theirs."""
        none = Projected(np.empty((0, self.header.rule.prototypes.shape[1])), np.empty(0))
        parts, done = [none], 0
        for batch in batches(texts, BATCH_DOCUMENTS, BATCH_CHARACTERS):
            lines = pack(self.header.prepare(text) for text in batch)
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
        if self.encoder:
            vectors = self.encoder.embed(unpack(lines))
        if vectors is None:
            raise InputError(
                "The model was fitted with vectors of your own, so it needs them for new texts "
                "too. In Python, pass vectors=."
            )
        components = self.header.rule.prototypes.shape[1]
        return vectors.astype(float) @ self.tables[EMBEDDING].values[:, :components]

    def measure(self, documents: CodePoints) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each document's sums of weights, its norm (1 if it has no n-gram), and `known`."""
        count, components = len(documents.lengths), self.header.rule.prototypes.shape[1]
        totals = np.zeros((count, components)), np.zeros(count), np.zeros((2, count))
        sums, squares, (known, ngrams) = totals
        kernel = KERNELS[self.header.kernel].valuation(documents.starts)
        for n, places in self._directories.items():
            weights = (*self.tables[n], places, self.header.unseen_scale)
            _add(documents, kernel, n, weights, totals)
        return sums, np.sqrt(np.where(squares > 0, squares, 1.0)), known / np.maximum(ngrams, 1)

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
    (sums, squares, tallies), buffers = totals, make_buffers(starts)
    wanted, counts = buffers[:2]
    which, where = np.empty(len(wanted), np.uint32), np.empty(len(wanted), np.uint32)
    components, width = sums.shape[1], values.shape[1]
    for document in range(len(starts) - 1):
        text = codes[starts[document] : starts[document + 1] - 1]
        features, distinct = document_features(text, kernel, n, buffers)
        found = find(wanted[:features], keys, places, which, where)
        known = found
        while known and which[known - 1] >= distinct:
            known -= 1
        tallies[0, document] += known
        tallies[1, document] += distinct
        unseen = seen = 0.0
        for i in range(features):
            unseen += np.float64(counts[i]) ** 2
        for i in range(found if components > _FEW_COMPONENTS else 0):
            prefetch(values, where[min(i + 8, found - 1)] * width)
            count, row, out = np.float64(counts[which[i]]), values[where[i]], sums[document]
            for component in range(components):
                out[component] += count * row[component]
        for component in range(components if components <= _FEW_COMPONENTS else 0):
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
