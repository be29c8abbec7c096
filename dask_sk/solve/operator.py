"""A kernel as the solver sees it: something that multiplies vectors, and knows where they live."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import ndarray

from dask_sk.solve import rows
from dask_sk.solve.rows import Column, Step

# Keeping this many Lanczos vectors saves a quarter of the passes, and more would cost more.
KEPT_VECTORS = 32


class Operator(ABC):
    """A symmetric (size, size) kernel ``K``. A subclass needs only `product`."""

    basis_bytes = 64 << 20  # the most that is worth reading on every pass

    def __init__(self, size: int) -> None:
        self.size = size

    @abstractmethod
    def product(self, vectors: ndarray, splits: ndarray) -> ndarray:
        """``vectors @ K`` for a (columns, size) array, given each column's split."""

    def __add__(self, other: "Operator") -> "Operator":
        return _Sum(self, other)

    def reserve(self, columns: int, shifts: int) -> int:
        """Make room to solve this many columns at once, or else as many as it returns."""
        return columns

    def kept_vectors(self, columns: int) -> int:
        return KEPT_VECTORS if 8 * KEPT_VECTORS * columns * self.size <= self.basis_bytes else 0

    def vectors(self, columns: Sequence[Column], shifts: Sequence[complex]) -> "Vectors":
        return Vectors(self, columns, shifts)

    def remember(self, name: str, arrays: Sequence[ndarray]) -> None:
        """Keep some vectors for when documents have been added, if there is anywhere to."""
        return

    def recall(self, name: str) -> ndarray | None:
        """What was remembered when the kernel had only its first rows."""
        return None


@dataclass
class Vectors:
    """The vectors of one solve, in this process. A subclass keeps them elsewhere."""

    operator: Operator
    columns: Sequence[Column]
    shifts: Sequence[complex]

    @cached_property
    def kept(self) -> int:
        return self.operator.kept_vectors(len(self.columns))

    def begin(self) -> Sequence[ndarray]:
        """Start, or continue after some earlier passes, for which it gives what `advance` did."""
        self._states = rows.start(self.columns, len(self.shifts))
        return []

    def advance(self, steps: Sequence[Step]) -> ndarray:
        """Make a pass, and give each column's inner products."""
        following = rows.extend(steps, self._states)
        products = self.operator.product(following, self._splits(steps))
        self._states = rows.absorb(steps, self.kept, self._states, following, products)
        return rows.measure(rows.chunk_rows(self.operator.size), self.kept, self._states).sum(0)

    def solutions(self, steps: Sequence[Step]) -> list[ndarray]:
        return [state.solutions[0] for state in map(rows.finish, steps, self._states)]

    def _splits(self, steps: Sequence[Step]) -> ndarray:
        pairs = zip(self.columns, steps, strict=True)
        return np.array([column.split for column, step in pairs if step.weights is not None])


class MatrixOperator(Operator):
    def __init__(self, matrix: ndarray) -> None:
        super().__init__(len(matrix))
        self._matrix = matrix

    def product(self, vectors: ndarray, splits: ndarray) -> ndarray:
        return vectors @ self._matrix.T


class _Sum(Operator):
    def __init__(self, *terms: Operator) -> None:
        super().__init__(terms[0].size)
        self._terms = terms

    def product(self, vectors: ndarray, splits: ndarray) -> ndarray:
        return np.add(*(term.product(vectors, splits) for term in self._terms))
