"""The patterns that a parser found, kept so that no document is parsed twice.

The parser reads letter case, which a store's partitions may have lost, and it is so slow that its
tasks must be far smaller than a tile's. So parses have partitions of their own, named by content:

    partitions/parsed-NAME    the packed documents
    parses/PARSER/NAME        their patterns, as `subsumption.parser.parse` gives them

PARSER names the spaCy model, its version and the format of the rows.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from dask_sk.errors import DamagedError
from dask_sk.ngrams.text import pack, unpack
from dask_sk.storage.store import Store
from dask_sk.subsumption.alignment import SLOTS

SECTION, _TEXTS = "parses", "partitions/parsed-"


@dataclass(frozen=True)
class Parses:
    """One parser's share of a store."""

    store: Store
    parser: str

    def __iter__(self) -> Iterator[tuple[str, list[str]]]:
        """Each partition's name and documents. A damaged one counts as never parsed."""
        for name in sorted(self.store.folder.child(f"{SECTION}/{self.parser}").names()):
            with suppress(DamagedError):
                if self.store.has(self._key(name)):
                    yield name, self.texts(name)

    def add_texts(self, texts: Sequence[str]) -> str:
        """Write a partition of prepared documents, and give its name."""
        lines = pack(texts)
        name = hashlib.sha256(lines).hexdigest()[:20]
        self.store.write(_TEXTS + name, np.frombuffer(lines, np.uint8), compress=True)
        return name

    def texts(self, name: str) -> list[str]:
        return unpack(self.store.read(_TEXTS + name).tobytes())

    def add_patterns(self, name: str, matches: np.ndarray) -> None:
        self.store.write(self._key(name), matches, compress=True)

    def patterns(self, name: str) -> np.ndarray:
        return self.store.read(self._key(name))

    def _key(self, name: str) -> str:
        return f"{SECTION}/{self.parser}/{name}"


@dataclass(frozen=True)
class ParseIndex:
    """Where some documents' patterns are: for each, a partition's name and a place in it."""

    parses: Parses
    names: np.ndarray
    places: np.ndarray

    def of(self, documents: slice | np.ndarray) -> "ParseIndex":
        return ParseIndex(self.parses, self.names[documents], self.places[documents])

    def matches(self) -> np.ndarray:
        """As if these documents had been parsed together."""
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


def has_only_parses(store: Store) -> bool:
    """Such a store needs no manifest."""
    if not (names := store.folder.names()) or names - {"partitions", SECTION}:
        return False
    texts = store.folder.child("partitions").names()
    return bool(texts or SECTION in names) and all(each.startswith("parsed-") for each in texts)


def parses_among(arrays: Iterable[str]) -> dict[str, int]:
    """How many partitions each parser has done."""
    return dict(Counter(key.split("/")[1] for key in arrays if key.startswith(f"{SECTION}/")))


def needed_by_parses(arrays: Collection[str]) -> set[str]:
    """Patterns need their texts, and texts are stored only to be parsed."""
    parsed = {key.rpartition("/")[2] for key in arrays if key.startswith(f"{SECTION}/")}
    texts = {key.removeprefix(_TEXTS) for key in arrays if key.startswith(_TEXTS)}
    return {_TEXTS + name for name in parsed} | {f"{SECTION}/*/{name}" for name in texts - parsed}
