"""The unfinished work of a job, from which it continues: solver passes and model weights."""

from collections.abc import Iterator
from contextlib import suppress

import google_crc32c
import numpy as np

from dask_sk.errors import DamagedError, InputError
from dask_sk.storage.sealed import checksum
from dask_sk.storage.store import WORK, Store


class SolveJournal:
    """One solve's passes. Each is named after the one before, so two runs never interleave."""

    def __init__(self, store: Store, key: str) -> None:
        self._store, self.key = store, key
        self._passes = self._chain = 0

    def _next_key(self) -> str:
        return f"{self.key}/{self._passes}-{self._chain:08x}"

    def _advance(self, step: np.ndarray) -> None:
        self._passes += 1
        self._chain = google_crc32c.extend(self._chain, step.view(np.uint8))

    def replay(self) -> Iterator[np.ndarray]:
        with suppress(DamagedError):
            while True:
                step = self._store.read(self._next_key())
                self._advance(step)
                yield step

    def record(self, step: np.ndarray) -> None:
        # An identical job that has just finished may be deleting this folder.
        with suppress(InputError):
            self._store.write(self._next_key(), step)
        self._advance(step)


class Scratch:
    """One job's part of the store's ``work`` folder, kept until the job has ended well."""

    def __init__(self, store: Store, keeps_journals: bool) -> None:
        self._store, self._keeps_journals = store, keeps_journals
        self._keys: list[str] = []

    def reserve(self, kind: str, *problem: str) -> str:
        """The key of a folder, which is the same whenever the problem is."""
        self._keys.append(f"{WORK}/{kind}-{checksum(problem)}")
        return self._keys[-1]

    def journal(self, *problem: str) -> SolveJournal | None:
        if not self._keeps_journals:
            return None
        return SolveJournal(self._store, self.reserve("solve", *problem))

    def discard(self) -> None:
        for key in self._keys:
            self._store.folder.remove(key)
