"""A segment's n-grams as prefix trees, in which a node's parent is one character shorter.

Nearly every document that holds an n-gram holds one of its extensions, so only the longest n-grams
list their documents in full. A shorter one adds those where it ends the text, and subtracts one
for each further child that a document holds.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.compute.lanes import prefetch
from dask_sk.compute.numbering import number_keys
from dask_sk.features.indexing import build_index
from dask_sk.features.ngrams import (
    Valuation,
    counts_ngrams,
    hash_ngrams,
    key_at,
    occurrence_key,
    valuation,
)
from dask_sk.index.records import SLICE_BITS, SLICES, Level, append_record
from dask_sk.inference import FeatureMap
from dask_sk.inference.kernels import SEED
from dask_sk.inference.text import CodePoints

SEGMENT_DOCUMENTS = 1 << 15
_LINE_FEED, _NO_SLICE, _NO_DOCUMENT = 10, SLICES, 0xFFFF
_DEEPEST, _AHEAD = 5, 24


class _Paths(NamedTuple):
    """The occurrences that are still being extended, in the order of the text."""

    positions: ndarray
    documents: ndarray
    nodes: ndarray
    is_first: ndarray  # of that node in its document


def bands_of(features: FeatureMap) -> list[FeatureMap]:
    """Divide the range of n into even bands, since deep trees would take much memory."""
    ns = features.ns
    edges = np.linspace(ns.start, ns.stop, -(-len(ns) // _DEEPEST) + 1).round().astype(int)
    return [features.over((low, stop - 1)) for low, stop in pairwise(edges.tolist())]


def prefix_trees(text: CodePoints, features: FeatureMap) -> tuple[ndarray, ndarray]:
    """The words of the records, and the edges between the slices."""
    if not counts_ngrams(features):
        return _lone_roots(text, features)
    # NumPy asks for huge pages, and the trees read the text at random.
    (low, high), text = features.ngrams, text._replace(codes=text.codes.copy())
    roots = [_route(text, n, n == low) for n in range(low, max(min(high, 3), low) + 1)]
    values, by_minimum = valuation(features, text)
    # With every value 1, as in presence, repeats need not be counted.
    kernel = values if values.max() > 1 else values[:0], by_minimum
    words = np.zeros(8 * len(text.codes), np.uint32)
    edges, end = np.zeros(SLICES + 1, np.int64), 0
    longest = max(int(np.diff(cuts).max()) for *_, cuts in roots)
    scratch = _Scratch.of(longest)
    for number in np.flatnonzero(sum(np.diff(cuts) for *_, cuts in roots)):
        nodes = 1
        for n, (positions, documents, cuts) in enumerate(roots, low):
            starts = slice(cuts[number], cuts[number + 1])
            found = positions[starts], documents[starts]
            trees = (text.codes, found, n, high, kernel)
            words, end, nodes = _grow(*trees, scratch, words, end, nodes)
        edges[number + 1] = end
    return words[:end], np.maximum.accumulate(edges)


def _lone_roots(text: CodePoints, features: FeatureMap) -> tuple[ndarray, ndarray]:
    """Substrings that do not extend one another are each a tree of one node."""
    indexes = {n: build_index(text, features, n) for n in features.ns}
    slices = {n: index.keys >> uint64(64 - SLICE_BITS) for n, index in indexes.items()}
    words, edges = np.zeros(0, np.uint32), [0]
    for number in np.arange(SLICES, dtype=uint64):
        end, first = edges[-1], 1
        for n, (keys, starts, postings, _) in indexes.items():
            a, b = slices[n].searchsorted([number, number + uint64(1)])
            nodes = np.repeat(first + np.arange(b - a), np.diff(starts[a : b + 1]))
            pairs, values = np.unique_counts(nodes << 16 | postings[starts[a] : starts[b]])
            rows = np.column_stack([pairs >> 16, pairs & 0xFFFF, values]).astype(np.uint32)
            posted = 2 * rows[:, 0], rows[values > 1].ravel(), rows[:, 1].astype(np.uint16)
            record = Level(keys[a:b], np.zeros(b - a, np.uint32), *posted)
            words, end = append_record(words, end, n, record)
            first += b - a
        edges.append(end)
    return words[:end], np.array(edges)


@inlined
def _is_short(first: int, last: int, n: int) -> bool:
    """Whether an n-gram with these ends has under three bytes of UTF-8. It then has no children,
    since its tree could hold much of the text, and a tree cannot be divided among workers."""
    return max(first, last) < (0x800 if n == 1 else 0x80 if n == 2 else 0)


@compiled
def _route(text: CodePoints, n: int, is_lowest: bool) -> tuple[ndarray, ndarray, ndarray]:
    """The positions and documents of the roots of length ``n``, by slice, and the slices' edges."""
    (codes, starts), keys = text, np.empty(4096, uint64)
    slices, edges = np.full(len(codes), _NO_SLICE, np.uint16), np.zeros(SLICES + 1, uint64)
    for document in range(len(starts) - 1):
        stop = starts[document + 1] - 1
        for first in range(starts[document], stop, len(keys)):
            for i in range(
                hash_ngrams(codes[first : min(first + len(keys) + n - 1, stop)], n, keys)
            ):
                at = uint64(first + i)
                if is_lowest or _is_short(codes[at], codes[at + uint64(n - 2)], n - 1):
                    slices[at] = keys[i] >> uint64(64 - SLICE_BITS)
                    edges[slices[at] + 1] += uint64(1)
    edges = np.cumsum(edges)
    positions, documents = np.empty(edges[-1], np.uint32), np.empty(edges[-1], np.uint16)
    cursors = edges.copy()
    for document in range(len(starts) - 1):
        for root in range(uint64(starts[document]), uint64(starts[document + 1])):
            if slices[root] != _NO_SLICE:
                to = cursors[slices[root]]
                positions[to], documents[to], cursors[slices[root]] = root, document, to + uint64(1)
    return positions, documents, edges.astype(np.int64)


