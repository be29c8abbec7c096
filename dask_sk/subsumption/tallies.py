"""Counting features a partition at a time, and adding the counts up a range of features at a time.

A tally is a row of int32: a feature's node and words, a class, how many documents of that class
have the feature, and the first of those.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.options.groups import MAX_WORDS
from dask_sk.subsumption.features import Features, FeatureSource, presence_of
from dask_sk.subsumption.hierarchy import PATTERN_NODES
from dask_sk.subsumption.rows import group_rows
from dask_sk.subsumption.tokens import BE, HAVE, NO_WORD, Tokens

_FEATURE = 1 + MAX_WORDS
WIDTH = _FEATURE + 3
_RARE = HAVE - 1
_MIXERS = np.array([0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F, 0x165667B1], np.uint64)


class Totals(NamedTuple):
    features: ndarray  # (features, node and words)
    counts: ndarray  # (features, classes)
    firsts: ndarray  # likewise


def count_words(tokens: Tokens) -> Counter[str]:
    """Count words, since a rare one is in no frequent feature and needs no number."""
    counts = np.bincount(tokens.words[tokens.words >= 0], minlength=len(tokens.vocabulary))
    return Counter(dict(zip(tokens.vocabulary, counts.tolist(), strict=True)))


def tally(
    source: FeatureSource,
    classes: ndarray,
    first: int,
    numbers: dict[str, int],
    stop_words: Collection[str],
) -> ndarray:
    """Tally the documents numbered from ``first``, in the words that have ``numbers``."""
    vocabulary, tallies = source.tokens.vocabulary, []
    is_stop = np.array([word in stop_words for word in vocabulary], bool)
    # The slots that hold no word are negative, so as indices they take the last entries.
    known = np.array([*(numbers.get(word, _RARE) for word in vocabulary), HAVE, BE, NO_WORD])
    for found in source:
        groups, distinct = group_rows(found.words)
        documents, groups = presence_of(source.tokens, found.first, groups, len(distinct)).nonzero()
        wanted = (known[distinct] != _RARE).all(axis=1)
        if found.node not in PATTERN_NODES:
            wanted &= ~is_stop[distinct].all(axis=1)
        documents, groups = documents[wanted[groups]], groups[wanted[groups]]
        numbered, pairs = group_rows(np.column_stack([groups, classes[documents]]))
        rows = np.full((len(pairs), WIDTH), NO_WORD, np.int32)
        rows[:, 0], rows[:, 1 : 1 + distinct.shape[1]] = found.node, known[distinct[pairs[:, 0]]]
        rows[:, -3], rows[:, -2], rows[:, -1] = pairs[:, 1], np.bincount(numbered), 2**31 - 1
        np.minimum.at(rows[:, -1], numbered, (first + documents).astype(np.int32))
        tallies.append(rows)
    return np.concatenate(tallies)


def dealt(tallies: ndarray, ranges: int) -> tuple[ndarray, ndarray]:
    """Sort tallies by their features' ranges, and give the edges between the ranges too."""
    mixed = (tallies[:, :_FEATURE].astype(np.uint64) @ _MIXERS) >> np.uint64(16)
    numbers = (mixed % np.uint64(ranges)).astype(np.min_scalar_type(ranges))
    edges = np.cumsum([0, *np.bincount(numbers, minlength=ranges)])
    return tallies[numbers.argsort(kind="stable")], edges


def add_up(tallies: ndarray, classes: int, min_df: int) -> Totals:
    """The features of at least ``min_df`` documents, from all their tallies."""
    groups, distinct = group_rows(tallies[:, :_FEATURE])
    is_frequent = np.bincount(groups, tallies[:, -2], len(distinct)) >= min_df
    tallies, groups = tallies[is_frequent[groups]], groups[is_frequent[groups]]
    cells = (np.cumsum(is_frequent) - 1)[groups], tallies[:, -3]
    counts = np.zeros((np.count_nonzero(is_frequent), classes), np.int32)
    firsts = np.full_like(counts, 2**31 - 1)
    np.add.at(counts, cells, tallies[:, -2])
    np.minimum.at(firsts, cells, tallies[:, -1])
    return Totals(distinct[is_frequent], counts, firsts)


def joined(parts: Iterable[Totals], vocabulary: list[str]) -> tuple[Features, ndarray, ndarray]:
    """The features in the order that `collect_features` gives, their counts and their firsts."""
    rows, counts, firsts = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort(rows.T[::-1])
    features = Features(vocabulary, rows[order, 0].astype(np.uint8), rows[order, 1:])
    return features, counts[order].astype(np.int64), firsts[order]
