"""The patterns that a parser found, kept so that no document is parsed twice.

The parser reads letter case, which a store's partitions may have lost, and it is so slow that its
tasks must be far smaller than a tile's. So parses have partitions of their own, named by content:

    partitions/parsed-NAME    the packed documents
    parses/PARSER/NAME        their patterns, as `subsumption.parser.parse` gives them

PARSER names the spaCy model, its version and the format of the rows.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from dask_sk.errors import DamagedError
from dask_sk.ngrams.text import pack, unpack
from dask_sk.storage.store import Store

SECTION, _TEXTS = "parses", "partitions/parsed-"


@dataclass(frozen=True)
class Parses:
    """One parser's share of a store."""

    store: Store
    parser: str

    def __iter__(self) -> Iterator[tuple[list[str], np.ndarray]]:
        """Each partition's documents and patterns. A damaged one counts as never parsed."""
        for name in sorted(self.store.folder.child(f"{SECTION}/{self.parser}").names()):
            with suppress(DamagedError):
                yield self.texts(name), self.store.read(f"{SECTION}/{self.parser}/{name}")

    def add_texts(self, texts: Sequence[str]) -> str:
        """Write a partition of prepared documents, and give its name."""
        lines = pack(texts)
        name = hashlib.sha256(lines).hexdigest()[:20]
        self.store.write(_TEXTS + name, np.frombuffer(lines, np.uint8), compress=True)
        return name

    def texts(self, name: str) -> list[str]:
        return unpack(self.store.read(_TEXTS + name).tobytes())

    def add_patterns(self, name: str, matches: np.ndarray) -> None:
        self.store.write(f"{SECTION}/{self.parser}/{name}", matches, compress=True)
