"""From a pool of any size to a shortlist, and from that to the documents most worth labelling."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.evaluation.choosing import cover, doubts, sureness
from dask_sk.inference import FeatureMap, Projected
from dask_sk.inference.model import BATCH_CHARACTERS
from dask_sk.inference.text import batches
from dask_sk.jobs.forms.dense import dense_kernel
from dask_sk.jobs.prediction.pool import Offered
from dask_sk.jobs.prediction.projecting import batch_documents, project_texts
from dask_sk.jobs.runtime.session import Session
from dask_sk.storage.models import SavedModel

# For each document that is wanted, the shortlist has so many of the least sure, and so many
# random ones, which are what is left if near-copies of one text crowd the others out.
_UNSURE, _RANDOM, _LEAST_COUNT = 10, 2, 25
# Documents are compared by their starts, and only within blocks, so that the cost is linear.
_CHARACTERS, _BLOCK = 1000, 2400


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


def choose(
    session: Session, saved: SavedModel, pool: Iterable[Offered], count: int, seed: int
) -> list[Offered]:
    """Up to ``count`` different documents, the most worth labelling first."""
    unsure, random = _shortlists(session, saved, pool, max(count, _LEAST_COUNT), seed)
    # In the order of their answers, so that documents that are alike share a block.
    shortlist = sorted({each.offered.document: each for each in [*random, *unsure]}.values())
    if not shortlist:
        return []
    weights = doubts(*(np.array([each.sureness for each in some]) for some in (shortlist, random)))
    found = list[tuple[float, float, int]]()
    with session.progress.stage("choose", len(shortlist)):
        for block in np.array_split(np.arange(len(shortlist)), -(-len(shortlist) // _BLOCK)):
            likeness = _likeness(saved.header.feature_map, [shortlist[at] for at in block])
            chosen, gains = cover(likeness, weights[block], count)
            found += zip(-gains, -weights[block[chosen]], block[chosen], strict=True)
            session.progress.advance(len(block))
    return [shortlist[at].offered for *_, at in heapq.nsmallest(count, found)]


def _shortlists(
    session: Session, saved: SavedModel, pool: Iterable[Offered], count: int, seed: int
) -> tuple[_Lowest, _Lowest]:
    unsure, random = _Lowest(_UNSURE * count), _Lowest(_RANDOM * count)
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
    return unsure, random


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


def _likeness(features: FeatureMap, block: list[_Candidate]) -> ndarray:
    """The kernel's square, in which the little that any two texts share counts for less."""
    starts = [each.offered.document[:_CHARACTERS] for each in block]
    return dense_kernel(features.unweighted, [starts], True) ** 2
