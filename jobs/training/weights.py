"""A model's weights as they wait in the store, to be pruned, saved or loaded."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dask_sk.errors import InputError
from dask_sk.inference import ModelHeader, WeightTable
from dask_sk.inference.weights import Quantised, SparseRows
from dask_sk.jobs.runtime.session import Session
from dask_sk.learn.importance import pruning_threshold
from dask_sk.learn.model import CompiledModel
from dask_sk.messages import show_bytes
from dask_sk.options.groups import LearningOptions
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import SavedModel, feature_bytes, room_within, write_model


class Part(NamedTuple):
    """A model's features of length ``n`` whose keys start with the ``bits`` bits of ``number``."""

    n: int
    bits: int
    number: int

    def key(self, weights: str, field: str) -> str:
        return f"{weights}/{self.n}/{self.number}-of-{1 << self.bits}/{field}"


@dataclass(frozen=True)
class StoredWeights:
    """A model whose weights wait in the store under ``key``, a part at a time."""

    session: Session
    key: str
    parts: list[Part]
    header: ModelHeader
    embedding: list[tuple[int, WeightTable]]  # its table, if it has one
    is_sparse: bool  # in the store
    most: int | None = None  # of the features
    is_compact: bool = False  # with one part for each n

    def shrunk(self, options: LearningOptions) -> "StoredWeights":
        """The weights within the options' limits, quantised only if that keeps more features."""
        most, header, size = self.header.training["features"], self.header, options.max_size
        most = min(most, options.max_features or most)
        if size:
            kinds = header, replace(header, is_quantised=True, is_sparse=False)
            fitting = [min(most, self._features_within(size, each)) for each in kinds]
            if (most := max(fitting)) < 1:
                raise InputError(
                    f"A model of {show_bytes(size)} has no room for any weight beside its rule "
                    f"and phrases for {len(header.classes):,} classes. Raise --max-size."
                )
            header = kinds[fitting.index(most)]
        return replace(self, header=header, most=most, is_compact=bool(size))

    def _features_within(self, size: int, header: ModelHeader) -> int:
        """How many of the most important features fit a folder of this many bytes."""
        room = room_within(size, header)
        if not header.is_sparse:
            return room // feature_bytes(header)
        importance = np.hstack([self._read(part, "importance") for part in self.parts])
        counts = np.hstack([np.diff(self._read(part, "starts")) for part in self.parts])
        sizes = feature_bytes(header, counts[(-importance).argsort(kind="stable")])
        return int(sizes.cumsum().searchsorted(room, "right"))

    @property
    def is_whole(self) -> bool:
        header = self.header
        return not header.is_quantised and self.most in (None, header.training["features"])

    def _read(self, part: Part, field: str) -> np.ndarray:
        return self.session.store.read(part.key(self.key, field))

    def _tables(self) -> Iterator[tuple[int, WeightTable]]:
        components = self.header.rule.components
        for n, table in self.embedding:
            yield n, table if self.header.is_sparse else table.dense(components)
        least, ties = None, 0
        if self.most is not None and self.most < self.header.training["features"]:
            importances = (self._read(part, "importance") for part in self.parts)
            least, ties = pruning_threshold(importances, self.most)
        for part in self.parts:
            fields = "keys", "values", *SparseRows._fields * self.is_sparse
            table = WeightTable.from_arrays(**{name: self._read(part, name) for name in fields})
            if least is not None:
                importance = self._read(part, "importance")
                kept, tied = importance > least, np.flatnonzero(importance == least)[:ties]
                kept[tied], ties = True, ties - len(tied)
                table = table.take(np.flatnonzero(kept))
            yield part.n, table if self.header.is_sparse else table.dense(components)
            self.session.progress.advance()

    def save(self, folder: Folder | None = None) -> SavedModel:
        """Write the model: to ``folder``, or else to the store until the job ends."""
        key = f"{self.key}/model-{uuid.uuid4().hex[:12]}"
        place = folder or self.session.store.folder.child(key)
        with self.session.progress.stage("model", len(self.parts)):
            tables = self.load().parts() if self.is_compact else self._tables()
            write_model(place, self.header, tables, durable=bool(folder))
        return SavedModel(place)

    def load(self) -> CompiledModel:
        model = CompiledModel.of(self.header, self._tables())
        if self.header.is_quantised:
            values = model.table.values
            values[...] = Quantised.of(values, self.header.rule.components).values
        return model
