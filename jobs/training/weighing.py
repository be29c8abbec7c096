"""From a fit to a model: workers weigh the features, and the client collects."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import numpy as np

from dask_sk.inference import (
    EncoderName,
    FeatureMap,
    Model,
    ModelHeader,
    WeightTable,
)
from dask_sk.inference.header import EMBEDDING
from dask_sk.inference.text import decode, pack
from dask_sk.jobs.forms.base import KernelForm
from dask_sk.jobs.forms.fusion import Fusion
from dask_sk.jobs.forms.indexing import Weighable
from dask_sk.jobs.reading import TrainingSet
from dask_sk.jobs.training.describing import class_phrases, training_facts
from dask_sk.jobs.training.sorting import Sorter, part_bits
from dask_sk.jobs.training.weights import Part, StoredWeights
from dask_sk.learn.learner import Fit, Setting
from dask_sk.learn.model import CompiledModel
from dask_sk.learn.solving import default_tolerance
from dask_sk.learn.sparse import digest_of, each_dense, scaled
from dask_sk.learn.weights import Scaled, needed, negligible
from dask_sk.options.groups import LearningOptions
from dask_sk.storage.store import identity


@dataclass(frozen=True)
class Weigher:
    """A fit, with all that it takes to find its features' weights."""

    form: KernelForm
    data: TrainingSet
    fit: Fit
    options: LearningOptions
    fusion: Fusion | None
    encoder: EncoderName | None

    @property
    def _features(self) -> FeatureMap:
        return self.fit.setting.applied_to(self.form.options.feature_maps[0])

    @cached_property
    def _scaled(self) -> Scaled:
        norms, weighting = self.form.scaling(self._features, self.data.split)
        coefficients = scaled(self.fit.coefficients, norms * (1 - self.fit.setting.share))
        tolerance = self.options.tolerance or default_tolerance(self.data.split)
        return Scaled(coefficients, weighting, negligible(tolerance, norms))

    @property
    def _shards(self) -> list[Weighable]:
        return self.form.weighable(self._features)

    def _on_shards(self, task: Callable) -> Iterator[Any]:
        graph = self.form.session.graph(self.form.spare)
        after = [graph.share("coefficients", self._scaled)]
        numbered = enumerate(self._shards)
        return graph.compute(graph.task(("weights", k), task, s, after=after) for k, s in numbered)

    def in_store(self) -> StoredWeights:
        """Compute the weights of every feature, and leave them in the store in key order."""
        session, sorter, shards = self.form.session, self._sorter(), self._shards
        key, ns = sorter.key, self._features.ns
        sizes = session.progress.gather("weights", self._on_shards(sorter.write_shard), len(shards))
        bits = min(part_bits(sum(sizes), sorter.ngrams), sorter.bits)
        parts = [Part(n, bits, number) for n in ns for number in range(1 << bits)]
        folders = {n: [sorter.folder(each) for each in shards if n in each.ns] for n in ns}
        wanted = [(part, folders[part.n]) for part in parts]
        features = sum(session.stage("sorting", sorter.write_part, wanted, self.form.spare))
        candidates = {
            n: np.vstack([session.store.read(part.key(key, "strongest")) for part in some])
            for n, some in groupby(parts, lambda part: part.n)
        }
        phrases, holders = class_phrases(self.data, self._features, candidates)
        more = {"features": features, "options": _for_estimator(self.options, self.fit.setting)}
        training = training_facts(self.data) | more | {"phrase_documents": holders}
        is_sparse = sorter.is_sparse and sum(sizes) < self._dense_bytes(features)
        header = replace(self._header(phrases, training), is_sparse=is_sparse)
        return StoredWeights(session, key, parts, header, self._embedding, self._scaled.is_sparse)

    def _sorter(self) -> Sorter:
        fit, session, ngrams = self._scaled, self.form.session, self._features.ngrams
        # Sparse weights take less, by how much is not known until they are written.
        bits = part_bits(self._dense_bytes(sum(shard.features for shard in self._shards)), ngrams)
        layout = repr((self._features, bits, fit.kind, fit.negligible))
        problem = self.data.split.digest, digest_of(fit.coefficients), layout
        key = session.scratch.reserve("weights", identity(self.form.rows), *problem)
        return Sorter(session.store, key, ngrams, bits, self.fit.rule, fit.kind, fit.is_sparse)

    def _dense_bytes(self, features: int) -> int:
        return features * (16 + 4 * self.fit.rule.components)

    def for_texts(self, prepared: Sequence[str]) -> Model:
        """A model of only these texts' features, which answers them as the whole one would."""
        header, documents = self._header([], {}), decode(pack(prepared))
        extract, ns = self._features.extract, self._features.ns
        keys = np.hstack([extract(codes, n)[0] for n in ns for codes in documents.each()])
        weighed = list(self._on_shards(partial(_weigh_some, np.unique(keys))))
        found = WeightTable.joined(table for table, _ in weighed)
        levels = np.hstack([levels for _, levels in weighed])
        order = found.keys.argsort()
        parts = ((n, found.take(order[levels[order] == n])) for n in ns)
        return CompiledModel.of(header, [*self._embedding, *parts])

    def _header(self, phrases: list[list[str]], training: dict[str, Any]) -> ModelHeader:
        data, setting, weighting = self.data, self.fit.setting, self._scaled.weighting
        return ModelHeader(
            feature_map=self._features,
            alpha=setting.alpha,
            classes=data.classes,
            rule=self.fit.rule,
            unseen_scale=weighting.unseen_scale if weighting else 1.0,
            phrases=phrases,
            training=training,
            learner=setting.learner,
            encoder=self.encoder if self.fusion else None,
            dimensions=self.fusion.embeddings.dimensions if self.fusion else 0,
            separator=data.separator,
            is_sparse=self._scaled.is_sparse,
        )

    @property
    def _embedding(self) -> list[tuple[int, WeightTable]]:
        if not (fusion := self.fusion):
            return []
        graph, count = self.form.session.graph(0), fusion.embeddings.dimensions
        after = [graph.share("coefficients", np.array(list(each_dense(self.fit.coefficients))))]
        blocks = (
            graph.task(("embedding", block), fusion.weights, graph.cache, block, after=after)
            for block in fusion.embeddings.blocks
        )
        components = len(self.fit.coefficients)
        values = np.zeros((count, components + bool(self._scaled.weighting)), np.float32)
        values[:, :components] = np.hstack(list(graph.compute(blocks))).T
        table = WeightTable(np.arange(count, dtype=np.uint64), values)
        return [(EMBEDDING, table.sparsely(components) if self._scaled.is_sparse else table)]


def _for_estimator(options: LearningOptions, setting: Setting) -> dict[str, Any]:
    """The options that `load_model` finds nowhere else in a header."""
    names = ("class_weight", "max_features", "max_size", "seed", "tolerance")
    found = {name: getattr(options, name) for name in names} | {"rule": setting.rule}
    encoder = {"embed_share": setting.share, "embed_pooling": options.embed_pooling}
    return found | encoder if setting.share else found


def _weigh_some(keys: np.ndarray, shard: Weighable, fit: Scaled) -> tuple[WeightTable, np.ndarray]:
    """The weights of those of a shard's features that are among some sorted keys, and their n."""
    features, levels = shard.weigh(fit, keys)
    rows = np.flatnonzero(needed(features, fit.weighting))
    return features.take(rows).table, levels[rows]
