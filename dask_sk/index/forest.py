"""A shard of the index: every segment's trees in some slices, merged and laid out for products."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled
from dask_sk.compute.numbering import number_keys
from dask_sk.index.records import record_at

# A block's part of a vector stays in the processor's cache, and its documents fit uint16.
BLOCK_DOCUMENTS = 1 << 15
# Longer lists are cut, so that all lie in runs of one length, whose ends the processor predicts.
_LONGEST = 64


class Forest(NamedTuple):
    """The features that documents share. A parent precedes its children, and node 0 is no feature.

    A node's holders are the sum of its children's and of its own lists, some of which subtract.
    """

    parents: ndarray
    levels: ndarray  # each node's n
    runs: ndarray  # rows of a block's first document, a sign, a length, and how many such lists
    nodes: ndarray  # of each list
    postings: ndarray  # documents, counted from their block's first
    repeats: ndarray  # rows of a node, a document and its value there, where that is above 1


class Vocabulary(NamedTuple):
    """All of a shard's features. The shared ones are in the order of their nodes."""

    keys: ndarray
    levels: ndarray
    is_shared: ndarray
    holder: ndarray  # the first document
    total: ndarray  # of its values


def merge(words: ndarray, edges: ndarray, firsts: ndarray) -> tuple[Forest, Vocabulary]:
    """Merge segments' trees into one shard, from their records' ``words``, which it overwrites.

    ``edges`` is (segments, slices + 1), and ``firsts`` has each segment's first document and then
    the number of documents.
    """
    sizes = sizes_of(words, edges)
    (nodes, postings, repeats), widest = sizes.sum(axis=0), int(sizes[:, 0].max())
    kinds = uint64, np.uint8, np.bool_, np.uint32, np.uint32
    found = Vocabulary(*(np.empty(nodes, kind) for kind in kinds))
    parents, triples = np.zeros(nodes + 1, np.uint32), np.empty((repeats // 3, 3), np.uint32)
    features, shared, repeats = _unite(words, edges, firsts, widest, found, parents, triples)
    found = Vocabulary(*(each[:features] for each in found))
    bounds = _blocks(firsts)
    forest = Forest(
        parents[:shared],
        np.append(np.uint8(0), found.levels[found.is_shared]),
        np.zeros((2 * _LONGEST * (len(bounds) - 1), 4), np.int64),
        np.empty(postings, np.uint32),
        np.empty(postings, np.uint16),
        triples[:repeats],
    )
    lists, postings = _lay_out(words, edges, firsts, bounds, forest)
    used = {"nodes": forest.nodes[:lists], "postings": forest.postings[:postings]}
    return forest._replace(runs=forest.runs[forest.runs[:, 3] > 0], **used), found


def _blocks(firsts: ndarray) -> ndarray:
    """Each block's first segment, and then the number of segments."""
    bounds = [0]
    while bounds[-1] < len(firsts) - 1:
        stop = np.searchsorted(firsts, firsts[bounds[-1]] + BLOCK_DOCUMENTS, "right") - 1
        bounds.append(max(int(stop), bounds[-1] + 1))
    return np.array(bounds)


@compiled
def sizes_of(words: ndarray, edges: ndarray) -> ndarray:
    """Each slice's nodes, postings and words of repeats."""
    sizes = np.zeros((edges.shape[1] - 1, 3), np.int64)
    for part in range(len(sizes)):
        for segment in range(len(edges)):
            at = edges[segment, part]
            while at < edges[segment, part + 1]:
                _, record, at = record_at(words, at)
                sizes[part, 0] += len(record.keys)
                sizes[part, 1] += len(record.lists)
                sizes[part, 2] += len(record.repeats)
    return sizes


@compiled
def _unite(
    words: ndarray,
    edges: ndarray,
    firsts: ndarray,
    widest: int,
    found: Vocabulary,
    parents: ndarray,
    repeats: ndarray,
) -> tuple[int, int, int]:
    """Fill the last three arguments, give their sizes, and point each posting to a shared node."""
    keys, numbers = np.empty(widest, uint64), np.empty(widest, np.uint32)
    table, above = np.empty(4 * widest + 4, np.uint32), np.empty(widest + 1, np.uint32)
    features, shared, kept = 0, 1, 0
    for part in range(edges.shape[1] - 1):
        starts, stops = edges[:, part], edges[:, part + 1]
        count = _list_keys(words, starts, stops, keys)
        ours = Vocabulary(
            found.keys[features:],
            found.levels[features:],
            found.is_shared[features:],
            found.holder[features:],
            found.total[features:],
        )
        count = number_keys(keys[:count], table, numbers, ours.keys, ours.total)
        _count_holders(words, starts, stops, firsts, numbers, count, ours, above)
        # A feature of one document has no node: its postings go to its nearest shared ancestor.
        targets = table
        for feature in range(count):
            is_shared = ours.is_shared[feature] = ours.total[feature] > 1
            parents[shared] = targets[above[feature] - 1] if above[feature] else 0
            targets[feature] = shared if is_shared else parents[shared]
            shared += is_shared
        kept += _repoint(words, starts, stops, firsts, numbers, targets, ours, repeats[kept:])
        features += count
    return features, shared, kept


@compiled
def _list_keys(words: ndarray, starts: ndarray, stops: ndarray, keys: ndarray) -> np.int64:
    count = uint64(0)
    for segment in range(len(starts)):
        at = starts[segment]
        while at < stops[segment]:
            _, record, at = record_at(words, at)
            for key in record.keys:
                keys[count] = key
                count += uint64(1)
    return np.int64(count)


@compiled
def _count_holders(
    words: ndarray,
    starts: ndarray,
    stops: ndarray,
    firsts: ndarray,
    numbers: ndarray,
    count: int,
    found: Vocabulary,
    above: ndarray,
) -> None:
    """Find each feature's n, first holder, number of holders, and parent (plus one)."""
    _, levels, _, holder, total = found
    holder[:count], total[:count], seen = firsts[-1], 0, np.int64(0)
    for segment in range(len(starts)):
        at, ours, node = starts[segment], numbers[seen:], uint64(0)
        while at < stops[segment]:
            n, record, at = record_at(words, at)
            for parent in record.parents:
                above[ours[node]] = ours[parent - np.uint32(1)] + 1 if parent else 0
                levels[ours[node]] = n
                node += uint64(1)
            for i in range(len(record.lists)):
                feature = ours[uint64((record.lists[i] >> 1) - 1)]
                total[feature] += 1 - 2 * (record.lists[i] & 1)
                holder[feature] = min(holder[feature], firsts[segment] + record.documents[i])
        seen += np.int64(node)
    for feature in range(count - 1, -1, -1):
        if above[feature]:
            parent = uint64(above[feature] - 1)
            total[parent] += total[feature]
            holder[parent] = min(holder[parent], holder[feature])


@compiled
def _repoint(
    words: ndarray,
    starts: ndarray,
    stops: ndarray,
    firsts: ndarray,
    numbers: ndarray,
    targets: ndarray,
    found: Vocabulary,
    repeats: ndarray,
) -> int:
    """Renumber the postings' lists, add the repeats to the totals, and keep the shared ones."""
    seen = kept = 0
    for segment in range(len(starts)):
        at, ours = starts[segment], numbers[seen:]
        while at < stops[segment]:
            _, (keys, _, lists, triples, _), at = record_at(words, at)
            for i in range(len(lists)):
                lists[i] = 2 * targets[ours[uint64((lists[i] >> 1) - 1)]] + (lists[i] & 1)
            for i in range(0, len(triples), 3):
                feature, document = ours[triples[i] - 1], firsts[segment] + triples[i + 1]
                found.total[feature] += triples[i + 2] - 1
                repeats[kept, 0], repeats[kept, 1] = targets[feature], document
                repeats[kept, 2] = triples[i + 2]
                kept += found.is_shared[feature]
            seen += len(keys)
    return kept


@compiled
def _lay_out(
    words: ndarray, edges: ndarray, firsts: ndarray, bounds: ndarray, out: Forest
) -> tuple:
    """Group each block's postings into lists, and give the numbers of both."""
    sizes = np.zeros(2 * len(out.parents), np.uint32)
    cursors, lists, postings = np.zeros((len(sizes), 2), np.uint32), 0, 0
    touched = np.empty(len(sizes) + 1, np.uint32)
    for block in range(len(bounds) - 1):
        segments, count = slice(bounds[block], bounds[block + 1]), uint64(0)
        ours, shifts = edges[segments], firsts[segments] - firsts[bounds[block]]
        # Postings that have no shared node are in the lists 0 and 1, which are left out.
        sizes[:2] = 1
        for part in range(edges.shape[1] - 1):
            for segment in range(len(ours)):
                at = ours[segment, part]
                while at < ours[segment, part + 1]:
                    _, record, at = record_at(words, at)
                    for name in record.lists:
                        touched[count] = name
                        count += uint64(sizes[name] == 0)
                        sizes[name] += 1
        runs = out.runs[2 * _LONGEST * block : 2 * _LONGEST * (block + 1)]
        runs[:, 0] = firsts[bounds[block]]
        lists, postings = _order(touched[:count], sizes, cursors, runs, out.nodes, lists, postings)
        sizes[:2], cursors[:2] = 0, postings
        for part in range(edges.shape[1] - 1):
            for segment in range(len(ours)):
                at = ours[segment, part]
                while at < ours[segment, part + 1]:
                    _, record, at = record_at(words, at)
                    for i in range(len(record.lists)):
                        name = record.lists[i]
                        is_rest = uint64(sizes[name] > 0)
                        out.postings[cursors[name, is_rest]] = record.documents[i] + shifts[segment]
                        cursors[name, is_rest] += 1
                        sizes[name] -= is_rest
    return lists, postings


@compiled
def _order(
    names: ndarray,
    sizes: ndarray,
    cursors: ndarray,
    runs: ndarray,
    nodes: ndarray,
    lists: int,
    postings: int,
) -> tuple[int, int]:
    """Place a block's lists after the given numbers of lists and postings, and give the new ones.

    A list is cut into whole pieces and a rest. Each gets a cursor, and the size becomes the rest's.
    """
    for name in names:
        kinds, whole = _LONGEST * (name & 1), (sizes[name] - 1) // _LONGEST
        runs[kinds + _LONGEST - 1, 3] += whole
        runs[uint64(kinds + (sizes[name] - 1) % _LONGEST), 3] += 1
    places = np.empty((len(runs), 2), np.int64)
    for kind in range(len(runs)):
        runs[kind, 1], runs[kind, 2] = 1 - 2 * (kind // _LONGEST), 1 + kind % _LONGEST
        places[kind, 0], places[kind, 1] = lists, postings
        lists, postings = lists + runs[kind, 3], postings + runs[kind, 2] * runs[kind, 3]
    for name in names:
        kinds, whole = _LONGEST * (name & 1), (sizes[name] - 1) // _LONGEST
        sizes[name] -= _LONGEST * whole
        for is_rest in range(whole == 0, 2):
            length, pieces = (np.int64(sizes[name]), 1) if is_rest else (_LONGEST, whole)
            run = uint64(kinds + length - 1)
            for piece in range(pieces):
                nodes[uint64(places[run, 0] + piece)] = name >> 1
            cursors[name, is_rest] = places[run, 1]
            places[run, 0] += pieces
            places[run, 1] += pieces * length
    return lists, postings
