"""Feature scales learnt from training documents: idf and the naive Bayes log-count ratio.

``split`` holds each document's class number, or -1 where it is not a training document.
"""

from dataclasses import dataclass

import numpy as np
from numpy import uint64

from dask_sk.core.implicit import UNSCALED, Sweep
from dask_sk.core.jit import compiled


def census(sweep: Sweep, split: np.ndarray) -> np.ndarray:
    """A shard's training (document, feature) pairs by class, and last its training features."""
    totals = np.zeros(split.max() + 2, np.int64)
    _count_shared(sweep.lengths, sweep.postings, split, totals)
    own = sweep.own[0, split >= 0].astype(np.int64)
    np.add.at(totals, split[split >= 0], own)
    totals[-1] += own.sum()
    return totals


@compiled
def _count_shared(
    lengths: np.ndarray, postings: np.ndarray, split: np.ndarray, totals: np.ndarray
) -> None:
    pairs = np.zeros(len(totals), np.int64)  # slot 0 takes the documents outside training
    first, features = uint64(0), 0
    for length in lengths:
        previous, seen = np.int64(-1), False
        for at in range(first, first + uint64(length)):
            document = postings[at]
            pairs[uint64(split[document] + 1)] += document != previous
            seen |= split[document] >= 0
            previous = np.int64(document)
        features += seen
        first += uint64(length)
    totals[:-1], totals[-1] = pairs[1:], features


@dataclass(frozen=True)
class Weighting:
    """A weighting scheme fitted to one split."""

    scheme: str
    split: np.ndarray
    balance: np.ndarray  # per class, the sum of q over the sum of p; 0 for an absent class

    @classmethod
    def fit(cls, scheme: str, split: np.ndarray, totals: np.ndarray) -> "Weighting":
        """From the `census` of every shard, added up."""
        pairs, features = totals[:-1], max(totals[-1], 1)
        balance = (features + pairs.sum() - pairs) / (features + pairs)
        return cls(scheme, split, np.where(np.bincount(split[split >= 0]), balance, 0.0))

    def scales(self, lengths: np.ndarray, postings: np.ndarray) -> np.ndarray:
        """The float32 scale of each posting list's feature."""
        return self._scales(lengths, postings, self.split)

    def own_scales(self) -> np.ndarray:
        """By class, the scale of a feature of one document; last, of one unseen in training."""
        split = np.append(np.arange(len(self.balance)), -1).astype(self.split.dtype)
        each = np.arange(len(split), dtype=np.uint16)
        return self._scales(np.ones(len(split), np.uint32), each, split).astype(np.float64)

    def _scales(self, lengths: np.ndarray, postings: np.ndarray, split: np.ndarray) -> np.ndarray:
        training = np.count_nonzero(self.split >= 0) if self.scheme == "idf" else 0
        ratios = np.empty(len(lengths))
        _ratios(lengths, postings, split, self.balance, int(training), ratios)
        return np.log(ratios, out=ratios).astype(np.float32)


def scales_of(weighting: Weighting | None, lengths: np.ndarray, postings: np.ndarray) -> np.ndarray:
    return UNSCALED if weighting is None else weighting.scales(lengths, postings)


@compiled
def _ratios(
    lengths: np.ndarray,
    postings: np.ndarray,
    split: np.ndarray,
    balance: np.ndarray,
    idf_documents: int,
    ratios: np.ndarray,
) -> None:
    """What each scale is the logarithm of: idf if ``idf_documents`` is set, otherwise nb."""
    counts = np.zeros(len(balance) + 1, np.int64)
    first = uint64(0)
    for feature in range(len(lengths)):
        previous, holders = np.int64(-1), 0
        for at in range(first, first + uint64(lengths[feature])):
            document = postings[at]
            counts[uint64(split[document] + 1)] += document != previous
            holders += (document != previous) & (split[document] >= 0)
            previous = np.int64(document)
        first += uint64(lengths[feature])
        largest = 1.0
        for k in range(len(balance)):
            if balance[k]:
                p, q = (1 + counts[k + 1]) * balance[k], 1.0 + holders - counts[k + 1]
                largest = max(largest, max(p, q) / min(p, q))
            counts[k + 1] = 0
        ratios[feature] = (idf_documents + 1) / (holders + 1) if idf_documents else largest
