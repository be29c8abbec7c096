"""A model's weights: a row for each feature, which is dense, sparse or quantised."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy import ndarray


class SparseRows(NamedTuple):
    """Row ``r`` has the entries from ``starts[r]`` to before ``starts[r + 1]``."""

    starts: ndarray
    components: ndarray  # ascending within a row, so a full row has them all in order
    weights: ndarray  # float32

    @classmethod
    def counted(cls, counts: ndarray, components: ndarray, weights: ndarray) -> "SparseRows":
        return cls(np.append(0, counts.cumsum(dtype=np.int64)), components, weights)

    @classmethod
    def of(cls, dense: ndarray) -> "SparseRows":
        rows, components = dense.nonzero()
        numbers = components.astype(component_type(dense.shape[1]))
        return cls.counted(np.count_nonzero(dense, axis=1), numbers, dense[rows, components])

    @property
    def counts(self) -> ndarray:
        return np.diff(self.starts)

    @property
    def owners(self) -> ndarray:
        """Each entry's row."""
        return np.arange(len(self.starts) - 1).repeat(self.counts)

    def take(self, rows: ndarray | slice) -> "SparseRows":
        if isinstance(rows, slice):
            starts = self.starts[rows.start : rows.stop + 1]
            entries = slice(starts[0], starts[-1])
            return SparseRows(starts - starts[0], self.components[entries], self.weights[entries])
        stops = self.starts[rows + 1]
        places = places_before(stops, counts := stops - self.starts[rows])
        return self.counted(counts, self.components[places], self.weights[places])

    def dense(self, width: int) -> ndarray:
        dense = np.zeros((len(self.starts) - 1, width), np.float32)
        dense[self.owners, self.components] = self.weights
        return dense

    def total(self, rows: ndarray, factors: ndarray, width: int) -> ndarray:
        """The sum of these rows, each times its factor."""
        starts, stops = self.starts[rows], self.starts[1:][rows]
        counts = stops - starts
        # Most of the weights that a text meets are in full rows, which need no scattering.
        is_full = counts == width
        counts[is_full] = 0
        places = places_before(stops, counts)
        terms = self.weights[places].astype(float) * factors.repeat(counts)
        total = np.bincount(self.components[places], terms, width)
        full = _runs(self.weights, starts[is_full], width)
        return total + factors[is_full].dot(full.astype(float))


def places_before(stops: ndarray, counts: ndarray) -> ndarray:
    """So many consecutive places before each stop."""
    offsets = (stops - counts.cumsum()).repeat(counts)
    return offsets + np.arange(len(offsets))


def _runs(values: ndarray, starts: ndarray, width: int) -> ndarray:
    """``width`` values from each start. As one item, a run is copied five times as fast."""
    count, size = max(len(values) - width + 1, 0), values.itemsize
    runs = ndarray(count, f"V{width * size}", values, strides=size)
    return runs[starts].view(values.dtype).reshape(-1, width)


def component_type(components: int) -> np.dtype:
    return np.min_scalar_type(components - 1)


class WeightTable(NamedTuple):
    """Features, of which those of one n are in the order of their keys."""

    keys: ndarray
    # float32 (features, components), with no components if the weights are sparse. A weighted
    # model adds the scale, last.
    values: ndarray
    sparse: SparseRows | None = None

    def arrays(self) -> dict[str, ndarray]:
        own = {"keys": self.keys, "values": self.values}
        return own | self.sparse._asdict() if self.sparse else own

    @classmethod
    def from_arrays(cls, keys: ndarray, values: ndarray, **sparse: ndarray) -> "WeightTable":
        return cls(keys, values, SparseRows(**sparse) if sparse else None)

    @classmethod
    def joined(cls, tables: Iterable["WeightTable"]) -> "WeightTable":
        """One table of them all. Each part is let go once it is copied, to spare memory."""
        parts: dict[str, list[ndarray]] = {}
        for table in tables:
            counts = {"starts": table.sparse.counts} if table.sparse else {}
            for name, array in (table.arrays() | counts).items():
                parts.setdefault(name, []).append(array)
        keys, values, *sparse = map(_emptied_into_one, parts.values())
        return cls(keys, values, SparseRows.counted(*sparse) if sparse else None)

    def take(self, rows: ndarray | slice) -> "WeightTable":
        return WeightTable(
            self.keys[rows], self.values[rows], self.sparse and self.sparse.take(rows)
        )

    def dense(self, components: int) -> "WeightTable":
        if not self.sparse:
            return self
        return WeightTable(self.keys, np.hstack([self.sparse.dense(components), self.values]))

    def sparsely(self, components: int) -> "WeightTable":
        """The inverse of `dense`."""
        weights, scales = np.hsplit(self.values, [components])
        return WeightTable(self.keys, scales.copy(), SparseRows.of(weights))

    def total(self, rows: ndarray, factors: ndarray, components: int) -> ndarray:
        """The sum of these rows' weights, each times its factor."""
        if self.sparse:
            return self.sparse.total(rows, factors, components)
        return factors.dot(self.values.take(rows, axis=0).astype(float))[:components]

    def along(self, rows: ndarray, direction: ndarray) -> ndarray:
        """The inner product of each of these rows' weights with a vector."""
        if not self.sparse:
            return self.values[rows, : len(direction)] @ direction
        some = self.sparse.take(rows)
        return np.bincount(some.owners, some.weights * direction[some.components], len(rows))


def _emptied_into_one(parts: list[ndarray]) -> ndarray:
    whole = np.empty((stop := sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype)
    while parts:
        part = parts.pop()
        whole[stop - len(part) : stop], stop = part, stop - len(part)
    return whole


class Quantised(NamedTuple):
    """Each feature's weights as a byte each, times a power of two that they share."""

    steps: ndarray  # int8 (features, components)
    exponents: ndarray  # int8 (features,)
    scales: ndarray  # float16 (features, 1) in a weighted model, and otherwise (features, 0)

    @classmethod
    def of(cls, values: ndarray, components: int) -> "Quantised":
        """Round a dense `WeightTable`'s values. Rounding them again changes nothing."""
        weights = values[:, :components].astype(float)
        exponents = (np.frexp(np.abs(weights).max(axis=1, initial=0))[1] - 7).clip(-126, 120)
        steps = np.rint(np.ldexp(weights, -exponents[:, None])).clip(-127, 127)
        scales = values[:, components:].astype(np.float16)
        return cls(steps.astype(np.int8), exponents.astype(np.int8), scales)

    @property
    def values(self) -> ndarray:
        weights = np.ldexp(self.steps.astype(np.float32), self.exponents[:, None])
        return np.hstack([weights, self.scales], dtype=np.float32)
