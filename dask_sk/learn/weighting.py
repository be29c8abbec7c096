"""Feature scales learnt from training documents: idf and the naive Bayes log-count ratio."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy import ndarray

from dask_sk.index.forest import Forest
from dask_sk.index.sweeps import collect, spread, swept
from dask_sk.inference import FeatureMap, Ngrams
from dask_sk.learn.sparse import SparseVector
from dask_sk.learn.splits import Split

# Sums of sample weights are rounded, and one that should equal `min_df` must not fall short.
_ROUNDING = 1e-9
ByClass = Iterable[ndarray] | list[SparseVector]


def within(levels: ndarray, ngrams: Ngrams) -> ndarray:
    """The mask of the features whose n is in the range."""
    return (levels >= ngrams[0]) & (levels <= ngrams[1])


def is_frequent(holders: ndarray, min_df: int) -> ndarray:
    """The mask of the features that have enough training documents, by weight. At 1 all do."""
    return holders >= min_df - _ROUNDING if min_df > 1 else np.ones(len(holders), bool)


def is_counted(holders: ndarray, min_df: int) -> ndarray:
    """The mask of the features that a split's totals count: it has them, and often enough."""
    return (holders > _ROUNDING) & is_frequent(holders, min_df)


def summable(totals: list) -> ndarray:
    """Totals that are rounded, so that the shards' add up to the same in any order."""
    return np.round(np.array(totals) * 256) / 256


def class_totals(
    forest: Forest, alone: ndarray, features: FeatureMap, splits: list[Split]
) -> ndarray:
    """For each split, a shard's training (document, feature) pairs: by class, and in all; and
    then its features. Those under ``min_df`` are left out. ``alone`` has the holder of each
    feature that no other document holds."""
    wanted, size = within(forest.levels, features.ngrams), len(splits[0].labels)
    unshared, totals = np.bincount(alone, minlength=size), []
    for split, holders in zip(splits, _holders(forest, [s.shares for s in splits]), strict=True):
        kept = wanted & is_counted(holders, features.min_df)
        own = unshared * (split.training & is_frequent(split.shares, features.min_df))
        held = own.astype(float)
        spread(forest, np.ones(len(kept)), kept.astype(np.float32), 0, held)
        pairs, count = held * split.shares, np.count_nonzero(kept) + own.sum()
        totals.append([*((pairs * each).sum() for each in split.members()), pairs.sum(), count])
    return summable(totals)


def _holders(forest: Forest, masks: list[ndarray]) -> Iterator[ndarray]:
    """For each mask, how many of its documents hold each node. A mask may have weights."""
    return swept(partial(collect, forest, valued=False), masks, len(masks))


@dataclass(frozen=True)
class Weighting:
    """A feature map's weighting, `min_df` and `min_weight`, fitted to one split."""

    features: FeatureMap
    split: Split
    balance: ndarray  # per class, the sum of q over the sum of p; 0 for an absent class

    @classmethod
    def fit(cls, features: FeatureMap, split: Split, totals: ndarray) -> "Weighting":
        """Fit it to the sum of every shard's `class_totals`."""
        pairs, in_all, count = totals[:-2], totals[-2], max(totals[-1], 1)
        balance = (count + in_all - pairs) / (count + pairs)
        return cls(features, split, np.where(split.sizes, balance, 0.0))

    @property
    def needs_classes(self) -> bool:
        """Whether `scales_from` reads the counts by class."""
        return self.features.weighting in ("nb", "nb-idf")

    def scales(self, forest: Forest) -> ndarray:
        """The float32 scale of each node."""
        shares, members = self.split.shares, self.split.members() if self.needs_classes else ()
        counts = _holders(forest, [shares, *(shares * each for each in members)])
        return self.scales_from(next(counts), counts)

    @cached_property
    def unshared_scales(self) -> ndarray:
        """The scale of the features that each document has alone."""
        shares = self.split.shares.astype(float)
        by_class = (shares * each for each in self.split.members())
        return self.scales_from(shares, by_class).astype(float)

    @property
    def unseen_scale(self) -> float:
        """The scale of a feature that no training document has."""
        return float(self.scales_from(np.zeros(1), np.zeros((self.split.classes, 1)))[0])

    def scales_from(self, holders: ndarray, by_class: ByClass) -> ndarray:
        """The float32 scales of features with so many training documents, in all and by class."""
        scales, floor = self._unfloored(holders, by_class), self.features.min_weight
        kept = is_frequent(holders, self.features.min_df)
        if floor:
            # A model omits what is under the floor, so it cannot tell that from what is unseen.
            kept &= (scales**2 > floor) & (holders > _ROUNDING)
        return (scales * kept).astype(np.float32)

    def _unfloored(self, holders: ndarray, by_class: ByClass) -> ndarray:
        match self.features.weighting:
            case "idf":
                return self._idf(holders)
            case "nb":
                return self._ratios(holders, by_class)
            case "nb-idf":
                return np.sqrt(self._ratios(holders, by_class) * self._idf(holders).clip(0))
        return np.ones(len(holders))

    def _idf(self, holders: ndarray) -> ndarray:
        return np.log((self.split.shares.sum() + 1) / (holders + 1))

    def _ratios(self, holders: ndarray, by_class: ByClass) -> ndarray:
        """The largest ``|ln(p / q)|`` of any class."""
        if isinstance(by_class, list):
            return np.log(self._sparse_ratios(holders, by_class))
        largest = np.ones(len(holders))
        for balance, counts in zip(self.balance, by_class, strict=True):
            if balance:
                np.maximum(largest, _ratio(holders, counts, balance), out=largest)
        return np.log(largest)

    def _sparse_ratios(self, holders: ndarray, by_class: list[SparseVector]) -> ndarray:
        """Of the classes that lack a feature, only the extremes of `balance` can matter."""
        order = self.balance.argsort()[np.count_nonzero(self.balance == 0) :]
        # A count only raises p / q, so this is right even if that class has the feature.
        largest = np.maximum(self.balance.max() / (1.0 + holders), 1)
        first_without = np.zeros(len(holders), np.int16)
        for rank, k in enumerate(order.tolist()):
            places, counts, _ = by_class[k]
            ratios = _ratio(holders[places], counts, self.balance[k])
            largest[places] = np.maximum(largest[places], ratios)
            first_without[places] += first_without[places] == rank
        least = np.append(self.balance[order], np.inf)[first_without]
        return np.maximum(largest, (1 + holders) / least)


def _ratio(holders: ndarray, counts: ndarray, balance: float) -> ndarray:
    p, q = (1 + counts) * balance, 1 + holders - counts
    return np.maximum(p, q) / np.minimum(p, q)


def scales_of(forest: Forest, ngrams: Ngrams, weighting: Weighting | None) -> ndarray:
    """Each node's float32 scale, which is 0 outside the range."""
    wanted = within(forest.levels, ngrams)
    return wanted * weighting.scales(forest) if weighting else wanted.astype(np.float32)
