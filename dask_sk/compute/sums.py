"""Sums in fixed point. Unlike floats, they are the same to the bit in any order and grouping."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.compute.jit import compiled


class Sums(NamedTuple):
    """Vector ``k`` is ``counts[k] * units[k]``."""

    counts: ndarray
    units: ndarray

    def cut(self, span: slice) -> "Sums":
        return Sums(self.counts[:, span].copy(), self.units)


def units_for(vectors: ndarray) -> ndarray:
    """Units in which a product with any part of a normalised kernel fits 62 bits."""
    largest = np.maximum(vectors.max(axis=1), -vectors.min(axis=1))
    return np.ldexp(1.0, np.frexp(np.maximum(largest, 1e-200) * vectors.shape[1])[1] - 62)


def add_sums(*parts: Sums) -> Sums:
    return Sums(sum((each.counts for each in parts[1:]), parts[0].counts), parts[0].units)


def values_of(span: slice, *parts: Sums) -> ndarray:
    """Some rows of the parts' sum, as floats."""
    counts, units = add_sums(*(Sums(each.counts[:, span], each.units) for each in parts))
    return counts * units[:, None]


@compiled
def drain(values: ndarray, factors: ndarray, counts: ndarray) -> None:
    """Add ``values * factors`` to the counts, and zero the values. All are flat."""
    for i in range(len(values)):
        counts[i] += np.int64(values[i] * factors[i])
        values[i] = 0
