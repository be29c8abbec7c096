"""The parsing stage: find the patterns of the documents that the store does not yet hold."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dask_sk.errors import InputError
from dask_sk.jobs.runtime.session import Session
from dask_sk.ngrams.text import batches
from dask_sk.storage.manifest import find_manifest
from dask_sk.storage.parses import Parses
from dask_sk.subsumption import parser

# About a second of parsing: little is lost with a worker, and the workers finish together.
PARTITION_DOCUMENTS, PARTITION_CHARACTERS = 1000, 60_000


class Parsed(NamedTuple):
    """A corpus's patterns, as `parser.parse` gives them, and how many texts had to be parsed."""

    matches: np.ndarray
    documents_parsed: int


def parse_corpus(session: Session, texts: Sequence[str], model: str) -> Parsed:
    """Parse each distinct prepared text once. With nothing to parse, no worker is started."""
    key = parser.model_key(model)
    if store := session.named_store:
        find_manifest(store)  # refuses a folder that holds other files
    parses = store and Parses(store, key)
    distinct = dict.fromkeys(texts)
    found: dict[str, np.ndarray] = {}
    for stored, matches in parses or ():
        found.update(each for each in _by_document(stored, matches) if each[0] in distinct)

    # Cut before leaving any out, so that a damaged partition is written again under its old name.
    partitions = batches(distinct, PARTITION_DOCUMENTS, PARTITION_CHARACTERS)
    missing = [new for whole in partitions if (new := [t for t in whole if t not in found])]
    total = sum(map(len, missing))
    if missing:
        if store:
            session.check_workers_see(store.folder)
        # A stored partition goes to its task by name.
        given = map(parses.add_texts, missing) if parses else missing
        task = partial(_parse_stored, parses, model) if parses else partial(_parse, model, key)
        with session.progress.stage("parse", total):
            results = session.graph().map("parse", task, given)
            for matches, partition in zip(results, missing, strict=True):
                found.update(_by_document(partition, matches))
                session.progress.advance(len(partition))
    return Parsed(_joined([found[text] for text in texts]), total)


def _parse(model: str, key: str, texts: list[str]) -> np.ndarray:
    if (theirs := parser.model_key(model)) != key:
        raise InputError(
            f"A worker has the spaCy model {theirs}, and the client has {key}. "
            "Install the same version on both."
        )
    return parser.parse(texts, model)


def _parse_stored(parses: Parses, model: str, name: str) -> np.ndarray:
    matches = _parse(model, parses.parser, parses.texts(name))
    parses.add_patterns(name, matches)
    return matches


def _by_document(texts: list[str], matches: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    ends = np.searchsorted(matches[:, 0], np.arange(1, len(texts)))
    return zip(texts, np.split(matches, ends), strict=True)


def _joined(documents: list[np.ndarray]) -> np.ndarray:
    matches = np.concatenate([np.empty((0, parser.COLUMNS), np.int32), *documents])
    matches[:, 0] = np.repeat(np.arange(len(documents)), list(map(len, documents)))
    return matches
