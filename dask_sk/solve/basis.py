"""Lanczos bases that overflow to a temporary file, so that memory does not grow with the passes."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import IO, Any

import numpy as np

BASIS_MEMORY = 256 << 20
_PAGE_BYTES = 32 << 20
_PAGE_VECTORS = 16


class Basis(ExitStack):
    """A growing list of vectors for each column of a solve, held in pages. Close it when done.

    ``columns`` says which of the solve's columns a block holds.
    """

    def __init__(self, lengths: Sequence[int]) -> None:
        super().__init__()
        self._shapes = [(min(max(_PAGE_BYTES // (8 * n), 1), _PAGE_VECTORS), n) for n in lengths]
        # A page is an array, or its offset in the file.
        self._pages: list[list[np.ndarray | int]] = [[] for _ in lengths]
        self._counts, self._free = [0] * len(lengths), BASIS_MEMORY
        self._file: IO[bytes] | None = None

    def append(self, block: Any, columns: np.ndarray) -> None:
        for column, vector in zip(columns, block, strict=True):
            row = self._counts[column] % self._shapes[column][0]
            if not row:
                self._pages[column].append(self._allocate(self._shapes[column]))
            self._open(column, self._pages[column][-1])[row] = vector.values
            self._counts[column] += 1

    def orthogonalise(self, block: Any, columns: np.ndarray) -> None:
        """Subtract, in place, each vector's components along its column's basis."""
        for column, (_, _, values) in zip(columns, block, strict=True):
            for _, page in self._filled(column):
                values -= (page @ values) @ page

    def combine(self, column: int, weights: np.ndarray) -> np.ndarray:
        """The (combinations, length) sums for ``weights`` of shape (combinations, vectors)."""
        total = np.zeros((len(weights), self._shapes[column][1]))
        for first, page in self._filled(column):
            total += weights[:, first : first + len(page)] @ page
        return total

    def _filled(self, column: int) -> Iterator[tuple[int, np.ndarray]]:
        for number, page in enumerate(self._pages[column]):
            first = number * self._shapes[column][0]
            yield first, self._open(column, page)[: self._counts[column] - first]

    def _allocate(self, shape: tuple[int, int]) -> np.ndarray | int:
        size = 8 * shape[0] * shape[1]
        if size <= self._free:
            self._free -= size
            return np.empty(shape)
        self._file = self._file or self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        offset = self._file.seek(0, 2)
        # Writing the page out makes a full disk an error here, not a crash in the mapping.
        self._file.write(bytes(size))
        self._file.flush()
        return offset

    def _open(self, column: int, page: np.ndarray | int) -> np.ndarray:
        """A page in the file takes memory only while the result is held."""
        if isinstance(page, np.ndarray):
            return page
        assert self._file is not None
        return np.memmap(self._file, np.float64, "r+", page, self._shapes[column])
