"""The parsing stage: find the patterns of the documents that the store does not yet hold."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dask_sk.core.text import batches
from dask_sk.errors import InputError
from dask_sk.jobs.cluster import Cluster
from dask_sk.jobs.runner import Task
from dask_sk.storage.parses import Parses
from dask_sk.storage.store import Store
from dask_sk.subsumption import parser

# About a second of parsing: little is lost with a worker, and the workers finish together.
PARTITION_DOCUMENTS, PARTITION_CHARACTERS = 1000, 60_000


class Parsed(NamedTuple):
    """A corpus's patterns, as `parser.parse` gives them, and how many texts had to be parsed."""

    matches: np.ndarray
    documents_parsed: int


def parse_corpus(cluster: Cluster, store: Store | None, texts: Sequence[str], model: str) -> Parsed:
    """Parse each distinct prepared text once. With nothing to parse, no worker is started."""
    key = parser.model_key(model)
    parses = None
    if store:
        store.find_manifest()  # refuses a folder that holds other files
        parses = Parses(store, key)
    distinct = dict.fromkeys(texts)
    found: dict[str, np.ndarray] = {}
    for stored, matches in parses or ():
        found.update(each for each in _by_document(stored, matches) if each[0] in distinct)

    # Cut before leaving any out, so that a damaged partition is written again under its old name.
    partitions = batches(distinct, PARTITION_DOCUMENTS, PARTITION_CHARACTERS)
    missing = [new for whole in partitions if (new := [t for t in whole if t not in found])]
    total = sum(map(len, missing))
    if missing:
        runner = cluster.runner()
        if store:
            runner.check_workers_see(store.folder)
        tasks = (_task(parses, partition, model, key) for partition in missing)
        with runner.progress.stage("parse", total):
            for matches, partition in zip(runner.run("parse", tasks), missing, strict=True):
                found.update(_by_document(partition, matches))
                runner.progress.advance(len(partition))
    return Parsed(_joined([found[text] for text in texts]), total)


def _task(parses: Parses | None, texts: list[str], model: str, key: str) -> Task[np.ndarray]:
    if parses is None:
        return partial(_parse, texts, model, key)
    return partial(_parse_stored, parses, parses.add_texts(texts), model)


def _parse(texts: list[str], model: str, key: str) -> np.ndarray:
    if (own := parser.model_key(model)) != key:
        raise InputError(
            f"A worker has the spaCy model {own}, and the client has {key}. "
            "Install the same version on both."
        )
    return parser.parse(texts, model)


def _parse_stored(parses: Parses, name: str, model: str) -> np.ndarray:
    matches = _parse(parses.texts(name), model, parses.parser)
    parses.add_patterns(name, matches)
    return matches


def _by_document(texts: list[str], matches: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    ends = np.searchsorted(matches[:, 0], np.arange(1, len(texts)))
    return zip(texts, np.split(matches, ends), strict=True)


def _joined(documents: list[np.ndarray]) -> np.ndarray:
    matches = np.concatenate([np.empty((0, parser.COLUMNS), np.int32), *documents])
    matches[:, 0] = np.repeat(np.arange(len(documents)), list(map(len, documents)))
    return matches
