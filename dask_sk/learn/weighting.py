"""Feature scales learnt from training documents: idf and the naive Bayes log-count ratio."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import ndarray

from dask_sk.index.forest import Forest
from dask_sk.index.sweeps import collect, from_lanes, in_lanes, lane_groups, spread
from dask_sk.inference import Ngrams
from dask_sk.learn.splits import Split


def within(levels: ndarray, ngrams: Ngrams) -> ndarray:
    """The mask of the features whose n is in the range."""
    return (levels >= ngrams[0]) & (levels <= ngrams[1])


def class_totals(forest: Forest, alone: ndarray, ngrams: Ngrams, splits: list[Split]) -> ndarray:
    """For each split, a shard's training (document, feature) pairs: by class, and in all; and
    then its features. ``alone`` has the holder of each feature that no other document holds."""
    wanted, size = within(forest.levels, ngrams), len(splits[0].labels)
    own = np.bincount(alone, minlength=size)
    held = own.astype(float)
    spread(forest, np.ones(len(wanted)), wanted.astype(np.float32), 0, held)
    totals = []
    for split, holders in zip(splits, _holders(forest, [s.training for s in splits]), strict=True):
        features = np.count_nonzero(holders * wanted) + own[split.training].sum()
        pairs = held * split.shares
        totals.append([*((pairs * each).sum() for each in split.members()), pairs.sum(), features])
    # Rounded, so that the shards' totals add up to the same in any order.
    return np.round(np.array(totals) * 256) / 256


def _holders(forest: Forest, masks: list[ndarray]) -> Iterator[ndarray]:
    """For each mask, how many of its documents hold each node. A mask may have weights."""
    for group in lane_groups(len(masks)):
        totals = collect(forest, in_lanes(np.array(masks[group])), valued=False)
        yield from from_lanes(totals, group)


@dataclass(frozen=True)
class Weighting:
    """A weighting scheme fitted to one split."""

    scheme: str
    split: Split
    balance: ndarray  # per class, the sum of q over the sum of p; 0 for an absent class

    @classmethod
    def fit(cls, scheme: str, split: Split, totals: ndarray) -> "Weighting":
        """Fit a scheme to the sum of every shard's `class_totals`."""
        pairs, in_all, features = totals[:-2], totals[-2], max(totals[-1], 1)
        balance = (features + in_all - pairs) / (features + pairs)
        return cls(scheme, split, np.where(split.sizes, balance, 0.0))

    def scales(self, forest: Forest) -> ndarray:
        """The float32 scale of each node."""
        shares, members = self.split.shares, self.split.members() if self.scheme == "nb" else ()
        counts = _holders(forest, [shares, *(shares * each for each in members)])
        return self._scales(next(counts), counts)

    @cached_property
    def unshared_scales(self) -> ndarray:
        """The scale of the features that each document has alone."""
        shares = self.split.shares.astype(float)
        return self._scales(shares, (shares * each for each in self.split.members())).astype(float)

    @property
    def unseen_scale(self) -> float:
        """The scale of a feature that no training document has."""
        return float(self._scales(np.zeros(1), np.zeros((self.split.classes, 1)))[0])

    def _scales(self, holders: ndarray, by_class: Iterable[ndarray]) -> ndarray:
        if self.scheme == "idf":
            return np.log((self.split.shares.sum() + 1) / (holders + 1)).astype(np.float32)
        largest = np.ones(len(holders))
        for balance, counts in zip(self.balance, by_class, strict=True):
            if balance:
                p, q = (1 + counts) * balance, 1 + holders - counts
                np.maximum(largest, np.maximum(p, q) / np.minimum(p, q), out=largest)
        return np.log(largest).astype(np.float32)


def scales_of(forest: Forest, ngrams: Ngrams, weighting: Weighting | None) -> ndarray:
    """Each node's float32 scale, which is 0 outside the range."""
    wanted = within(forest.levels, ngrams)
    return wanted * weighting.scales(forest) if weighting else wanted.astype(np.float32)
