"""Joining two blocks through an inverted index: candidates by a bound, then their exact values."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.compute.jit import compiled
from dask_sk.features.ngrams import table_size
from dask_sk.search.blocks import SLACK, Meeting, Pairs
from dask_sk.search.postings import MOST_DOCUMENTS, Postings, add_products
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
    prefixes, postings, (lows, highs, shift, squares), (rest, is_binary) = probe
    sums, met = np.zeros(MOST_DOCUMENTS + 1, np.int64), np.empty(MOST_DOCUMENTS + 2, np.uint32)
    (rows, others, values), count, visited = found, 0, 0
    # The spare sum is never 0, and so never listed.
    sums[MOST_DOCUMENTS] = 1
    for x in range(first, len(lows)):
        if count >= _ENOUGH:
            return x, count, visited
        if lows[x] >= highs[x]:
            continue
        listed, visits = add_products(prefixes, x, postings, highs[x], sums, met)
        square, floor, low, visited = (
            squares[x + shift],
            floors[x + shift],
            lows[x],
            visited + visits,
        )
        for i in range(listed):
            y = met[i]
            total, sums[y] = sums[y], 0
            # For sets, the rest is what one of them has past the prefix that ends first.
            most = total + is_binary * max(rest * squares[y], rest * rest * square)
            need = min(floor, floors[y]) - (not is_binary) * rest
            if (y >= low) & (most * most >= need * need * square * squares[y] * (1 - SLACK)):
                rows[count], others[count] = x + shift, y
                values[count] = total / np.sqrt(square * squares[y])
                count += 1
    return len(lows), count, visited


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
