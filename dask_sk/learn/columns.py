"""What training makes of a trie's columns: their counts, their scales and their weights."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from dask_sk.index.sweeps import swept
from dask_sk.index.trie import Entries, Trie
from dask_sk.learn.splits import Split
from dask_sk.learn.weighting import Weighting, is_counted, summable
from dask_sk.learn.weights import feature_type, rearranged


def count_holders(trie: Trie, splits: Sequence[Split]) -> ndarray:
    """The (splits, 1 + classes, columns) training documents: in all, and then in each class."""
    is_weighted = any(split.weights is not None for split in splits)
    shape = len(splits), 1 + splits[0].classes, len(trie.parents)
    counts = np.empty(shape, np.float64 if is_weighted else np.float32)
    masks = (split.shares * each for split in splits for each in (True, *split.members()))
    rows = counts.reshape(-1, shape[-1])
    for at, totals in enumerate(swept(trie.totals, masks, len(rows))):
        rows[at] = totals
    return counts


def column_totals(counts: ndarray, widths: ndarray, min_df: int) -> ndarray:
    """What `class_totals` gives for a forest. ``widths`` has each column's number of features."""
    kept = (widths * is_counted(each[0], min_df) for each in counts)
    pairs = zip(counts, kept, strict=True)
    return summable([[*np.roll([row @ k for row in each], -1), k.sum()] for each, k in pairs])


def trie_weights(
    trie: Trie, entries: Entries, coefficients: ndarray, weighting: Weighting | None
) -> ndarray:
    """What `feature_weights` gives for a forest, of these entries."""
    columns = np.empty(len(trie.parents), feature_type(len(coefficients) + bool(weighting)))
    squares: ndarray | float = 1.0
    if weighting:
        holders, *by_class = count_holders(trie, [weighting.split])[0]
        scales = columns["values"][:, -1] = weighting.scales_from(holders, by_class)
        # One factor of the scale belongs to the training documents, and one to the new one.
        squares = np.square(scales, dtype=float)
    else:
        holders = trie.totals(np.ones(coefficients.shape[1]))
    columns["total"] = np.ceil(holders).clip(0, 2**31)
    for component, totals in enumerate(swept(trie.totals, coefficients, len(coefficients))):
        columns["values"][:, component] = totals * squares
    features = rearranged(columns, entries.columns)
    features["key"] = entries.keys
    return features