class _Scratch(NamedTuple):
    paths: _Paths
    names: ndarray  # what tells each path's next node from the others
    table: ndarray
    numbers: ndarray  # of each path's next node, within its record
    distinct: ndarray
    sizes: ndarray
    latest: ndarray  # each node's last document
    record: Level

    @classmethod
    def of(cls, paths: int) -> "_Scratch":
        def room(kind: type, times: int = 1) -> ndarray:
            return np.empty(times * paths + 4, kind)

        word, half = np.uint32, np.uint16
        return cls(
            _Paths(room(word), room(half), room(word), room(np.uint8)),
            *(room(uint64), room(word, 4), room(word), room(uint64), room(word), room(half)),
            Level(room(uint64), room(word), room(word, 2), room(word, 2), room(half, 2)),
        )


@compiled
def _grow(
    codes: ndarray,
    roots: tuple[ndarray, ndarray],
    low: int,
    high: int,
    kernel: Valuation,
    scratch: _Scratch,
    words: ndarray,
    end: int,
    nodes: int,
) -> tuple[ndarray, int, int]:
    """Append the records of the trees on some roots, whose nodes are numbered from ``nodes``."""
    paths, names, table, numbers, distinct, sizes, _, out = scratch
    count, postings = len(roots[0]), 0
    for i in range(count):
        prefetch(codes, roots[0][uint64(min(i + _AHEAD, count - 1))])
        paths.positions[i], paths.documents[i] = roots[0][i], roots[1][i]
        paths.nodes[i], paths.is_first[i] = 0, 1
        names[i] = key_at(codes, uint64(roots[0][i]), low)
    for n in range(low, high + 1):
        if not count:
            break
        added = number_keys(names[:count], table, numbers, distinct, sizes)
        postings, repeats = _descend(codes, n, count, nodes, added, scratch), 0
        if len(kernel[0]):
            added, postings, repeats = _value(kernel, count, nodes, added, postings, scratch)
        count, postings = _continue(codes, n, n == high, count, postings, scratch)
        record = Level(
            out.keys[:added],
            out.parents[:added],
            out.lists[:postings],
            out.repeats[:repeats],
            out.documents[:postings],
        )
        words, end = append_record(words, end, n, record)
        nodes += added
    return words, end, nodes


