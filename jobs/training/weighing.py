"""From a fit to a model: workers weigh the features, and the client collects."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import numpy as np

from dask_sk.inference import (
    EncoderName,
    FeatureMap,
    Model,
    ModelHeader,
    Ngrams,
    Rule,
    WeightTable,
    each_n,
)
from dask_sk.inference.header import EMBEDDING
from dask_sk.inference.sealed import checksum
from dask_sk.inference.text import decode, pack
from dask_sk.jobs.forms.base import KernelForm, Weighable
from dask_sk.jobs.forms.fusion import Fusion
from dask_sk.jobs.reading import TrainingSet
from dask_sk.jobs.training.describing import class_phrases, training_facts
from dask_sk.jobs.training.weights import Part, StoredWeights
from dask_sk.learn.learner import Fit, Setting
from dask_sk.learn.model import CompiledModel
from dask_sk.learn.weighting import Weighting, within
from dask_sk.learn.weights import (
    feature_type,
    importance_of,
    in_key_order,
    rearranged,
    strongest,
)
from dask_sk.options.groups import LearningOptions
from dask_sk.storage.bundles import bundle_keys, read_pieces, write_bundle
from dask_sk.storage.store import Store, identity

_PART_BYTES = 12 << 20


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
    def _scaled(self) -> tuple[np.ndarray, Weighting | None]:
        """The coefficients over the documents' norms, and the weighting that was learnt."""
        norms, weighting = self.form.scaling(self._features, self.data.split)
        factors = norms * (1 - self.fit.setting.share)
        return np.ascontiguousarray(self.fit.coefficients.T) * factors, weighting

    @property
    def _kind(self) -> np.dtype:
        return feature_type(len(self._scaled[0]) + bool(self._scaled[1]))

    @property
    def _shards(self) -> list[Weighable]:
        return self.form.weighable(self._features)

    def _on_shards(self, task: Callable, *given: Any) -> Iterator[Any]:
        graph = self.form.session.graph(self.form.spare)
        after = [graph.share("coefficients", (*self._scaled, *given))]
        numbered = enumerate(self._shards)
        return graph.compute(graph.task(("weights", k), task, s, after=after) for k, s in numbered)

    def in_store(self) -> StoredWeights:
        """Compute the weights of every feature, and leave them in the store in key order."""
        form, setting, kind, shards = self.form, self.fit.setting, self._kind, self._shards
        session, store, ngrams = form.session, form.session.store, setting.ngrams
        digest, ns = hashlib.sha256(self._scaled[0].data).hexdigest(), each_n(ngrams)
        size = kind.itemsize * sum(shard.features for shard in shards)
        bits = (size // (len(ns) * _PART_BYTES)).bit_length()
        parts = [Part(n, bits, number) for n in ns for number in range(1 << bits)]
        problem = self.data.split.digest, digest, repr((self._features, bits, kind))
        key = session.scratch.reserve("weights", identity(form.rows), *problem)
        # A tree's keys lie all over the range, so the features change hands once to be sorted.
        weighed = self._on_shards(partial(_weigh_shard, store, key, ngrams, bits))
        session.progress.gather("weights", weighed, len(shards))
        bundles = {n: [_bundle_key(key, s) for s in shards if n in s.ns] for n in ns}
        wanted = [(at, part, bundles[part.n]) for at, part in enumerate(parts)]
        sort = partial(_sort_part, store, key, kind, self.fit.rule)
        features = sum(session.stage("sorting", sort, wanted, form.spare))
        candidates = {
            n: np.vstack([store.read(part.key(key, "strongest")) for part in some])
            for n, some in groupby(parts, lambda part: part.n)
        }
        phrases, holders = class_phrases(self.data, self._features, candidates)
        more = {"features": features, "options": _for_estimator(self.options, setting)}
        training = training_facts(self.data) | more | {"phrase_documents": holders}
        return StoredWeights(session, key, parts, self._header(phrases, training), self._embedding)

    def for_texts(self, prepared: Sequence[str]) -> Model:
        """A model of only these texts' features, which answers them as the whole one would."""
        header, documents = self._header([], {}), decode(pack(prepared))
        extract, ns = self._features.extract, self._features.ns
        keys = {n: np.hstack([extract(codes, n)[0] for codes in documents.each()]) for n in ns}
        found = np.hstack(
            list(self._on_shards(_weigh_some, np.unique(np.hstack([*keys.values()]))))
        )
        found = rearranged(found, found["key"].argsort())
        ours = {n: found[np.isin(found["key"], keys[n])] for n in ns}
        tables = {n: WeightTable(f["key"].copy(), f["values"].copy()) for n, f in ours.items()}
        return CompiledModel.of(header, [*self._embedding, *tables.items()])

    def _header(self, phrases: list[list[str]], training: dict[str, Any]) -> ModelHeader:
        data, setting, weighting = self.data, self.fit.setting, self._scaled[1]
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
        )

    @property
    def _embedding(self) -> list[tuple[int, WeightTable]]:
        if not (fusion := self.fusion):
            return []
        graph, count = self.form.session.graph(0), fusion.embeddings.dimensions
        after = [graph.share("coefficients", np.ascontiguousarray(self.fit.coefficients.T))]
        blocks = (
            graph.task(("embedding", block), fusion.weights, graph.cache, block, after=after)
            for block in fusion.embeddings.blocks
        )
        values = np.zeros((count, self._kind["values"].shape[0]), np.float32)
        values[:, : self.fit.coefficients.shape[1]] = np.hstack(list(graph.compute(blocks))).T
        return [(EMBEDDING, WeightTable(np.arange(count, dtype=np.uint64), values))]


