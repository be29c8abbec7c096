"""From a fit to a model: workers weigh the features, and the client collects."""

import hashlib
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from dask_sk.jobs.forms.base import StoredForm
from dask_sk.jobs.forms.implicit import index_shard
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.stages.reading import TrainingSet
from dask_sk.learn.explanation import name_phrases
from dask_sk.learn.learner import Fit
from dask_sk.learn.model import Model, ModelHeader, WeightTable
from dask_sk.learn.weights import Weights, feature_weights, pruning_threshold, strongest
from dask_sk.ngrams.features import Shard, shards_of
from dask_sk.ngrams.weighting import Weighting
from dask_sk.options.groups import LearningOptions
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import SavedModel, write_model
from dask_sk.storage.store import Partitions, Store, identity


@dataclass(frozen=True)
class StoredWeights:
    """A model whose weights wait in the store under ``key``, a shard at a time."""

    session: Session
    key: str
    shards: list[Shard]
    header: ModelHeader

    def _read(self, shard: Shard, field: str) -> np.ndarray:
        return self.session.store.read(_shard_key(self.key, shard, field))

    def _tables(self, max_features: int | None) -> Iterator[tuple[int, WeightTable]]:
        least, ties = None, 0
        if max_features is not None and max_features < self.header.training["features"]:
            importances = (self._read(shard, "importance") for shard in self.shards)
            least, ties = pruning_threshold(importances, max_features)
        for shard in self.shards:
            table = WeightTable(self._read(shard, "keys"), self._read(shard, "values"))
            if least is not None:
                importance = self._read(shard, "importance")
                kept, tied = importance > least, np.flatnonzero(importance == least)[:ties]
                kept[tied], ties = True, ties - len(tied)
                table = WeightTable(table.keys[kept], table.values[kept])
            yield shard.n, table
            self.session.progress.advance()

    def save(self, max_features: int | None, folder: Folder | None = None) -> SavedModel:
        """Without a ``folder``, where the workers see it until the job ends."""
        key = f"{self.key}/model-{uuid.uuid4().hex[:12]}"
        place = folder or self.session.store.folder.child(key)
        with self.session.progress.stage("model", len(self.shards)):
            write_model(place, self.header, self._tables(max_features), durable=bool(folder))
        return SavedModel(place)

    def load(self, max_features: int | None) -> Model:
        tables = {}
        for n, parts in groupby(self._tables(max_features), lambda pair: pair[0]):
            tables[n] = WeightTable(*map(np.concatenate, zip(*(t for _, t in parts), strict=True)))
        return Model(self.header, tables)


def weigh(form: StoredForm, data: TrainingSet, fit: Fit, options: LearningOptions) -> StoredWeights:
    session, store, kernel = form.session, form.session.store, form.options.kernels[0]
    inverse_norms, weighting = form.scaling(kernel, fit.ngrams, data.split)
    coefficients = fit.coefficients * inverse_norms[:, None]
    problem = (kernel, form.options.weighting, hashlib.sha256(coefficients.tobytes()).hexdigest())
    key = session.scratch.reserve("weights", identity(form.rows), data.split.digest, *problem)
    # Through the store, so that each task does not carry its own copy past the scheduler.
    store.write(f"{key}/coefficients", coefficients)
    shards = shards_of(fit.ngrams, form.shard_bits)
    task = partial(_weigh_shard, store, key, form.rows, kernel, weighting, fit.rule.prototypes)
    features = sum(session.stage("weights", task, shards, form.spare))
    candidates = {
        n: np.vstack([store.read(_shard_key(key, shard, "strongest")) for shard in some])
        for n, some in groupby(shards, lambda shard: shard.n)
    }
    header = ModelHeader(
        kernel=kernel,
        ngrams=fit.ngrams,
        alpha=fit.alpha,
        weighting=form.options.weighting,
        lowercase=data.corpus.lowercase,
        classes=data.classes,
        rule=fit.rule,
        unseen_scale=weighting.unshared_scales()[1] if weighting else 1.0,
        phrases=name_phrases(candidates, kernel, data.split.classes, data.corpus.text),
        training={
            "documents": data.split.sizes.tolist(),
            "features": features,
            # `load_model` gives these to the estimator.
            "options": options.as_keywords(without=("learner", "alpha", "calibrate")),
        },
    )
    return StoredWeights(session, key, shards, header)


def _shard_key(key: str, shard: Shard, field: str) -> str:
    return f"{key}/{shard.n}/{shard.number}-of-{1 << shard.bits}/{field}"


def _weigh_shard(
    store: Store,
    key: str,
    partitions: Partitions,
    kernel: str,
    weighting: Weighting | None,
    prototypes: np.ndarray,
    shard: Shard,
) -> int:
    """Store a shard's weights, and return how many features it has."""
    keys = [_shard_key(key, shard, field) for field in (*Weights._fields, "strongest")]
    if store.has(*keys):
        return len(store.read(_shard_key(key, shard, "importance")))
    index = index_shard(store, partitions, kernel, shard)
    weights = feature_weights(index, store.read(f"{key}/coefficients"), weighting)
    store.write_all(keys, [*weights, strongest(index, weights, prototypes)])
    return len(weights.keys)
