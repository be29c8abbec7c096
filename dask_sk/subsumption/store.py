"""The patterns that a parser found, kept in a store so that no document is parsed twice."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from dask_sk.errors import DamagedError
from dask_sk.inference.text import pack, unpack
from dask_sk.storage.parses import PARSED_TEXTS, PARSES
from dask_sk.storage.store import Store
from dask_sk.subsumption.alignment import SLOTS


@dataclass(frozen=True)
class Parses:
    """One parser's share of a store."""

    store: Store
    parser: str

    def __iter__(self) -> Iterator[tuple[str, list[str]]]:
        """Each partition's name and documents. A damaged one counts as never parsed."""
        for name in sorted(self.store.folder.child(f"{PARSES}/{self.parser}").names()):
            with suppress(DamagedError):
                if self.store.has(self._key(name)):
                    yield name, self.texts(name)

    def add_texts(self, texts: Sequence[str]) -> str:
        """Write a partition of prepared documents, and give its name."""
        lines = pack(texts)
        name = hashlib.sha256(lines).hexdigest()[:20]
        self.store.write(PARSED_TEXTS + name, np.frombuffer(lines, np.uint8), compress=True)
        return name

    def texts(self, name: str) -> list[str]:
        return unpack(self.store.read(PARSED_TEXTS + name).tobytes())

    def add_patterns(self, name: str, matches: np.ndarray) -> None:
        self.store.write(self._key(name), matches, compress=True)

    def patterns(self, name: str) -> np.ndarray:
        return self.store.read(self._key(name))

    def _key(self, name: str) -> str:
        return f"{PARSES}/{self.parser}/{name}"


@dataclass(frozen=True)
class ParseIndex:
    """Where some documents' patterns are: for each, a partition's name and a place in it."""

    parses: Parses
    names: np.ndarray
    places: np.ndarray

    def of(self, documents: slice | np.ndarray) -> "ParseIndex":
        return ParseIndex(self.parses, self.names[documents], self.places[documents])

    def matches(self) -> np.ndarray:
        """These documents' patterns, as if they had been parsed together."""
        parts = [np.empty((0, 2 + SLOTS), np.int32)] * (len(self.names) + 1)
        order = self.names.argsort(kind="stable").tolist()
        for name, documents in groupby(order, self.names.__getitem__):
            stored = self.parses.patterns(str(name))
            owners = stored[:, 0].astype(self.places.dtype)
            for document in documents:
                place = self.places[document]
                parts[document] = stored[slice(*owners.searchsorted([place, place + 1]))].copy()
                parts[document][:, 0] = document
        return np.concatenate(parts)
