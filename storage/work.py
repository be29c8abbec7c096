"""A job's unfinished work, from which it continues: a solve's checkpoints, and scratch folders."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import NamedTuple

import google_crc32c
import numpy as np

from dask_sk.errors import DamagedError, InputError
from dask_sk.inference.sealed import checksum
from dask_sk.storage.store import WORK, Store
from dask_sk.storage.temporary import partial_name

SOLVES = "solve"


class Checkpoint(NamedTuple):
    """A solve's vectors after some passes. Workers write the rows, and the client the record."""

    store: Store
    key: str
    edges: list[int]  # between the slices of rows, as they were written

    def write_rows(self, number: int, columns: Iterable[np.ndarray]) -> None:
        """Write one slice, as a (vectors, rows) array for each column."""
        # An identical job that has gone further may be deleting this folder.
        with suppress(InputError):
            for column, values in enumerate(columns):
                self.store.write(self._rows_key(number, column), values)

    def read_rows(self, span: slice, column: int) -> np.ndarray:
        """Read any rows of one column."""
        parts = []
        for number, (first, stop) in enumerate(pairwise(self.edges)):
            if first < span.stop and span.start < stop:
                values = self.store.read(self._rows_key(number, column))
                parts.append(values[:, max(span.start - first, 0) : span.stop - first])
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def _rows_key(self, number: int, column: int) -> str:
        return f"{self.key}/{self.edges[number]}-{self.edges[number + 1]}/{column}"


class Checkpoints:
    """The checkpoints of one solve. Only the latest is kept."""

    def __init__(self, store: Store, key: str) -> None:
        self._store, self._key, self._tried = store, key, set[str]()

    def after(self, history: np.ndarray, edges: list[int]) -> Checkpoint:
        """A new checkpoint, named after the passes' results so that two runs never mix rows."""
        name = f"{len(history)}-{google_crc32c.value(history.ravel().view(np.uint8)):08x}"
        return Checkpoint(self._store, f"{self._key}/{name}", edges)

    def record(self, checkpoint: Checkpoint, history: np.ndarray) -> None:
        """Declare it whole, and delete the earlier ones."""
        self._tried.add(checkpoint.key)
        keys = [f"{checkpoint.key}/{name}" for name in ("edges", "history")]
        with suppress(InputError):
            self._store.write_all(keys, [np.array(checkpoint.edges), history])
        for key in self._keys():
            if _passes(key) < len(history):
                self._store.folder.remove(key)

    def latest(self) -> tuple[Checkpoint, np.ndarray] | None:
        """The latest checkpoint and its history. Asked again, it takes that one to have failed."""
        for key in sorted(set(self._keys()) - self._tried, key=_passes, reverse=True):
            with suppress(DamagedError):
                history, edges = (self._store.read(f"{key}/{k}") for k in ("history", "edges"))
                self._tried.add(key)
                return Checkpoint(self._store, key, edges.tolist()), history
        return None

    def _keys(self) -> list[str]:
        return [f"{self._key}/{name}" for name in self._store.folder.child(self._key).names()]


def _passes(key: str) -> int:
    return int(key.rpartition("/")[2].partition("-")[0])


def passes_kept(arrays: Iterable[str]) -> int:
    """How many passes the checkpoints among these arrays would save."""
    solves: dict[str, int] = {}
    for key in arrays:
        if key.startswith(f"{WORK}/{SOLVES}-") and key.endswith("/history"):
            place = key.removesuffix("/history")
            solve = place.rpartition("/")[0]
            solves[solve] = max(solves.get(solve, 0), _passes(place))
    return sum(solves.values())


class Scratch:
    """One job's part of the store's ``work`` folder, kept until the job has ended well."""

    def __init__(self, store: Store) -> None:
        self._store, self._keys = store, list[str]()

    def reserve(self, kind: str, *problem: str) -> str:
        """The key of a folder, which is the same whenever the problem is."""
        self._keys.append(f"{WORK}/{kind}-{checksum(problem)}")
        return self._keys[-1]

    def discard(self) -> None:
        for key in self._keys:
            self._store.folder.remove(key)


@contextmanager
def passing(store: Store) -> Iterator[Store]:
    """A hidden part of a store, for what no later run could use."""
    store.folder.remove_abandoned()
    part = Store(store.folder.child(partial_name(WORK)))
    try:
        yield part
    finally:
        part.folder.remove()
