"""Choosing the documents of a pool that are most worth labelling."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import compress, islice

import numpy as np
from numpy import ndarray

from dask_sk.evaluation.choosing import NEAR, cover, crowds
from dask_sk.inference import FeatureMap
from dask_sk.jobs.forms.dense import dense_kernel
from dask_sk.jobs.prediction.pool import Offered
from dask_sk.jobs.prediction.shortlist import shortlist
from dask_sk.jobs.runtime.session import Session
from dask_sk.storage.models import SavedModel

# Documents are compared by their starts, and only within blocks, so that the cost is linear.
_CHARACTERS, _BLOCK = 1000, 2400
# A shortlist is made again if crowds of near-copies have more than this share of it.
_CROWDED, _MOST_PASSES = 0.25, 4


def choose(
    session: Session, saved: SavedModel, pool: Iterable[Offered], count: int, seed: int
) -> list[Offered]:
    """Up to ``count`` different documents, the most worth labelling first."""
    features, leaders, chosen = saved.header.feature_map, dict[Offered, int](), list[Offered]()
    for _ in range(_MOST_PASSES):
        rest = _without_followers(features, pool, list(leaders)) if leaders else pool
        listed, weights = shortlist(session, saved, rest, count, seed)
        weights *= [leaders.get(each, 1) for each in listed]
        best, sizes = _best_of(session, features, listed, weights, count)
        # Near-copies from an earlier pass make up the count, if nothing else does.
        known = {each.document for each in best}
        chosen = [*best, *(each for each in chosen if each.document not in known)][:count]
        if sum(sizes.values()) <= _CROWDED * len(listed):
            break
        leaders |= sizes
        session.progress.say("Near-copies crowd the shortlist, so the pool is scored without them.")
    return chosen


def _best_of(
    session: Session, features: FeatureMap, listed: list[Offered], weights: ndarray, count: int
) -> tuple[list[Offered], dict[Offered, int]]:
    """The documents with the greatest gains, and the size of each crowd by its leader."""
    found, sizes = list[tuple[float, float, int]](), dict[Offered, int]()
    blocks = np.array_split(np.arange(len(listed)), -(-len(listed) // _BLOCK)) if listed else []
    with session.progress.stage("choose", len(listed)):
        for block in blocks:
            likeness = _likeness(features, [listed[at] for at in block])
            chosen, gains = cover(likeness, weights[block], count)
            found += zip(-gains, -weights[block[chosen]], block[chosen], strict=True)
            sizes |= {listed[block[at]]: size for at, size in crowds(likeness, chosen).items()}
            session.progress.advance(len(block))
    return [listed[at] for *_, at in heapq.nsmallest(count, found)], sizes


def _without_followers(
    features: FeatureMap, pool: Iterable[Offered], leaders: list[Offered]
) -> Iterator[Offered]:
    yield from leaders
    rest = iter(pool)
    while block := list(islice(rest, _BLOCK)):
        yield from compress(block, _likeness(features, block, leaders).max(axis=1) < NEAR)


def _likeness(features: FeatureMap, *sides: list[Offered]) -> ndarray:
    """The kernel's square, in which the little that any two texts share counts for less."""
    starts = [[each.document[:_CHARACTERS] for each in side] for side in sides]
    return dense_kernel(features.unweighted, starts, True) ** 2
