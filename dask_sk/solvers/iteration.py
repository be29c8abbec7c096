"""What every solver has: columns, and an iteration that works on one slice of their rows."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy import ndarray

MOST_CHUNKS = 64
_LEAST_CHUNK = 4096


class Column(NamedTuple):
    """A right-hand side. A weighted kernel differs for each ``split``."""

    split: int
    rows: ndarray  # the mask of those that it has
    values: ndarray  # on those
    goal: float  # the norm of the residual at which it is solved
    weights: ndarray | None = None  # of those rows, where they are not all 1

    @property
    def digest(self) -> str:
        digest = hashlib.sha256(f"{self.split} {self.goal!r}".encode())
        for array in (self.rows, self.values, self.weights):
            digest.update(b"" if array is None else np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def cut(self, span: slice) -> "Column":
        first, rows = np.count_nonzero(self.rows[: span.start]), self.rows[span]
        ours = slice(first, first + np.count_nonzero(rows))
        weights = None if self.weights is None else self.weights[ours]
        return self._replace(rows=rows, values=self.values[ours], weights=weights)

    def padded(self, values: ndarray | float) -> ndarray:
        """A whole vector with these values on the column's rows, and zero on the others."""
        whole = np.zeros(len(self.rows))
        whole[self.rows] = values
        return whole


class AnyStep(Protocol):
    """The few numbers that tell one column what to do next."""

    @property
    def multiplies(self) -> bool: ...


class Iteration(ABC):
    """What a pass does to each column's state, on one slice of the rows.

    Nothing changes its arguments, so any step can run twice. Each row's values, and each chunk's
    sums, are the same to the bit however the chunks are divided into slices. Its ``repr`` names it.
    """

    @abstractmethod
    def start(self, columns: Sequence[Column]) -> list[Any]: ...

    @abstractmethod
    def extend(self, steps: Sequence[Any], states: Sequence[Any]) -> ndarray:
        """A vector for each step that multiplies."""

    @abstractmethod
    def absorb(
        self, steps: Sequence[Any], states: Sequence[Any], following: ndarray, products: ndarray
    ) -> list[Any]:
        """The states after a pass, given what `extend` gave and its ``products``."""

    @abstractmethod
    def measure(self, chunk: int, steps: Sequence[Any], states: Sequence[Any]) -> ndarray:
        """The (chunks, columns, ...) sums from which the next steps are worked out."""

    @abstractmethod
    def finish(self, steps: Sequence[Any], states: Sequence[Any]) -> list[Any]:
        """States that hold only the solutions. Finishing them again changes nothing."""

    @abstractmethod
    def solution(self, state: Any) -> ndarray:
        """A finished state's solution, with the rows along its last axis."""

    @abstractmethod
    def pack(self, state: Any) -> ndarray:
        """A state as one (vectors, rows) array."""

    @abstractmethod
    def unpack(self, packed: ndarray) -> Any: ...


def chunk_rows(size: int) -> int:
    return max(-(-size // MOST_CHUNKS), _LEAST_CHUNK)
