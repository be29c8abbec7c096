"""From a pool of any size to a shortlist of the documents that a model is unsure of."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.evaluation.choosing import doubts, sureness
from dask_sk.inference import Projected
from dask_sk.inference.model import BATCH_CHARACTERS
from dask_sk.inference.text import batches
from dask_sk.jobs.prediction.pool import Offered
from dask_sk.jobs.prediction.projecting import batch_documents, project_texts
from dask_sk.jobs.runtime.session import Session
from dask_sk.storage.models import SavedModel

# For each document that is wanted, so many of the least sure, and so many to show the whole pool.
_UNSURE, _RANDOM, _LEAST_COUNT = 10, 2, 25


class _Candidate(NamedTuple):
    answer: float  # the number of its likeliest label, or the predicted number
    sureness: float
    row: int
    offered: Offered


class _Lowest:
    """The candidates with the lowest keys, each with a document of its own. The earlier wins."""

    def __init__(self, size: int) -> None:
        self._size, self._documents = size, set[str]()
        self._heap = list[tuple[float, int, _Candidate]]()

    def admits(self, keys: ndarray) -> Iterable[int]:
        """The positions of the keys that are low enough for now."""
        if len(self._heap) < self._size:
            return range(len(keys))
        return np.flatnonzero(keys < -self._heap[0][0]).tolist()

    def add(self, key: float, candidate: _Candidate) -> None:
        if candidate.offered.document not in self._documents:
            self._documents.add(candidate.offered.document)
            heapq.heappush(self._heap, (-key, -candidate.row, candidate))
        if len(self._heap) > self._size:
            self._documents.remove(heapq.heappop(self._heap)[-1].offered.document)

    def __iter__(self) -> Iterator[_Candidate]:
        return (entry[-1] for entry in self._heap)


def shortlist(
    session: Session, saved: SavedModel, pool: Iterable[Offered], count: int, seed: int
) -> tuple[list[Offered], ndarray]:
    """Different documents to choose ``count`` from, in the order of their answers, and `doubts`."""
    unsure, random = (_Lowest(each * max(count, _LEAST_COUNT)) for each in (_UNSURE, _RANDOM))
    chance, rule, row = np.random.default_rng(seed), saved.header.rule, 0
    with session.progress.stage("predict"):
        for batch, projected in project_offered(session, saved, pool):
            draws, lots = chance.random((len(batch), 2)).T
            values, scores = sureness(saved.header, projected, lots), rule.scores(projected[0])
            answers = scores[:, 0] if rule.task == "regress" else scores.argmax(axis=1)
            for lowest, keys in ((unsure, values), (random, draws)):
                for at in lowest.admits(keys):
                    lowest.add(keys[at], _Candidate(answers[at], values[at], row + at, batch[at]))
            row += len(batch)
            session.progress.advance(len(batch))
    both = sorted({each.offered.document: each for each in [*random, *unsure]}.values())
    values, sample = (np.array([each.sureness for each in some]) for some in (both, random))
    return [each.offered for each in both], doubts(values, sample)


def project_offered(
    session: Session, saved: SavedModel, offered: Iterable[Offered]
) -> Iterator[tuple[list[Offered], Projected]]:
    """Each batch, and its projections."""
    waiting = deque[Offered]()

    def texts() -> Iterator[str]:
        for each in offered:
            waiting.append(each)
            yield each.text

    runs = batches(texts(), batch_documents(saved.header), BATCH_CHARACTERS)
    for projected in project_texts(session, saved, runs):
        yield [waiting.popleft() for _ in projected.known], projected
