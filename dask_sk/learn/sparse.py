"""Vectors that are mostly zero, as an SVM of many classes has one of for each class."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.inference.weights import SparseRows, component_type

# Among more classes than this, each has few of the documents and few of the features.
MANY_CLASSES = 16


class SparseVector(NamedTuple):
    places: ndarray  # no two are the same
    values: ndarray
    size: int

    @classmethod
    def of(cls, dense: ndarray) -> "SparseVector":
        places = np.flatnonzero(dense).astype(np.uint32)
        return cls(places, dense[places], len(dense))

    @property
    def nbytes(self) -> int:
        return self.places.nbytes + self.values.nbytes

    def dense(self) -> ndarray:
        return np.bincount(self.places, self.values, self.size)


# One for each component: a (components, documents) array, or else a list.
Vectors = ndarray | list[SparseVector]


def each_dense(vectors: Vectors) -> Iterator[ndarray]:
    return (each.dense() if isinstance(each, SparseVector) else each for each in vectors)


def scaled(vectors: Vectors, factors: ndarray) -> Vectors:
    if isinstance(vectors, list):
        return [each._replace(values=each.values * factors[each.places]) for each in vectors]
    return np.multiply(vectors, factors, order="C")


def digest_of(vectors: Vectors) -> str:
    digest = hashlib.sha256()
    for each in vectors:
        for array in each[:2] if isinstance(each, SparseVector) else [each]:
            digest.update(array.data)
    return digest.hexdigest()


def transposed(vectors: Sequence[SparseVector]) -> SparseRows:
    """The rows that have these vectors as their components.

    A row that is over half full gets its zeros too, since a full row is much quicker to add.
    """
    counts, width = np.zeros(vectors[0].size, np.int64), len(vectors)
    for places, *_ in vectors:
        counts[places] += 1
    is_full = 2 * counts > width
    counts[is_full] = width
    entries = counts.sum()
    rows = SparseRows.counted(
        counts, np.empty(entries, component_type(width)), np.zeros(entries, np.float32)
    )
    ends, full = rows.starts[:-1].copy(), np.flatnonzero(is_full)
    for component, (places, values, _) in enumerate(vectors):
        rows.weights[ends[places]] = values
        for each in (places[~is_full[places]], full):
            rows.components[ends[each]] = component
            ends[each] += 1
    return rows
