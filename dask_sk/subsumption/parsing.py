"""The parsing stage: find the patterns of the documents that the store does not yet hold."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from dask_sk.errors import InputError
from dask_sk.inference.text import batches, pack
from dask_sk.jobs.runtime.session import Session
from dask_sk.storage.manifest import find_manifest
from dask_sk.subsumption import parser
from dask_sk.subsumption.store import ParseIndex, Parses

# About a second of parsing: little is lost with a worker, and the workers finish together.
PARTITION_DOCUMENTS, PARTITION_CHARACTERS = 1000, 60_000


class Parsed(NamedTuple):
    """A corpus's patterns, as `parser.parse` gives them, and how many texts had to be parsed."""

    matches: np.ndarray
    documents_parsed: int


def parse_corpus(session: Session, texts: Sequence[str], model: str) -> Parsed:
    index, parsed = index_parses(session, texts, model)
    return Parsed(index.matches(), parsed)


def index_parses(session: Session, texts: Iterable[str], model: str) -> tuple[ParseIndex, int]:
    """Parse each distinct prepared text that the store lacks, and say how many those were.

    ``texts`` are read twice, and not held. With nothing to parse, no worker is started.
    """
    parses = Parses(store := session.store, parser.model_key(model))
    find_manifest(store)  # refuses a folder that holds other files
    store.folder.remove_abandoned()
    numbers: dict[bytes, int] = {}
    distinct = np.fromiter((numbers.setdefault(_digest(t), len(numbers)) for t in texts), int)
    names, places = np.empty(len(numbers), object), np.full(len(numbers), -1)

    def enter(name: str, partition: list[str]) -> None:
        for place, number in enumerate(map(numbers.get, map(_digest, partition))):
            if number is not None:
                names[number], places[number] = name, place

    for stored in parses:
        enter(*stored)
    if (is_missing := places < 0).any() and session.named_store:
        session.check_workers_see(store.folder)
    is_first, missing, added = np.zeros(len(distinct), bool), iter(is_missing), dict[str, int]()
    is_first[np.unique(distinct, return_index=True)[1]] = True
    # Cut before leaving any out, so that a damaged partition is written again under its old name.
    for whole in batches(compress(texts, is_first), PARTITION_DOCUMENTS, PARTITION_CHARACTERS):
        if new := [text for text in whole if next(missing)]:
            added[name := parses.add_texts(new)] = len(new)
            enter(name, new)
    if added:
        _parse_partitions(session, parses, model, added)
    return ParseIndex(parses, names[distinct], places[distinct]), sum(added.values())


def _digest(text: str) -> bytes:
    return hashlib.blake2b(pack([text]), digest_size=16).digest()


def _parse_partitions(session: Session, parses: Parses, model: str, sizes: dict[str, int]) -> None:
    """Parse partitions. Workers get them by name if they are known to see the store."""
    is_shared, graph = session.named_store is not None, session.graph()
    with session.progress.stage("parse", sum(sizes.values())):
        if is_shared:
            results = graph.map("parse", partial(_parse_stored, parses, model), sizes)
        else:
            task = partial(_parse, model, parses.parser)
            results = graph.map("parse", task, map(parses.texts, sizes))
        for matches, (name, size) in zip(results, sizes.items(), strict=True):
            if not is_shared:
                parses.add_patterns(name, matches)
            session.progress.advance(size)


def _parse(model: str, key: str, texts: list[str]) -> np.ndarray:
    if (theirs := parser.model_key(model)) != key:
        raise InputError(
            f"A worker has the spaCy model {theirs}, and the client has {key}. "
            "Install the same version on both."
        )
    return parser.parse(texts, model)


def _parse_stored(parses: Parses, model: str, name: str) -> None:
    parses.add_patterns(name, _parse(model, parses.parser, parses.texts(name)))
