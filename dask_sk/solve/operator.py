"""A kernel as the solver sees it: something that multiplies blocks of vectors."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from dask_sk.solve.basis import Basis

# Some vectors, in whatever shape and place their operator keeps them.
Block = Any


class Column(NamedTuple):
    """A vector over some rows of the kernel. A weighted kernel differs for each ``split``."""

    split: int
    rows: np.ndarray
    values: np.ndarray


class Journal(Protocol):
    """Where a solve records its passes, so that another process can continue it."""

    def replay(self) -> Iterator[np.ndarray]: ...

    def record(self, step: np.ndarray) -> None: ...


class Operator(ABC):
    """A symmetric (size, size) kernel ``K``, and the blocks that it multiplies.

    A subclass needs only `product`, and its blocks are then lists of columns in this process. To
    keep them elsewhere, it overrides the methods that take or give a block, and `basis`.
    """

    def __init__(self, size: int) -> None:
        self.size = size

    @abstractmethod
    def product(self, vectors: np.ndarray, splits: np.ndarray) -> np.ndarray:
        """``K @ vectors`` for a (size, columns) array, given each column's split."""

    def journal(self, problem: str) -> Journal | None:
        """The journal of the solve with this name, if solves are recorded."""
        return None

    def __add__(self, other: "Operator") -> "Operator":
        return _Sum(self, other)

    def place(self, columns: Sequence[Column]) -> Block:
        return list(columns)

    def fetch(self, block: Block) -> list[np.ndarray]:
        return [column.values for column in block]

    def select(self, block: Block, which: np.ndarray) -> Block:
        return [block[at] for at in which]

    def multiply(self, block: Block) -> Block:
        """Each column times the square of ``K`` on its rows."""
        vectors = np.zeros((self.size, len(block)))
        for at, column in enumerate(block):
            vectors[column.rows, at] = column.values
        products = self.product(vectors, np.array([column.split for column in block]))
        return [each._replace(values=products[each.rows, at]) for at, each in enumerate(block)]

    def centre(self, block: Block) -> Block:
        return [each._replace(values=each.values - each.values.mean()) for each in block]

    def inner(self, first: Block, second: Block) -> np.ndarray:
        """The inner product of each pair of columns."""
        return np.array([a.values @ b.values for a, b in zip(first, second, strict=True)])

    def combine(self, blocks: Sequence[Block], weights: np.ndarray) -> Block:
        """The sum of some blocks, with ``weights`` of shape (blocks, columns)."""
        return [
            terms[0]._replace(values=sum(w * t.values for w, t in zip(row, terms, strict=True)))
            for row, *terms in zip(weights.T, *blocks, strict=True)
        ]

    def basis(self, columns: Sequence[Column]) -> Basis:
        return Basis([len(column.rows) for column in columns])


class MatrixOperator(Operator):
    def __init__(self, matrix: np.ndarray) -> None:
        super().__init__(len(matrix))
        self._matrix = matrix

    def product(self, vectors: np.ndarray, splits: np.ndarray) -> np.ndarray:
        return self._matrix @ vectors


class _Sum(Operator):
    def __init__(self, *terms: Operator) -> None:
        super().__init__(terms[0].size)
        self._terms = terms

    def product(self, vectors: np.ndarray, splits: np.ndarray) -> np.ndarray:
        return np.add(*(term.product(vectors, splits) for term in self._terms))
