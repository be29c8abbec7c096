"""From a solved discriminant to a model: workers weigh the features, and the client collects."""

import hashlib
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from dask_sk.core.explanation import name_phrases
from dask_sk.core.features import Shard
from dask_sk.core.kda import Discriminant
from dask_sk.core.model import Header, Model, Table
from dask_sk.core.settings import Settings
from dask_sk.core.weighting import Weighting
from dask_sk.core.weights import Weights, feature_weights, pruning_threshold, strongest
from dask_sk.jobs.gram import StoredGram
from dask_sk.jobs.shards import index_shard
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.folder import Folder
from dask_sk.storage.manifest import Partition, identity
from dask_sk.storage.models import SavedModel, write_model
from dask_sk.storage.store import Store


class Trained:
    """A model whose weights wait in the store, a shard at a time."""

    def __init__(
        self,
        gram: StoredGram,
        split: np.ndarray,
        fitted: Discriminant,
        classes: np.ndarray,
        corpus: Corpus,
        settings: Settings,
    ) -> None:
        self._store, self._progress = gram.store, gram.runner.progress
        request = replace(gram.request, ngrams=fitted.ngrams)
        self._shards = request.shards()
        inverse_norms, weighting = gram.scaling(fitted.ngrams, split)
        coefficients = fitted.coefficients * inverse_norms[:, None]
        digest = hashlib.sha256(coefficients.tobytes() + split.tobytes()).hexdigest()
        problem = (identity(gram.partitions), request.kernel, gram.weighting, digest)
        self._key = gram.scratch.reserve("weights", *problem)
        # Through the store, so that each task does not carry its own copy past the scheduler.
        self._store.write(f"{self._key}/coefficients", coefficients)
        source = (gram.partitions, request.kernel, weighting, fitted.rule.prototypes)
        tasks = (partial(_weigh, self._store, self._key, shard, *source) for shard in self._shards)
        self.features = sum(gram.runner.stage("weights", tasks, len(self._shards)))
        candidates = {
            n: np.vstack([self._read(shard, "strongest") for shard in shards])
            for n, shards in groupby(self._shards, lambda shard: shard.n)
        }
        self.header = Header(
            kernel=request.kernel,
            ngrams=fitted.ngrams,
            alpha=fitted.alpha,
            weighting=gram.weighting,
            lowercase=corpus.lowercase,
            classes=classes,
            rule=fitted.rule,
            unseen_scale=float(weighting.own_scales()[-1]) if weighting else 1.0,
            phrases=name_phrases(candidates, request.kernel, len(classes), corpus.text),
            training={
                "documents": np.bincount(split[split >= 0], minlength=len(classes)).tolist(),
                "features": self.features,
                "options": {
                    "class_weight": "balanced" if settings.balanced else None,
                    "max_features": settings.max_features,
                    "seed": settings.seed,
                },
            },
        )

    def _read(self, shard: Shard, field: str) -> np.ndarray:
        return self._store.read(_shard_key(self._key, shard, field))

    def _tables(self, max_features: int | None) -> Iterator[tuple[int, Table]]:
        least, ties = None, 0
        if max_features is not None and max_features < self.features:
            importances = (self._read(shard, "importance") for shard in self._shards)
            least, ties = pruning_threshold(importances, max_features)
        for shard in self._shards:
            table = Table(self._read(shard, "keys"), self._read(shard, "values"))
            if least is not None:
                importance = self._read(shard, "importance")
                kept, tied = importance > least, np.flatnonzero(importance == least)[:ties]
                kept[tied], ties = True, ties - len(tied)
                table = Table(table.keys[kept], table.values[kept])
            yield shard.n, table
            self._progress.advance()

    def save(self, folder: Folder, max_features: int | None, durable: bool = True) -> SavedModel:
        with self._progress.stage("model", len(self._shards)):
            write_model(folder, self.header, self._tables(max_features), durable)
        return SavedModel(folder)

    def stage(self, max_features: int | None) -> SavedModel:
        """Save the model where the workers see it, until the job ends."""
        key = f"{self._key}/model-{uuid.uuid4().hex[:12]}"
        return self.save(self._store.folder.child(key), max_features, durable=False)

    def load(self, max_features: int | None) -> Model:
        tables = {}
        for n, parts in groupby(self._tables(max_features), lambda pair: pair[0]):
            tables[n] = Table(*map(np.concatenate, zip(*(t for _, t in parts), strict=True)))
        return Model(self.header, tables)


def _shard_key(key: str, shard: Shard, field: str) -> str:
    return f"{key}/{shard.n}/{shard.number}-of-{1 << shard.bits}/{field}"


def _weigh(
    store: Store,
    key: str,
    shard: Shard,
    partitions: Sequence[Partition],
    kernel: str,
    weighting: Weighting | None,
    prototypes: np.ndarray,
) -> int:
    """Store a shard's weights, and return how many features it has."""
    keys = [_shard_key(key, shard, field) for field in (*Weights._fields, "strongest")]
    if store.has(*keys):
        return len(store.read(_shard_key(key, shard, "importance")))
    index = index_shard(store, partitions, kernel, shard)
    weights = feature_weights(index, store.read(f"{key}/coefficients"), weighting)
    store.write_all(keys, [*weights, strongest(index, weights, prototypes)])
    return len(weights.keys)
