"""What a sample of a search's texts foretells: its features' ranks, its work, and its pairs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.inference.text import bounds, decode
from dask_sk.jobs.search.room import from_each_hundredth
from dask_sk.jobs.search.texts import Texts
from dask_sk.search.blocks import Meeting, Pairs
from dask_sk.search.methods import ByPostings
from dask_sk.search.postings import Postings
from dask_sk.search.prefixes import UNRANKED, cut_prefixes, rank_features
from dask_sk.search.probing import Probe
from dask_sk.search.vectors import Vectors

# The sample that ranks features has this share of the characters, within these limits.
_RANKED_SHARE, _RANKED_CHARACTERS = 1 / 8, (500_000, 16_000_000)
_TRIED = 2000, 300_000  # documents and characters, of each side


class Trial(NamedTuple):
    """What probing took in a sample."""

    probed: float  # the share of the features
    visited: float  # postings, for each pair of texts
    found: ndarray  # the value of each candidate
    scale: float  # the search's pairs of texts, for each of the sample's

    def surely_found(self) -> ndarray:
        """How many candidates the search has at least, from each hundredth up."""
        found = from_each_hundredth(self.found)
        return np.maximum(found - 3 * np.sqrt(found), 0) * self.scale


@dataclass(frozen=True)
class Sampler:
    """Each side has some texts in ``ordered``. ``exact`` probes with all their features."""

    texts: Texts
    squares: ndarray
    ordered: list[ndarray]
    exact: ByPostings

    @cached_property
    def ranks(self) -> ndarray:
        characters = _RANKED_SHARE * self.texts.lengths.sum(dtype=int)
        each = int(np.clip(characters, *_RANKED_CHARACTERS)) // len(self.ordered)
        samples = [np.sort(self._sample(side, len(side), each)) for side in self.ordered]
        return rank_features(self._vectors(*samples))

    @cached_property
    def whole(self) -> Trial:
        """The trial whose candidates are the sample's pairs, with their values."""
        return self.trial(self.exact, UNRANKED)

    def trial(self, method: ByPostings, ranks: ndarray) -> Trial:
        sides, bound = self._tried, method.bound
        how = ranks, bound.shares, np.uint32, not bound.is_binary
        cut = [cut_prefixes(self._vectors(side), *how) for side in sides]
        lead = 0 if self.texts.is_square else None
        meeting = Meeting.of(self.squares[sides[0]], self.squares[sides[-1]], method.ratio, lead)
        probe = Probe(cut[0], Postings.of(cut[-1]), meeting, bound)
        floors = np.full(len(meeting.squares), method.threshold or 1.0)
        found, visited = zip(*probe.runs(floors), strict=True)
        features = self.texts.lengths[sides[0]].sum() * len(method.features.ns)
        probed, pairs = len(cut[0].keys) / features, _pairs(sides)
        values = Pairs.joined(found).values
        return Trial(probed, sum(visited) / pairs, values, _pairs(self.ordered) / pairs)

    @cached_property
    def _tried(self) -> list[ndarray]:
        samples = (self._sample(side, *_TRIED) for side in self.ordered)
        return [each[self.squares[each].argsort(kind="stable")] for each in samples]

    def _sample(self, numbers: ndarray, documents: int, characters: int) -> ndarray:
        # One vast text would otherwise be all of it.
        fitting = numbers[self.texts.lengths[numbers] <= characters]
        shuffled = np.random.default_rng(0).permutation(fitting if len(fitting) else numbers[:1])
        return shuffled[: next(bounds(self.texts.lengths[shuffled], documents, 0, characters))[1]]

    def _vectors(self, *sides: ndarray) -> Vectors:
        return Vectors.of(decode(b"".join(map(self.texts.read, sides))), self.exact.features)


def _pairs(sides: Sequence[ndarray]) -> int:
    count = len(sides[0])
    return max(count * len(sides[1]) if sides[1:] else math.comb(count, 2), 1)
