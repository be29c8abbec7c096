"""Feature scales learnt from training documents: idf and the naive Bayes log-count ratio."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from dask_sk.compute.forest import Forest
from dask_sk.compute.sweeps import collect, from_lanes, in_lanes, lane_groups, spread
from dask_sk.splits import Split
from dask_sk.units import Ngrams


def within(levels: ndarray, ngrams: Ngrams) -> ndarray:
    """The mask of the features whose n is in the range."""
    return (levels >= ngrams[0]) & (levels <= ngrams[1])


def class_totals(forest: Forest, alone: ndarray, ngrams: Ngrams, splits: list[Split]) -> ndarray:
    """For each split, a shard's training (document, feature) pairs by class, and its features.

    ``alone`` has the holder of each feature of the range that no other document holds.
    """
    wanted, size = within(forest.levels, ngrams), len(splits[0].labels)
    own = np.bincount(alone, minlength=size)
    held = own.astype(float)
    spread(forest, np.ones(len(wanted)), wanted.astype(np.float32), 0, held)
    totals = []
    for split, holders in zip(splits, _holders(forest, [s.training for s in splits]), strict=True):
        features = np.count_nonzero(holders * wanted) + own[split.training].sum()
        totals.append([*np.bincount(split.known, held[split.training], split.classes), features])
    return np.array(totals, np.int64)


def _holders(forest: Forest, masks: list[ndarray]) -> Iterator[ndarray]:
    """For each mask, how many of its documents hold each node."""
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
        """From the `class_totals` of every shard, added up."""
        pairs, features = totals[:-1], max(totals[-1], 1)
        balance = (features + pairs.sum() - pairs) / (features + pairs)
        return cls(scheme, split, np.where(split.sizes, balance, 0.0))

    def scales(self, forest: Forest) -> ndarray:
        """The float32 scale of each node."""
        labels, training, classes = self.split
        masks = [training & (labels == k) for k in range(classes if self.scheme == "nb" else 0)]
        counts = _holders(forest, [training, *masks])
        return self._scales(next(counts), counts)

    def unshared_scales(self) -> tuple[ndarray, float]:
        """The scale of the features that each document has alone, and of one unseen in training."""
        labels, training, classes = self.split
        # A feature of one training document in each class, and one of none.
        counts = np.eye(classes, classes + 1)
        scales = self._scales(counts.sum(axis=0), counts).astype(np.float64)
        return np.where(training, scales[labels], scales[-1]), float(scales[-1])

    def _scales(self, holders: ndarray, by_class: Iterable[ndarray]) -> ndarray:
        if self.scheme == "idf":
            return np.log((self.split.training.sum() + 1) / (holders + 1)).astype(np.float32)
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
