"""Joining two blocks through an inverted index: candidates by a bound, then their exact values."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.compute.lanes import prefetch
from dask_sk.features.ngrams import table_size
from dask_sk.search.blocks import SLACK, Meeting, Pairs
from dask_sk.search.postings import AHEAD, DOCUMENT, MOST_DOCUMENTS, Postings
from dask_sk.search.prefixes import Prefixes
from dask_sk.search.vectors import Vectors, enter, product

# A run of candidates ends once it has this many, so that floors and roots stay fresh.
_ENOUGH = 1 << 15


class Bound(NamedTuple):
    """What lies past two texts' prefixes adds at most ``rest`` to their similarity."""

    rest: float
    is_binary: bool

    @property
    def shares(self) -> tuple[float, float]:
        """The shares of a text's square that may lie past its indexed and its probing prefix.

        By Cauchy-Schwarz ``rest ** 2`` is safe for both. An indexed set is the smaller of its
        pair, so that a share of it adds at most that share.
        """
        return self.rest if self.is_binary else self.rest**2, self.rest**2


class Probe(NamedTuple):
    prefixes: Prefixes
    postings: Postings
    meeting: Meeting
    bound: Bound

    def runs(self, floors: ndarray) -> Iterator[tuple[Pairs, int]]:
        """Runs of pairs that may reach a floor, and the postings that each run visited.

        A pair's value is what its prefixes add to its similarity.
        """
        first, room = 0, _ENOUGH + MOST_DOCUMENTS
        while first < len(self.meeting.lows):
            found = Pairs(np.empty(room, int), np.empty(room, int), np.empty(room))
            first, count, visited = _probe(self, floors, first, found)
            yield Pairs(*(each[:count] for each in found)), visited


@compiled
def _probe(probe: Probe, floors: ndarray, first: int, found: Pairs) -> tuple[int, int, int]:
    """Give the next text to probe with, the pairs that were found, and the postings."""
    prefixes, postings, (lows, highs, shift, squares), (rest, is_binary) = probe
    sums, listed = np.zeros(MOST_DOCUMENTS + 1, np.int64), np.empty(MOST_DOCUMENTS + 1, np.uint32)
    (rows, others, values), lowest = found, floors[: shift or len(floors)].min()
    count = visited = base = 0
    for x in range(first, len(lows)):
        if count >= _ENOUGH:
            return x, count, visited
        square, floor, low, high = squares[x + shift], floors[x + shift], lows[x], highs[x]
        if low >= high:
            continue
        least = (min(floor, lowest) - rest) * np.sqrt(square * squares[low]) * (1 - SLACK)
        wanted = base + max(int(least), 1)
        met, top, visits = _add(prefixes, x, postings, high, base, wanted, sums, listed)
        for y in listed[:met]:
            if not low <= y < high:
                continue
            # Two sets can share no more than is left of the one whose prefix ends first.
            most = sums[y] - base + is_binary * max(rest * squares[y], rest * rest * square)
            need = min(floor, floors[y]) - (not is_binary) * rest
            if most * most >= need * need * square * squares[y] * (1 - SLACK):
                rows[count], others[count] = x + shift, y
                values[count] = (sums[y] - base) / np.sqrt(square * squares[y])
                count += 1
        base, visited = top, visited + visits
    return len(lows), count, visited


@inlined
def _add(
    prefixes: Prefixes,
    document: int,
    postings: Postings,
    stop: int,
    base: int,
    wanted: int,
    sums: ndarray,
    listed: ndarray,
) -> tuple[int, int, int]:
    """Add up a prefix's products with the indexed texts before ``stop``, which takes all others.

    Sums start from ``base``, which is above every earlier one, so none has to be cleared. It lists
    those that reach ``wanted``, and gives their number, the next base, and the postings.
    """
    (starts, _, keys, values), (edges, entries, weights) = prefixes, postings
    mask, last, count, top, visited = uint64(len(edges) - 2), len(keys) - 1, 0, base, 0
    for i in range(starts[document], starts[document + 1]):
        prefetch(edges, keys[uint64(min(i + 2 * AHEAD, last))] & mask)
        later = keys[uint64(min(i + AHEAD, last))] & mask
        prefetch(entries, edges[later])
        prefetch(entries, edges[later + uint64(1)])
        bucket, key = keys[uint64(i)] & mask, keys[uint64(i)] & ~DOCUMENT
        for at in range(uint64(edges[bucket]), uint64(edges[bucket + uint64(1)])):
            other = min(entries[at] ^ key, uint64(stop))
            added = np.int64(values[uint64(i)]) * weights[at] if len(values) else 1
            sums[other] = total = max(sums[other], base) + added
            top, visited = max(top, total), visited + (other != uint64(stop))
            if uint64(total - wanted) < uint64(added):
                listed[uint64(count)], count = other, count + 1
    return count, top, visited


@compiled
def verify(
    probing: Vectors,
    indexed: Vectors,
    meeting: Meeting,
    floors: ndarray,
    roots: ndarray,
    pairs: Pairs,
) -> None:
    """Give candidates their exact values, or 0 where the roots show that they are not needed."""
    (rows, others, values), squares = pairs, meeting.squares
    table = slots = np.empty(table_size(len(probing.keys)), np.uint32)
    entered, linked = -1, np.full(len(roots), -1)
    for i in range(len(rows)):
        x, y, values[i] = rows[i], others[i], 0
        if roots[x] == roots[y] or linked[roots[y]] == x:
            continue
        if entered != x:
            entered, table = x, enter(probing, x - meeting.shift, slots)
        values[i] = product(probing, table, indexed, y) / np.sqrt(squares[x] * squares[y])
        if values[i] >= floors[x]:
            linked[roots[y]] = x
