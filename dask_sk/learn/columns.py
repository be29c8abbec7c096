"""What training makes of a trie's columns: their counts, their scales and their weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.index.sweeps import swept
from dask_sk.index.trie import Entries, Trie
from dask_sk.learn.sparse import MANY_CLASSES, SparseVector, Vectors, each_dense
from dask_sk.learn.splits import Split
from dask_sk.learn.weighting import is_counted, summable
from dask_sk.learn.weights import Scaled, Weighed


class Holders(NamedTuple):
    """How many of a split's training documents hold each column."""

    in_all: ndarray
    by_class: Vectors


def count_holders(trie: Trie, splits: Sequence[Split]) -> list[Holders]:
    kind = np.float64 if any(split.weights is not None for split in splits) else np.float32
    if splits[0].classes > MANY_CLASSES:
        return [_count_sparsely(trie, split, kind) for split in splits]
    counts = np.empty((len(splits), 1 + splits[0].classes, len(trie.parents)), kind)
    masks = (split.shares * each for split in splits for each in (True, *split.members()))
    rows = counts.reshape(-1, len(trie.parents))
    for at, totals in enumerate(swept(trie.totals, masks, len(rows))):
        rows[at] = totals
    return [Holders(each[0], each[1:]) for each in counts]


def _count_sparsely(trie: Trie, split: Split, kind: type) -> Holders:
    shares = split.shares.astype(float)
    found = trie.sparse_totals((rows, shares[rows]) for rows in split.training_rows())
    by_class = [
        SparseVector(columns, counts.astype(kind), len(trie.parents)) for columns, counts in found
    ]
    return Holders(trie.totals(shares).astype(kind), by_class)


def column_totals(holders: Sequence[Holders], widths: ndarray, min_df: int) -> ndarray:
    """What `class_totals` gives for a forest. ``widths`` has each column's number of features."""
    totals = []
    for in_all, by_class in holders:
        kept = widths * is_counted(in_all, min_df)
        pairs = (
            row.values @ kept[row.places] if isinstance(row, SparseVector) else row @ kept
            for row in by_class
        )
        totals.append([*pairs, in_all @ kept, kept.sum()])
    return summable(totals)


def trie_weights(trie: Trie, entries: Entries, fit: Scaled) -> Weighed:
    """What `feature_weights` gives for a forest, of these entries."""
    coefficients, weighting, _ = fit
    if weighting:
        holders, by_class = count_holders(trie, [weighting.split])[0]
        scales = weighting.scales_from(holders, by_class)
    else:
        holders, scales = trie.totals(np.ones(len(trie.starts) - 1)), None
    sums = (
        trie.sparse_totals(each[:2] for each in coefficients)
        if fit.is_sparse
        else swept(trie.totals, each_dense(coefficients), len(coefficients))
    )
    columns = fit.weighed(sums, np.ones(len(holders)), scales)
    columns.records["total"] = np.ceil(holders).clip(0, 2**31)
    features = columns.take(entries.columns)
    features.records["key"] = entries.keys
    return features
