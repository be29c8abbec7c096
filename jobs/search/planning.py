"""Which method a search gets, and whether its pairs will fit, from a trial on a sample."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.errors import PlanError
from dask_sk.features.ngrams import counts_ngrams
from dask_sk.inference import FeatureMap
from dask_sk.inference.text import PARTITION_CHARACTERS, bounds, decode
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.search.layout import Layout
from dask_sk.jobs.search.room import HUNDREDTHS, from_each_hundredth
from dask_sk.jobs.search.texts import Texts
from dask_sk.messages import show_bytes, show_seconds
from dask_sk.search.blocks import Meeting, Pairs
from dask_sk.search.methods import TILE_SIZE, ByPostings, ByPrefixes, ByTiles
from dask_sk.search.postings import Postings
from dask_sk.search.prefixes import UNRANKED, cut_prefixes, rank_features
from dask_sk.search.probing import Probe
from dask_sk.search.vectors import Vectors
from dask_sk.storage.searches import bytes_of_searches

METHODS = (ByPrefixes, ByPostings, ByTiles)
# The sample that ranks features has this share of the characters, within these limits.
_RANKED_SHARE, _RANKED_CHARACTERS = 1 / 8, (500_000, 16_000_000)
_TRIED_DOCUMENTS, _TRIED_CHARACTERS = 2000, 300_000
_TASK_BYTES = 800_000_000  # with blocks of the usual size
# Nanoseconds on one core: for a feature to be prepared, looked up and verified, and for a posting.
_PREPARED, _LOOKED_UP, _VERIFIED, _VISITED = 15, 25, 8, 8
# And in tiles: for a feature to be indexed, for each tile that it is in, a pair, and a shared one.
_INDEXED, _JOINED, _PAIR, _SHARED = 20, 2, 8, 0.05


class Trial(NamedTuple):
    """What probing took in a sample."""

    probed: float  # the share of the features
    visited: float  # postings, for each pair of texts
    found: ndarray  # the value of each candidate
    pairs: int  # of the sample


class Cost(NamedTuple):
    seconds: float  # on one core
    disk: int


@dataclass(frozen=True)
class Planner:
    session: Session
    features: FeatureMap
    texts: Texts
    squares: ndarray
    threshold: float

    def choose(self, top: int) -> Layout:
        """The quickest layout that fits the store."""
        resources, store = self.session.resources, self.session.store
        spare = max(resources.spare() / resources.threads / _TASK_BYTES, 1 / 32)
        # A power of two, so that a rerun with about the same memory finds the same blocks.
        share = min(2.0 ** math.floor(math.log2(spare)), 1)
        methods = [kind(self.features, self.threshold) for kind in METHODS if self._suits(kind)]
        layouts = [Layout(self.texts, self.squares, self._ordered, m, top, share) for m in methods]
        if not self.can_try:
            return layouts[-1]
        costs, free = list(map(self._cost, layouts)), self._free_bytes()
        if not (fitting := [at for at, cost in enumerate(costs) if cost.disk <= free]):
            raise PlanError(
                f"The search needs {show_bytes(min(cost.disk for cost in costs))} of disk, and "
                f"{store} has {show_bytes(int(free))} free. Give a --store with more room."
            )
        best = min(fitting, key=costs.__getitem__)
        if (seconds := costs[best].seconds / resources.slots) > 60:
            remedy = " With --store DIR, it could continue after an interruption."
            remedy *= not self.session.named_store
            self.session.progress.say(
                f"The search will take about {show_seconds(seconds)}.{remedy}"
            )
        return layouts[best]

    @property
    def can_try(self) -> bool:
        return counts_ngrams(self.features) and all(map(len, self._ordered))

    def surely_found(self) -> ndarray:
        """How many pairs of distinct texts there are at least, from each hundredth up."""
        if not self.can_try:
            return np.zeros(HUNDREDTHS + 1)
        found = from_each_hundredth((trial := self._whole_trial).found)
        return np.maximum(found - 3 * np.sqrt(found), 0) * self._pairs(self._ordered) / trial.pairs

    @cached_property
    def ranks(self) -> ndarray:
        lengths = self.texts.lengths
        characters = int(np.clip(_RANKED_SHARE * lengths.sum(dtype=int), *_RANKED_CHARACTERS))
        samples = (
            self._sample(each, len(each), characters // len(self._ordered))
            for each in self._ordered
        )
        lines = b"".join(self.texts.read(np.sort(each)) for each in samples)
        return rank_features(Vectors.of(decode(lines), self.features))

    def _suits(self, kind: type) -> bool:
        return kind is ByTiles or (self.can_try and (kind is ByPostings or self.threshold > 0))

    def _free_bytes(self) -> float:
        """The store's room, with what an earlier run of a search has filled."""
        folder = self.session.store.folder
        if (free := folder.free_bytes()) is None:
            return math.inf
        return free + bytes_of_searches(self.session.store)

    @cached_property
    def _ordered(self) -> list[ndarray]:
        sides = (numbers[self.squares[numbers] > 0] for numbers in self.texts.numbers)
        return [numbers[self.squares[numbers].argsort(kind="stable")] for numbers in sides]

    def _sample(self, numbers: ndarray, documents: int, characters: int) -> ndarray:
        chance = np.random.default_rng(0)
        # One vast text would otherwise be all of it.
        shuffled = chance.permutation(numbers[self.texts.lengths[numbers] <= characters])
        shuffled = shuffled if len(shuffled) else numbers[:1]
        return shuffled[: next(bounds(self.texts.lengths[shuffled], documents, 0, characters))[1]]

    @cached_property
    def _tried(self) -> list[ndarray]:
        samples = (
            self._sample(each, _TRIED_DOCUMENTS, _TRIED_CHARACTERS) for each in self._ordered
        )
        return [each[self.squares[each].argsort(kind="stable")] for each in samples]

    @staticmethod
    def _pairs(sides: Sequence[ndarray]) -> int:
        count = len(sides[0])
        return max(count * len(sides[1]) if sides[1:] else math.comb(count, 2), 1)

    @cached_property
    def _whole_trial(self) -> Trial:
        return self._trial(ByPostings(self.features, self.threshold), UNRANKED)

    def _trial(self, method: ByPostings, ranks: ndarray) -> Trial:
        ours, theirs, bound = self._tried[0], self._tried[-1], method.bound
        vectors = (Vectors.of(decode(self.texts.read(each)), self.features) for each in self._tried)
        cut = [
            cut_prefixes(v, ranks, bound.shares, np.uint32, not bound.is_binary) for v in vectors
        ]
        squares = self.squares[ours], self.squares[theirs]
        meeting = Meeting.of(*squares, method.ratio, 0 if self.texts.is_square else None)
        floors = np.full(len(meeting.squares), self.threshold or 1.0)
        found, visited = zip(
            *Probe(cut[0], Postings.of(cut[-1]), meeting, bound).runs(floors), strict=True
        )
        pairs, probed = self._pairs(self._tried), len(cut[0].keys) / self._features(ours)
        return Trial(probed, sum(visited) / pairs, Pairs.joined(found).values, pairs)

    def _features(self, numbers: ndarray) -> int:
        return int(self.texts.lengths[numbers].sum(dtype=int)) * len(self.features.ns)

    def _cost(self, layout: Layout) -> Cost:
        method, (probing, indexed) = layout.method, layout.meetings.T
        counts = np.array(list(map(len, layout.blocks)), float)
        features = np.array(list(map(self._features, layout.blocks)), float)
        met = counts[probing] * counts[indexed] / (1 + (probing == indexed))
        disk = features.sum() / len(self.features.ns) + 24 * counts.sum()
        if not isinstance(method, ByPostings):
            tiles = np.maximum(
                counts / TILE_SIZE, features / len(self.features.ns) / PARTITION_CHARACTERS
            )
            each = (
                _INDEXED * features[indexed]
                + (_INDEXED + _JOINED * tiles[indexed]) * features[probing]
            )
            spent = each.sum() + met.sum() * (_PAIR + _SHARED * self._whole_trial.visited)
            return Cost(1e-9 * spent, int(disk))
        is_cut = isinstance(method, ByPrefixes)
        trial = self._trial(method, self.ranks) if is_cut else self._whole_trial
        spent = (
            _PREPARED * features.sum() * (1 + trial.probed) + _VISITED * trial.visited * met.sum()
        )
        spent += _LOOKED_UP * trial.probed * features[probing].sum()
        verified = is_cut * len(trial.found) / trial.pairs * self._pairs(self._ordered)
        spent += _VERIFIED * verified * features.sum() / counts.sum()
        each = np.dtype(method.key_type).itemsize + 4 * (not method.bound.is_binary) + 2
        return Cost(1e-9 * spent, int(disk + 2 * each * trial.probed * features.sum()))