@compiled
def _descend(
    codes: ndarray, n: int, count: int, first: int, added: int, scratch: _Scratch
) -> np.int64:
    """Move each path to its next node, and return how many postings subtract from the last ones."""
    (positions, documents, nodes, is_first), _, _, numbers, _, samples, latest, out = scratch
    latest[:added], postings = _NO_DOCUMENT, uint64(0)
    for i in range(count):
        number, document = numbers[i], documents[i]
        is_new = latest[number] != document
        latest[number], samples[number], out.parents[number] = document, positions[i], nodes[i]
        out.lists[postings], out.documents[postings] = 2 * nodes[i] + 1, document
        postings += uint64(is_new > is_first[i])
        nodes[i], is_first[i] = first + number, is_new
    for number in range(added):
        prefetch(codes, samples[uint64(min(number + _AHEAD, added - 1))])
        out.keys[number] = key_at(codes, uint64(samples[number]), n)
    return np.int64(postings)


@compiled
def _continue(
    codes: ndarray, n: int, is_last: bool, count: int, postings: int, scratch: _Scratch
) -> tuple[np.int64, np.int64]:
    """Post the paths that end here, and name the others' next nodes. It gives both new counts."""
    positions, documents, nodes, is_first = scratch.paths
    names, out = scratch.names, scratch.record
    kept, posted = uint64(0), uint64(postings)
    for i in range(count):
        at, node = uint64(positions[i]), nodes[i]
        prefetch(codes, positions[uint64(min(i + _AHEAD, count - 1))] + n)
        code = _LINE_FEED if is_last else codes[at + uint64(n)]
        if code == _LINE_FEED or (n < 3 and _is_short(codes[at], codes[at + uint64(n - 1)], n)):
            out.lists[posted], out.documents[posted] = 2 * node, documents[i]
            posted += uint64(is_first[i])
        else:
            # A bijection that spreads a parent and a character over the low bits.
            name = (uint64(node) << uint64(21) | uint64(code)) * uint64(SEED)
            names[kept], positions[kept], nodes[kept] = name ^ name >> uint64(32), at, node
            documents[kept], is_first[kept] = documents[i], is_first[i]
            kept += uint64(1)
    return np.int64(kept), np.int64(posted)


@compiled
def _value(
    kernel: Valuation, count: int, first: int, added: int, postings: int, scratch: _Scratch
) -> tuple[int, int, int]:
    """Level the values above 1. It gives the new counts of nodes, postings and repeats' words.

    By the minimum, each later occurrence is a feature of its own, and a tree of one node.
    """
    (values, by_minimum), paths, out = kernel, scratch.paths, scratch.record
    # Going backwards, a node's count in a document is complete at its first occurrence there.
    counts, following, repeats = scratch.sizes, scratch.table, 0
    counts[:added], following[:count] = 0, 0
    for i in range(count - 1, -1, -1):
        number = scratch.numbers[i]
        seen = counts[number]
        counts[number] = (seen + 1) * (1 - paths.is_first[i])
        if not (seen * paths.is_first[i] and values[seen] > 1):
            continue
        if not by_minimum:
            out.repeats[repeats], out.repeats[repeats + 1] = first + number, paths.documents[i]
            out.repeats[repeats + 2] = values[seen]
            repeats += 3
            continue
        key = out.keys[number]
        for earlier in range(1, values[seen]):
            if not following[number]:
                following[number], out.parents[added] = added, 0
                out.keys[added] = occurrence_key(key, uint64(earlier))
                added += 1
            number = following[number]
            out.lists[postings], out.documents[postings] = 2 * (first + number), paths.documents[i]
            postings += 1
    return added, postings, repeats
