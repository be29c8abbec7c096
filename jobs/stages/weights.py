"""From a fit to a model: workers weigh the features, and the client collects."""

import hashlib
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from dask_sk.errors import InputError
from dask_sk.jobs.forms.base import StoredForm
from dask_sk.jobs.forms.fusion import Fusion
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.stages.reading import TrainingSet
from dask_sk.learn.encoder import EncoderName
from dask_sk.learn.explanation import name_phrases
from dask_sk.learn.learner import Fit, Setting
from dask_sk.learn.model import EMBEDDING, Model, ModelHeader, WeightTable
from dask_sk.learn.quantising import Quantised
from dask_sk.learn.weights import (
    feature_type,
    feature_weights,
    importance_of,
    in_key_order,
    pruning_threshold,
    rearranged,
    strongest,
)
from dask_sk.ngrams.weighting import within
from dask_sk.options.groups import LearningOptions
from dask_sk.storage.bundles import bundle_keys, read_pieces, write_bundle
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import FIRST_OPTIONS, SavedModel, features_within, write_model
from dask_sk.storage.shards import Shard
from dask_sk.storage.store import Store, identity
from dask_sk.units import Ngrams, each_n, show_bytes, show_ngrams

_PART_BYTES = 12 << 20


class Part(NamedTuple):
    """A model's features of length ``n`` whose keys start with the ``bits`` bits of ``number``."""

    n: int
    bits: int
    number: int


@dataclass(frozen=True)
class StoredWeights:
    """A model whose weights wait in the store under ``key``, a part at a time."""

    session: Session
    key: str
    parts: list[Part]
    header: ModelHeader
    embedding: list[tuple[int, WeightTable]]  # its table, if it has one
    most: int | None = None  # of the features
    is_compact: bool = False  # with one part for each n

    def shrunk(self, options: LearningOptions) -> "StoredWeights":
        """Within the options' limits. It is quantised only where it would not fit otherwise."""
        most, header, size = self.header.training["features"], self.header, options.max_size
        most = min(most, options.max_features or most)
        if size and features_within(size, header) < most:
            header = replace(header, is_quantised=True)
            if (most := min(most, features_within(size, header))) < 1:
                raise InputError(
                    f"A model of {show_bytes(size)} has no room for any n-gram beside its rule "
                    f"and phrases for {len(header.classes):,} classes. Raise --max-size."
                )
        return replace(self, header=header, most=most, is_compact=bool(size))

    def _read(self, part: Part, field: str) -> np.ndarray:
        return self.session.store.read(_part_key(self.key, part, field))

    def _tables(self) -> Iterator[tuple[int, WeightTable]]:
        yield from self.embedding
        least, ties = None, 0
        if self.most is not None and self.most < self.header.training["features"]:
            importances = (self._read(part, "importance") for part in self.parts)
            least, ties = pruning_threshold(importances, self.most)
        for part in self.parts:
            table = WeightTable(self._read(part, "keys"), self._read(part, "values"))
            if least is not None:
                importance = self._read(part, "importance")
                kept, tied = importance > least, np.flatnonzero(importance == least)[:ties]
                kept[tied], ties = True, ties - len(tied)
                table = WeightTable(table.keys[kept], table.values[kept])
            yield part.n, table
            self.session.progress.advance()

    def save(self, folder: Folder | None = None) -> SavedModel:
        """Without a ``folder``, where the workers see it until the job ends."""
        key = f"{self.key}/model-{uuid.uuid4().hex[:12]}"
        place = folder or self.session.store.folder.child(key)
        with self.session.progress.stage("model", len(self.parts)):
            tables = self.load().tables.items() if self.is_compact else self._tables()
            write_model(place, self.header, tables, durable=bool(folder))
        return SavedModel(place)

    def load(self) -> Model:
        tables, components = {}, self.header.rule.prototypes.shape[1]
        for n, some in groupby(self._tables(), lambda pair: pair[0]):
            keys, values = map(np.concatenate, zip(*(table for _, table in some), strict=True))
            is_rounded = self.header.is_quantised
            tables[n] = WeightTable(
                keys, Quantised.of(values, components).values if is_rounded else values
            )
        return Model(self.header, tables)


