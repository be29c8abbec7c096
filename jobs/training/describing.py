"""What a model records of its training set: each class's phrases, and a digest."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import ndarray

from dask_sk.inference import FeatureMap
from dask_sk.inference.text import bounds
from dask_sk.jobs.reading import TrainingSet
from dask_sk.learn.phrases import Phrases, rank_ngrams
from dask_sk.options.registry import FAMILIES
from dask_sk.storage.corpus import Corpus

# The characters and documents in which phrases are widened: for all classes, and the least of one.
_SAMPLE, _LEAST_SAMPLE = np.array([4_000_000, 20_000]), np.array([100_000, 500])
_LEAST_DOCUMENTS, _COUNTED_DOCUMENTS = 50, 1 << 16


def class_phrases(
    data: TrainingSet, features: FeatureMap, candidates: dict[int, ndarray]
) -> tuple[list[list[str]], list[list[int]]]:
    """Each class's phrases, and how many of its training documents contain each."""
    corpus, split = data.corpus, data.split
    family: Phrases = FAMILIES[features.family]["phrases"](features)
    members = [rows.astype(np.int32) for rows in split.training_rows()]
    room = np.maximum(_SAMPLE // split.classes, _LEAST_SAMPLE)
    pairs = zip(rank_ngrams(candidates, split.classes), members, strict=True)
    phrases = [family.name(keys, _sample(corpus, rows, *room)) for keys, rows in pairs]
    counts = np.zeros((), int)
    for span in bounds(corpus.lengths, _COUNTED_DOCUMENTS):
        ends = np.array(span, np.int32)
        ours = [rows[slice(*rows.searchsorted(ends))] - ends[0] for rows in members]
        counts = counts + family.count(corpus.read(*span), ours, phrases)
    return phrases, [row[: len(some)].tolist() for row, some in zip(counts, phrases, strict=True)]


def _sample(corpus: Corpus, rows: ndarray, characters: int, documents: int) -> Iterator[str]:
    """These documents or, past either limit, the starts of some that are evenly spaced."""
    parts = -(-int(corpus.lengths[rows].sum(dtype=int)) // characters)
    step = max(min(parts, len(rows) // _LEAST_DOCUMENTS), -(-len(rows) // documents), 1)
    longest = characters // min(len(rows), _LEAST_DOCUMENTS) if parts > 1 else None
    return (corpus.text(row)[:longest] for row in rows[::step].tolist())


def training_facts(data: TrainingSet) -> dict[str, Any]:
    """A training set's sizes, columns, and a digest of its prepared texts, labels and weights."""
    split, texts = data.split, data.corpus.digest(0, len(data.corpus))
    digest = hashlib.sha256(ascii([texts, list(map(str, data.classes)), split.digest]).encode())
    facts: dict[str, Any] = {"documents": split.sizes.tolist(), "rows": len(data.corpus)}
    if split.task == "regress":
        facts["mean"] = float(np.average(split.known, weights=split.known_weights))
    if data.columns:
        facts["columns"] = dict(data.columns)
    return facts | {"sha256": digest.hexdigest()}
