"""Feature scales learnt from training documents: idf and the naive Bayes log-count ratio."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled
from dask_sk.compute.postings import ShardLists
from dask_sk.compute.shards import UNSCALED
from dask_sk.splits import Split


def class_totals(lists: ShardLists, split: Split) -> ndarray:
    """A shard's training (document, feature) pairs by class, and last its training features."""
    totals = np.zeros(split.classes + 1, np.int64)
    totals[-1] = _count_shared(lists, split, totals)
    unshared = lists.unshared[0, split.training].astype(np.int64)
    np.add.at(totals, split.known, unshared)
    totals[-1] += unshared.sum()
    return totals


@compiled
def _count_shared(lists: ShardLists, split: Split, pairs: ndarray) -> int:
    (lengths, postings, _), (labels, training, _) = lists, split
    first, features = uint64(0), 0
    for length in lengths:
        previous, seen = np.int64(-1), False
        for at in range(first, first + uint64(length)):
            document = postings[at]
            pairs[uint64(labels[document])] += (document != previous) & training[document]
            seen |= training[document]
            previous = np.int64(document)
        features += seen
        first += uint64(length)
    return features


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

    def scales(self, lengths: ndarray, postings: ndarray, split: Split) -> ndarray:
        """The float32 scale of each posting list's feature, in a corpus with this split."""
        documents = int(self.split.training.sum()) if self.scheme == "idf" else 0
        ratios = _ratios(lengths, postings, split, self.balance, documents)
        return np.log(ratios, out=ratios).astype(np.float32)

    def unshared_scales(self) -> tuple[ndarray, float]:
        """The scale of the features that each document has alone, and of one unseen in training."""
        labels, training, classes = self.split
        # A corpus of a training document in each class and one other, with a feature each.
        each = np.arange(classes + 1, dtype=np.uint16)
        small = Split((each % classes).astype(labels.dtype), each < classes, classes)
        scales = self.scales(np.ones(len(each), np.uint32), each, small).astype(np.float64)
        return np.where(training, scales[labels], scales[-1]), float(scales[-1])


def scales_of(weighting: Weighting | None, lengths: ndarray, postings: ndarray) -> ndarray:
    return UNSCALED if weighting is None else weighting.scales(lengths, postings, weighting.split)


@compiled
def _ratios(
    lengths: ndarray, postings: ndarray, split: Split, balance: ndarray, idf_documents: int
) -> ndarray:
    """What each scale is the logarithm of: idf if ``idf_documents`` is set, otherwise nb."""
    (labels, training, _), ratios = split, np.empty(len(lengths))
    counts, first = np.zeros(len(balance), np.int64), uint64(0)
    for feature in range(len(lengths)):
        previous, holders = np.int64(-1), 0
        for at in range(first, first + uint64(lengths[feature])):
            document = postings[at]
            is_counted = (document != previous) & training[document]
            counts[uint64(labels[document])] += is_counted
            holders += is_counted
            previous = np.int64(document)
        first += uint64(lengths[feature])
        largest = 1.0
        for k in range(len(balance)):
            if balance[k]:
                p, q = (1 + counts[k]) * balance[k], 1.0 + holders - counts[k]
                largest = max(largest, max(p, q) / min(p, q))
            counts[k] = 0
        ratios[feature] = (idf_documents + 1) / (holders + 1) if idf_documents else largest
    return ratios
