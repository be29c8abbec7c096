"""A search's unfinished work in a store: its blocks, and the pairs that each two of them gave."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from dask_sk.errors import DamagedError
from dask_sk.search.blocks import Block, Pairs
from dask_sk.storage.faults import storage_errors
from dask_sk.storage.store import WORK, Store

SEARCHES = "search"
_MOST_IN_MEMORY = 1 << 28
_PAIR = np.dtype([("rows", "<u4"), ("others", "<u4"), ("values", "<f8")])


class StoredBlock(NamedTuple):
    store: Store
    folder: str
    position: int

    def key(self, name: str) -> str:
        return f"{self.folder}/blocks/{self.position}/{name}"

    def open(self) -> Block:
        return Block(lambda name: self.store.read(self.key(name)))


class StoredPairs(NamedTuple):
    """Runs of pairs. Their number is written last, and marks the task as done."""

    store: Store
    key: str

    def write(self, runs: Iterator[Pairs]) -> None:
        count = 0
        for pairs in (each for each in runs if len(each.rows)):
            records = np.rec.fromarrays(pairs, _PAIR)
            self.store.write(f"{self.key}/{count}", records.view(np.uint8, np.ndarray))
            count += 1
        self.store.write(f"{self.key}/runs", np.array([count]))

    def is_whole(self) -> bool:
        with suppress(DamagedError):
            return self.store.has(*self._keys())
        return False

    def read(self) -> Iterator[Pairs]:
        for key in self._keys():
            records = self.store.read(key).view(_PAIR)
            rows, others, values = (records[name] for name in Pairs._fields)
            yield Pairs(rows.astype(int), others.astype(int), values.copy())

    def _keys(self) -> list[str]:
        return [f"{self.key}/{at}" for at in range(self.store.read(f"{self.key}/runs")[0])]


def bytes_of_searches(store: Store) -> int:
    """What unfinished searches hold, which a rerun need not write again."""
    sizes = store.folder.child(WORK).sizes()
    return sum(size for key, size in sizes.items() if key.startswith(f"{SEARCHES}-"))


def spilling_zeros(shape: Any, kind: Any) -> np.ndarray:
    """An array of zeros that, if it is large, lies in a nameless file rather than in memory."""
    if (size := int(np.prod(shape)) * np.dtype(kind).itemsize) < _MOST_IN_MEMORY:
        return np.zeros(shape, kind)
    with storage_errors(tempfile.gettempdir()), tempfile.TemporaryFile() as file:
        # A full disk is an error here, and would be a signal once the file is mapped.
        for start in range(0, size, _MOST_IN_MEMORY):
            file.write(np.zeros(min(size - start, _MOST_IN_MEMORY), np.uint8).data)
        return np.asarray(np.memmap(file, kind, "r+", shape=shape))