def _for_estimator(options: LearningOptions, setting: Setting) -> dict[str, Any]:
    """The options that `load_model` finds nowhere else in a header."""
    names = ("class_weight", "max_features", "max_size", "seed", "tolerance")
    found = {name: getattr(options, name) for name in names} | {"rule": setting.rule}
    encoder = {"embed_share": setting.share, "embed_pooling": options.embed_pooling}
    return found | encoder if setting.share else found


def _bundle_key(key: str, shard: Weighable) -> str:
    return f"{key}/by-shard/{checksum(shard.name)[:20]}"


def _weigh_shard(
    store: Store, key: str, ngrams: Ngrams, bits: int, shard: Weighable, model: tuple
) -> None:
    """Store a shard's features, in a piece for each of the model's parts."""
    if store.has(*bundle_keys(_bundle_key(key, shard))):
        return
    coefficients, weighting = model
    features, levels = shard.weigh(coefficients, weighting, None)
    count = len(each_n(ngrams)) << bits
    numbers = (levels.astype(np.int64) - ngrams[0]) << bits
    numbers += (features["key"] >> np.uint64(1) >> np.uint64(63 - bits)).astype(np.int64)
    numbers[~(within(levels, ngrams) & _needed(features, weighting))] = count
    edges = np.cumsum([0, *np.bincount(numbers, minlength=count)[:count]])
    # NumPy sorts small integers in linear time.
    order = numbers.astype(np.min_scalar_type(count)).argsort(kind="stable")[: edges[-1]]
    write_bundle(store, _bundle_key(key, shard), rearranged(features, order), edges)


def _weigh_some(shard: Weighable, given: tuple) -> np.ndarray:
    """The weights of those of a shard's features that are among some sorted keys."""
    features = shard.weigh(*given)[0]
    return features[_needed(features, given[1])]


def _needed(features: np.ndarray, weighting: Weighting | None) -> np.ndarray:
    """The mask of the features that a model needs: not those that it would ignore anyway."""
    if weighting and not weighting.unseen_scale:
        return features["values"][:, -1] > 0
    return np.ones(len(features), bool)


def _sort_part(store: Store, key: str, kind: np.dtype, rule: Rule, wanted: tuple) -> int:
    """Store one part of the model, and return how many features it has."""
    at, part, bundles = wanted
    keys = [part.key(key, field) for field in ("keys", "values", "importance", "strongest")]
    if store.has(*keys):
        return len(store.read(keys[2]))
    features = in_key_order(read_pieces(store, bundles, range(at, at + 1), kind)[0], part.bits)
    importance = importance_of(features, rule.components)
    best = strongest(features, importance, rule)
    store.write_all(keys, [features["key"], features["values"], importance, best])
    return len(features)
