"""A fit as one weight per feature: ``w = Φᵀ U``."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.numbering import sort_keys
from dask_sk.index.forest import Forest, Vocabulary
from dask_sk.index.sweeps import collect, swept
from dask_sk.inference import WeightTable
from dask_sk.inference.weights import SparseRows
from dask_sk.learn.solving import ROUGH_TOLERANCE
from dask_sk.learn.sparse import SparseVector, Vectors, each_dense, transposed
from dask_sk.learn.weighting import Weighting

# Leaving out sums of coefficients under some limit moves a usual score by at most that much. It
# seldom moves by a quarter of it, which a rough model counts on, since it must be small.
_ROUGH_LIMIT = 8 * ROUGH_TOLERANCE
# Where all coefficients are small, the limit is this share of the class's usual positive one.
_MOST_SHARE = 0.25


def negligible(tolerance: float, inverse_norms: ndarray) -> float:
    """The sum of scaled coefficients under which a sparse weight counts as zero."""
    return (_ROUGH_LIMIT if tolerance >= ROUGH_TOLERANCE else tolerance) * _usual(inverse_norms)


def _usual(values: ndarray) -> float:
    return float(np.median(values[values > 0])) if values.max(initial=0) else 0.0


class Scaled(NamedTuple):
    """A fit as its weights are found from it."""

    coefficients: Vectors  # over the documents' norms
    weighting: Weighting | None
    negligible: float = 0.0

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.coefficients, list)

    @property
    def kind(self) -> np.dtype:
        """A feature's key, its row of a `WeightTable`'s values, and its total in training."""
        width = (0 if self.is_sparse else len(self.coefficients)) + bool(self.weighting)
        return np.dtype([("key", uint64), ("values", np.float32, (width,)), ("total", np.uint32)])

    def weighed(self, sums: Iterable, factors: ndarray, scales: ndarray | None) -> "Weighed":
        """Features with no keys or totals yet, from their sums of each component's coefficients."""
        records = np.empty(len(factors), self.kind)
        if scales is not None:
            # One factor of the scale belongs to the training documents, and one to the new one.
            records["values"][:, -1], factors = scales, factors * np.square(scales, dtype=float)
        if self.is_sparse:
            return Weighed(records, transposed(list(self._sparse_weights(sums, factors))))
        for component, each in enumerate(sums):
            records["values"][:, component] = each * factors
        return Weighed(records)

    def _sparse_weights(self, sums: Iterable, factors: ndarray) -> Iterator[SparseVector]:
        for (_, own, _), (places, values, *_) in zip(self.coefficients, sums, strict=True):
            kept = np.abs(values) > min(self.negligible, _MOST_SHARE * _usual(own))
            weights = values[kept] * factors[places[kept]]
            yield SparseVector(places[kept], weights.astype(np.float32), len(factors))


class Weighed(NamedTuple):
    """Features and their weights, in any order."""

    records: ndarray  # of `Scaled.kind`
    sparse: SparseRows | None = None

    @property
    def table(self) -> WeightTable:
        return WeightTable(self.records["key"], self.records["values"], self.sparse)

    def take(self, rows: ndarray) -> "Weighed":
        # As bytes, since NumPy would copy records field by field.
        records = self.records.view(f"V{self.records.itemsize}").take(rows).view(self.records.dtype)
        return Weighed(records, self.sparse.take(rows) if self.sparse else None)

    def in_key_order(self, common_bits: int) -> "Weighed":
        """Sorted by key, given how many leading bits all the keys share."""
        keys = self.records["key"].copy()
        table, order = np.empty(4 * len(keys) + 4, np.uint32), np.empty(len(keys), np.uint32)
        sort_keys(keys, common_bits, table, np.empty_like(keys), order)
        return self.take(order)


def needed(features: Weighed, weighting: Weighting | None) -> ndarray:
    """The mask of the features that a model needs: not those that it would ignore anyway."""
    if weighting and not weighting.unseen_scale:
        return features.records["values"][:, -1] > 0
    return np.ones(len(features.records), bool)


def feature_weights(
    forest: Forest, found: Vocabulary, fit: Scaled, among: ndarray | None = None
) -> Weighed:
    """A shard's features. ``among`` has the places of the only ones to give."""
    nodes: ndarray | slice = slice(1, None)
    if among is not None:
        nodes = np.cumsum(found.is_shared)[among[found.is_shared[among]]]
        found = Vocabulary(*(each[among] for each in found))
    shared, scales = np.flatnonzero(found.is_shared), None
    if fit.weighting:
        scales = fit.weighting.unshared_scales[found.holder]
        scales[shared] = fit.weighting.scales(forest)[nodes]

    def sums(of_documents: ndarray, of_nodes: ndarray) -> ndarray | SparseVector:
        sums = of_documents[found.holder]
        sums[shared] = of_nodes[nodes]
        return SparseVector.of(sums) if fit.is_sparse else sums

    totals = swept(partial(collect, forest), each_dense(fit.coefficients), len(fit.coefficients))
    each = map(sums, each_dense(fit.coefficients), totals)
    features = fit.weighed(each, np.where(found.is_shared, 1.0, found.total), scales)
    features.records["key"], features.records["total"] = found.keys, found.total
    return features
