"""Which method a search gets: the quickest that fits the store."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.errors import PlanError
from dask_sk.features.ngrams import counts_ngrams
from dask_sk.inference import FeatureMap
from dask_sk.inference.text import PARTITION_CHARACTERS
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.search.layout import Layout
from dask_sk.jobs.search.texts import Texts
from dask_sk.jobs.search.trials import Sampler
from dask_sk.messages import show_bytes, show_seconds
from dask_sk.search.methods import TILE_SIZE, ByPostings, ByPrefixes, ByTiles
from dask_sk.storage.searches import bytes_of_searches

METHODS = (ByPrefixes, ByPostings, ByTiles)
_TASK_BYTES = 800_000_000  # with blocks of the usual size
_TEXT_BYTES = 24  # of a text in its block, beside its characters
# Seconds on one core: for a feature to be prepared, looked up and verified, and for a posting.
_PREPARED, _LOOKED_UP, _VERIFIED, _VISITED = 15e-9, 25e-9, 8e-9, 8e-9
# And in tiles: for a feature to be indexed, for each tile that it is in, a pair, and a shared one.
_INDEXED, _JOINED, _PAIR, _SHARED = 20e-9, 2e-9, 8e-9, 0.05e-9


class Cost(NamedTuple):
    seconds: float  # on one core
    disk: float


@dataclass(frozen=True)
class Planner:
    session: Session
    features: FeatureMap
    texts: Texts
    squares: ndarray
    threshold: float

    @cached_property
    def sampler(self) -> Sampler | None:
        """There is none where only tiles can serve, or there is nothing to compare."""
        if not counts_ngrams(self.features) or not all(map(len, self._ordered)):
            return None
        exact = ByPostings(self.features, self.threshold)
        return Sampler(self.texts, self.squares, self._ordered, exact)

    def choose(self, top: int) -> Layout:
        if not (sampler := self.sampler):
            return self._layout(ByTiles, top)
        kinds = (kind for kind in METHODS if self.threshold or kind is not ByPrefixes)
        layouts = [self._layout(kind, top) for kind in kinds]
        costs, free = [_cost(sampler, each) for each in layouts], self._free_bytes()
        if not (fitting := [at for at, cost in enumerate(costs) if cost.disk <= free]):
            raise PlanError(
                f"The search needs {show_bytes(min(cost.disk for cost in costs))} of disk, and "
                f"{self.session.store} has {show_bytes(free)} free. Give a --store with more room."
            )
        best = min(fitting, key=costs.__getitem__)
        self._say_if_long(costs[best].seconds / self.session.resources.slots)
        return layouts[best]

    def _layout(self, kind: type, top: int) -> Layout:
        resources = self.session.resources
        spare = max(resources.spare() / resources.threads / _TASK_BYTES, 1 / 32)
        # A power of two, so that a rerun with about the same memory finds the same blocks.
        share = min(2.0 ** math.floor(math.log2(spare)), 1)
        method = kind(self.features, self.threshold)
        return Layout(self.texts, self.squares, self._ordered, method, top, share)

    @cached_property
    def _ordered(self) -> list[ndarray]:
        sides = (numbers[self.squares[numbers] > 0] for numbers in self.texts.numbers)
        return [numbers[self.squares[numbers].argsort(kind="stable")] for numbers in sides]

    def _free_bytes(self) -> float:
        """The store's room, with what an earlier run of a search has filled."""
        free = self.session.store.folder.free_bytes()
        return math.inf if free is None else free + bytes_of_searches(self.session.store)

    def _say_if_long(self, seconds: float) -> None:
        if seconds > 60:
            remedy = " With --store DIR, it could continue after an interruption."
            message = f"The search will take about {show_seconds(seconds)}."
            self.session.progress.say(message + remedy * (not self.session.named_store))


def _cost(sampler: Sampler, layout: Layout) -> Cost:
    method, (probing, indexed) = layout.method, layout.meetings.T
    counts = np.array(list(map(len, layout.blocks)), float)
    characters = np.array([layout.texts.lengths[each].sum() for each in layout.blocks], float)
    features, disk = characters * len(method.features.ns), sum(characters + _TEXT_BYTES * counts)
    pairs = np.sum(counts[probing] * counts[indexed] / (1 + (probing == indexed)))
    if not isinstance(method, ByPostings):
        tiles = np.maximum(counts / TILE_SIZE, characters / PARTITION_CHARACTERS)
        seconds = _INDEXED * features[layout.meetings].sum()
        seconds += _JOINED * tiles[indexed] @ features[probing]
        return Cost(seconds + pairs * (_PAIR + _SHARED * sampler.whole.visited), disk)
    is_cut = isinstance(method, ByPrefixes)
    trial = sampler.trial(method, sampler.ranks) if is_cut else sampler.whole
    seconds = _PREPARED * features.sum() * (1 + trial.probed) + _VISITED * trial.visited * pairs
    seconds += _LOOKED_UP * trial.probed * features[probing].sum()
    seconds += _VERIFIED * is_cut * len(trial.found) * trial.scale * features.sum() / counts.sum()
    # A probing feature is stored in its prefix, and at most once more as a posting.
    each = np.dtype(method.key_type).itemsize + 4 * (not method.bound.is_binary) + 2
    return Cost(seconds, disk + 2 * each * trial.probed * features.sum())