def weigh(
    form: StoredForm,
    data: TrainingSet,
    fit: Fit,
    options: LearningOptions,
    fusion: Fusion | None = None,
    encoder: EncoderName | None = None,
) -> StoredWeights:
    session, store, kernel = form.session, form.session.store, form.options.kernels[0]
    setting, ngrams = fit.setting, fit.setting.ngrams
    inverse_norms, weighting = form.scaling(kernel, ngrams, data.split, setting.weighting)
    coefficients = np.ascontiguousarray(fit.coefficients.T) * (inverse_norms * (1 - setting.share))
    problem = (kernel, setting.weighting, hashlib.sha256(coefficients).hexdigest())
    shards, kind = (
        form.index.shards(kernel, ngrams),
        feature_type(len(coefficients) + bool(weighting)),
    )
    ns = each_n(ngrams)
    size = kind.itemsize * sum(form.index.sizes[shard][1] for shard in shards)
    bits = (size // (len(ns) * _PART_BYTES)).bit_length()
    parts = [Part(n, bits, number) for n in ns for number in range(1 << bits)]
    key = session.scratch.reserve(
        "weights", identity(form.rows), data.split.digest, *problem, repr((ngrams, bits))
    )
    # A tree's keys lie all over the range, so the features change hands once to be sorted.
    graph = session.graph(form.spare)
    after = [graph.share("coefficients", (coefficients, weighting))]
    task = partial(_weigh_shard, store, key, ngrams, bits)
    tasks = (
        graph.task(("weights", at), task, shard, after=after) for at, shard in enumerate(shards)
    )
    session.progress.gather("weights", graph.compute(tasks), len(shards))
    bundles = {n: [_bundle_key(key, s) for s in shards if n in each_n(s.band)] for n in ns}
    wanted = [(at, part, bundles[part.n]) for at, part in enumerate(parts)]
    sort = partial(_sort_part, store, key, kind, fit.rule.directions)
    features = sum(session.stage("sorting", sort, wanted, form.spare))
    candidates = {
        n: np.vstack([store.read(_part_key(key, part, "strongest")) for part in some])
        for n, some in groupby(parts, lambda part: part.n)
    }
    embedding = _embedding_table(form, fit, fusion, kind["values"].shape[0]) if fusion else []
    header = ModelHeader(
        kernel=kernel,
        ngrams=ngrams,
        alpha=setting.alpha,
        weighting=setting.weighting,
        lowercase=data.corpus.lowercase,
        fold=data.corpus.fold,
        classes=data.classes,
        rule=fit.rule,
        unseen_scale=weighting.unseen_scale if weighting else 1.0,
        phrases=name_phrases(candidates, kernel, data.split.classes, data.corpus.text),
        training={
            "documents": data.split.sizes.tolist(),
            "features": features,
            "options": _for_estimator(options, setting),
        },
        learner=setting.learner,
        encoder=encoder if fusion else None,
        dimensions=fusion.embeddings.dimensions if fusion else 0,
        separator=data.separator,
    )
    return StoredWeights(session, key, parts, header, embedding)


def _for_estimator(options: LearningOptions, setting: Setting) -> dict[str, Any]:
    """The options that `load_model` finds nowhere else. Later ones are left out at defaults."""
    later: dict[str, Any] = {"tolerance": options.tolerance, "max_size": options.max_size}
    later |= {"rule": setting.rule != Setting().rule and setting.rule, "embed_share": setting.share}
    first = {name: getattr(options, name) for name in FIRST_OPTIONS}
    return first | {name: value for name, value in later.items() if value}


def _embedding_table(
    form: StoredForm, fit: Fit, fusion: Fusion, width: int
) -> list[tuple[int, WeightTable]]:
    graph, count = form.session.graph(0), fusion.embeddings.dimensions
    after = [graph.share("coefficients", np.ascontiguousarray(fit.coefficients.T))]
    blocks = (
        graph.task(("embedding", block), fusion.weights, graph.cache, block, after=after)
        for block in fusion.embeddings.blocks
    )
    values = np.zeros((count, width), np.float32)
    values[:, : fit.coefficients.shape[1]] = np.hstack(list(graph.compute(blocks))).T
    return [(EMBEDDING, WeightTable(np.arange(count, dtype=np.uint64), values))]


def _part_key(key: str, part: Part, field: str) -> str:
    return f"{key}/{part.n}/{part.number}-of-{1 << part.bits}/{field}"


def _bundle_key(key: str, shard: Shard) -> str:
    return f"{key}/by-shard/{show_ngrams(shard.band)}/{shard.slices.start}-{shard.slices.stop}"


def _weigh_shard(
    store: Store, key: str, ngrams: Ngrams, bits: int, shard: Shard, model: tuple
) -> None:
    """Store a shard's features, in a piece for each of the model's parts."""
    if store.has(*bundle_keys(_bundle_key(key, shard))):
        return
    found = shard.vocabulary(store)
    features = feature_weights(shard.forest(store), found, *model)
    count = len(each_n(ngrams)) << bits
    numbers = (found.levels.astype(np.int64) - ngrams[0]) << bits
    numbers += (found.keys >> np.uint64(1) >> np.uint64(63 - bits)).astype(np.int64)
    numbers[~within(found.levels, ngrams)] = count
    edges = np.cumsum([0, *np.bincount(numbers, minlength=count)[:count]])
    # NumPy sorts small integers in linear time.
    order = numbers.astype(np.min_scalar_type(count)).argsort(kind="stable")[: edges[-1]]
    write_bundle(store, _bundle_key(key, shard), rearranged(features, order), edges)


def _sort_part(
    store: Store, key: str, kind: np.dtype, directions: np.ndarray, wanted: tuple
) -> int:
    """Store one part of the model, and return how many features it has."""
    at, part, bundles = wanted
    keys = [_part_key(key, part, field) for field in ("keys", "values", "importance", "strongest")]
    if store.has(*keys):
        return len(store.read(keys[2]))
    features = in_key_order(read_pieces(store, bundles, range(at, at + 1), kind)[0], part.bits)
    importance = importance_of(features, directions.shape[1])
    best = strongest(features, importance, directions)
    store.write_all(keys, [features["key"], features["values"], importance, best])
    return len(features)
