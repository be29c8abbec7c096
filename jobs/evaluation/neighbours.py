"""The training documents that are nearest to a few others, by the normalised string kernel."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.features.indexing import build_index
from dask_sk.index.counting import TileCounter
from dask_sk.index.postings import Index
from dask_sk.index.tiles import reduce_counts
from dask_sk.inference import FeatureMap
from dask_sk.inference.text import bounds, decode, pack
from dask_sk.jobs.runtime.session import Session
from dask_sk.storage.corpus import Corpus

NEAREST = 3
_DOCUMENTS, _CHARACTERS = 8192, 1 << 20


class Queries(NamedTuple):
    features: FeatureMap
    indexes: dict[int, Index]
    folds: ndarray  # a document in the query's own fold is not its neighbour

    @classmethod
    def of(cls, prepared: Sequence[str], features: FeatureMap, folds: ndarray) -> "Queries":
        documents = decode(pack(prepared))
        return cls(features, {n: build_index(documents, features, n) for n in features.ns}, folds)


def nearest(
    session: Session, queries: Queries, corpus: Corpus, folds: ndarray
) -> list[list[tuple[int, float]]]:
    """For each query, documents and their kernel values. One in a negative fold is left out."""
    spans, graph = list(bounds(corpus.lengths, _DOCUMENTS, characters=_CHARACTERS)), session.graph()
    after = [graph.share("queries", queries)]
    tasks = (
        graph.task(("nearest", a), partial(_in_run, corpus.read(a, b), folds[a:b], a), after=after)
        for a, b in spans
    )
    found = session.progress.gather("nearest", graph.compute(tasks, 2), len(spans))
    documents, values = _best(*(np.hstack(each) for each in zip(*found, strict=True)))
    rows = map(zip, documents.tolist(), values.tolist())
    return [[(document, value) for document, value in row if value > 0] for row in rows]


def _in_run(lines: bytes, folds: ndarray, first: int, queries: Queries) -> tuple[ndarray, ndarray]:
    documents, counts, diagonals = decode(lines), [], []
    for n, theirs in queries.indexes.items():
        ours = build_index(documents, queries.features, n)
        counts.append(TileCounter(theirs).count(ours))
        diagonals.append(ours.diagonal)
    across = np.sum([each.diagonal for each in queries.indexes.values()], 0)
    values = reduce_counts(counts, np.sum(diagonals, 0), across).T
    values[(queries.folds[:, None] == folds) | (folds < 0)] = 0
    return _best(np.broadcast_to(first + np.arange(len(folds)), values.shape), values)


def _best(documents: ndarray, values: ndarray) -> tuple[ndarray, ndarray]:
    order = np.argsort(-values, kind="stable")[:, :NEAREST]
    return np.take_along_axis(documents, order, 1), np.take_along_axis(values, order, 1)
