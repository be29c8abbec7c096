"""A fit as one weight per feature: ``w = Φᵀ U``."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.numbering import sort_keys
from dask_sk.index.forest import Forest, Vocabulary
from dask_sk.index.sweeps import collect, swept
from dask_sk.inference import Rule
from dask_sk.learn.weighting import Weighting

_CANDIDATES = 400


def feature_type(width: int) -> np.dtype:
    """A feature's key, weights, and total of values in training."""
    return np.dtype([("key", uint64), ("values", np.float32, (width,)), ("total", np.uint32)])


def feature_weights(
    forest: Forest,
    found: Vocabulary,
    coefficients: ndarray,
    weighting: Weighting | None,
    among: ndarray | None = None,
) -> ndarray:
    """A shard's features, for (components, documents) coefficients already divided by the norms.

    The values are a weight for each component, and then a weighted model's scale. ``among`` has
    the places of the only features to give.
    """
    nodes: ndarray | slice = slice(1, None)
    if among is not None:
        nodes = np.cumsum(found.is_shared)[among[found.is_shared[among]]]
        found = Vocabulary(*(each[among] for each in found))
    features = np.empty(len(found.keys), feature_type(len(coefficients) + bool(weighting)))
    features["key"], features["total"] = found.keys, found.total
    values, shared = features["values"], np.flatnonzero(found.is_shared)
    factors = np.where(found.is_shared, 1.0, found.total)
    if weighting:
        scales = weighting.unshared_scales[found.holder]
        scales[shared] = weighting.scales(forest)[nodes]
        # One factor of the scale belongs to the training documents, and one to the new one.
        values[:, -1], factors = scales, factors * scales**2
    totals = swept(partial(collect, forest), coefficients, len(coefficients))
    for component, of_nodes in enumerate(totals):
        sums = coefficients[component][found.holder]
        sums[shared] = of_nodes[nodes]
        values[:, component] = sums * factors
    return features


def in_key_order(features: ndarray, common_bits: int) -> ndarray:
    """Sort features by key, given how many leading bits all the keys share."""
    keys = features["key"].copy()
    table, order = np.empty(4 * len(keys) + 4, np.uint32), np.empty(len(keys), np.uint32)
    sort_keys(keys, common_bits, table, np.empty_like(keys), order)
    return rearranged(features, order)


def rearranged(features: ndarray, order: ndarray) -> ndarray:
    """``features[order]``, which NumPy would copy field by field."""
    return features.view(f"V{features.itemsize}").take(order).view(features.dtype)


def importance_of(features: ndarray, components: int) -> ndarray:
    """The root of each one's squared contributions to the training projections, for pruning."""
    weights = features["values"][:, :components]
    squares = np.einsum("ij,ij->i", weights, weights, dtype=np.float64)
    return np.sqrt(squares * features["total"]).astype(np.float32)


def strongest(features: ndarray, importance: ndarray, rule: Rule) -> ndarray:
    """Each class's strongest features, as rows of a class, a strength's bits and a key."""
    count = min(_CANDIDATES * max(len(rule.offsets), 2), len(features))
    if not count:
        return np.empty((0, 3), uint64)
    best = features[np.argpartition(importance, -count)[-count:]]
    pulls = rule.pulls(best["values"][:, : rule.components].astype(float))
    strengths = pulls.max(axis=1) * np.sqrt(best["total"])
    columns = [pulls.argmax(axis=1), strengths.view(uint64), best["key"]]
    return np.column_stack([column.astype(uint64) for column in columns])[strengths > 0]


def pruning_threshold(importances: Iterable[ndarray], keep: int) -> tuple[float, int]:
    """The ``keep``-th largest importance, and how many that equal it may stay."""
    best = np.empty(0, np.float32)
    for importance in importances:
        best = np.concatenate([best, importance])
        if len(best) > keep:
            best = np.partition(best, -keep)[-keep:]
    least = float(best.min(initial=np.inf))
    return least, int(np.count_nonzero(best == least))
