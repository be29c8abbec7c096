"""Lanczos bases that overflow to a temporary file, so that memory does not grow with the passes."""

import tempfile
from collections.abc import Iterator
from typing import IO

import numpy as np

BASIS_MEMORY = 256 << 20
_BLOCK_BYTES = 32 << 20
_BLOCK_VECTORS = 16


class Arena:
    """The room that one solve's bases share: memory first, then a file."""

    def __init__(self) -> None:
        self._free = BASIS_MEMORY
        self._file: IO[bytes] | None = None

    def allocate(self, shape: tuple[int, int]) -> np.ndarray | int:
        """A block in memory, or a block's offset in the file."""
        size = 8 * shape[0] * shape[1]
        if size <= self._free:
            self._free -= size
            return np.empty(shape)
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        offset = self._file.seek(0, 2)
        # Writing the block out makes a full disk an error here, not a crash in the mapping.
        self._file.write(bytes(size))
        self._file.flush()
        return offset

    def open(self, block: np.ndarray | int, shape: tuple[int, int]) -> np.ndarray:
        """The block's values. One in the file takes memory only while the result is held."""
        if isinstance(block, np.ndarray):
            return block
        assert self._file is not None
        return np.memmap(self._file, np.float64, "r+", block, shape)

    def close(self) -> None:
        if self._file:
            self._file.close()


class Basis:
    """A growing list of vectors of one length."""

    def __init__(self, length: int, arena: Arena) -> None:
        self._shape = (min(max(_BLOCK_BYTES // (8 * length), 1), _BLOCK_VECTORS), length)
        self._arena = arena
        self._blocks: list[np.ndarray | int] = []
        self._count = 0

    def append(self, vector: np.ndarray) -> None:
        row = self._count % self._shape[0]
        if not row:
            self._blocks.append(self._arena.allocate(self._shape))
        self._arena.open(self._blocks[-1], self._shape)[row] = vector
        self._count += 1

    def _filled(self) -> Iterator[tuple[int, np.ndarray]]:
        for number, block in enumerate(self._blocks):
            first = number * self._shape[0]
            yield first, self._arena.open(block, self._shape)[: self._count - first]

    def remove_from(self, vector: np.ndarray) -> None:
        """Subtract, in place, a vector's components along the basis."""
        for _, block in self._filled():
            vector -= (block @ vector) @ block

    def combine(self, weights: np.ndarray) -> np.ndarray:
        """The (combinations, length) sums for ``weights`` of shape (combinations, vectors)."""
        total = np.zeros((len(weights), self._shape[1]))
        for first, block in self._filled():
            total += weights[:, first : first + len(block)] @ block
        return total
