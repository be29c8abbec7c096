"""Documents as whole feature vectors, which are extracted as they are needed and never kept."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled
from dask_sk.features.indexing import build_index
from dask_sk.features.ngrams import (
    Valuation,
    counts_ngrams,
    distinct_ngrams,
    document_features,
    make_buffers,
    table_size,
    valuation,
)
from dask_sk.inference import FeatureMap, Ngrams
from dask_sk.inference.text import CodePoints


def is_binary(features: FeatureMap) -> bool:
    """Whether every value is 1, so that a document is a set, and its square is that set's size."""
    return features.definition.by_minimum or features.definition.value is np.sign


class Vectors(NamedTuple):
    """Documents, and room for the ``keys`` and ``values`` of the one that `extract` last read."""

    documents: CodePoints
    ngrams: Ngrams
    kernel: Valuation
    needs_counts: bool
    keys: ndarray
    values: ndarray
    table: ndarray
    spare: ndarray

    @classmethod
    def of(cls, documents: CodePoints, features: FeatureMap) -> "Vectors":
        longest, kernel = int(documents.lengths.max()) + 1, valuation(features, documents)
        keys, values, table = make_buffers(documents.starts, longest * (len(features.ns) - 1))
        values[:] = 1
        counts, spare = features.definition.value is not np.sign, np.empty(longest, uint64)
        return cls(documents, features.ngrams, kernel, counts, keys, values, table, spare)


@compiled
def extract(vectors: Vectors, document: int) -> int:
    """Write a document's features of every n, and give how many they are."""
    (codes, starts), (low, high), kernel, needs_counts, keys, values, table, spare = vectors
    text, count = codes[starts[document] : starts[document + 1] - 1], 0
    for n in range(low, high + 1):
        if needs_counts:
            count += document_features(text, kernel, n, (keys[count:], values[count:], table))[0]
        else:
            count += distinct_ngrams(text, n, keys[count:], spare, table)
    return count


def squares_of(documents: CodePoints, features: FeatureMap) -> ndarray:
    """Each document's kernel with itself."""
    if counts_ngrams(features):
        return _squares(Vectors.of(documents, features))
    diagonals = [build_index(documents, features, n).diagonal for n in features.ns]
    return np.array(diagonals, features.count_type).sum(axis=0)


@compiled
def _squares(vectors: Vectors) -> ndarray:
    squares, values = np.zeros(len(vectors.documents.starts) - 1, np.int64), vectors.values
    for document in range(len(squares)):
        total = np.int64(0)
        for i in range(extract(vectors, document)):
            total += np.int64(values[i]) * np.int64(values[i])
        squares[document] = total
    return squares


@compiled
def enter(vectors: Vectors, document: int, slots: ndarray) -> ndarray:
    """Extract a document, and give a hash table of its features' places, counted from 1."""
    count, keys = extract(vectors, document), vectors.keys
    table = slots[: table_size(count)]
    table[:] = 0
    mask = uint64(len(table) - 1)
    for i in range(count):
        slot = keys[i] & mask
        while table[slot]:
            slot = (slot + uint64(1)) & mask
        table[slot] = i + 1
    return table


@compiled
def product(entered: Vectors, table: ndarray, vectors: Vectors, document: int) -> np.int64:
    """The kernel between a document and the one of which `enter` made this table."""
    their_keys, their_values = entered.keys, entered.values
    keys, values, total = vectors.keys, vectors.values, np.int64(0)
    mask, one = uint64(len(table) - 1), uint64(1)
    for i in range(extract(vectors, document)):
        slot = keys[i] & mask
        while table[slot] and their_keys[table[slot] - one] != keys[i]:
            slot = (slot + one) & mask
        if table[slot]:
            total += np.int64(their_values[table[slot] - one]) * np.int64(values[i])
    return total
