"""Equal texts are searched once. This gives their pairs back to the rows that hold them."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.compute.jit import compiled
from dask_sk.inference.text import bounds
from dask_sk.inference.weights import places_before
from dask_sk.search.blocks import Pairs

_AT_ONCE = 1 << 18


class Copies:
    """Some ascending rows, and each one's text. Texts are numbered as they first appear."""

    def __init__(self, rows: ndarray, fingerprints: ndarray) -> None:
        _, firsts, texts, sizes = np.unique_all(fingerprints)
        order = firsts.argsort()
        self.rows, self.texts = rows, order.argsort()[texts]
        self.firsts, self.sizes = rows[firsts[order]], sizes[order]

    def __len__(self) -> int:
        return len(self.firsts)

    def of(self, texts: ndarray, counts: ndarray) -> ndarray:
        """So many of the first rows of each text."""
        members, starts = self._members
        return members[places_before(starts[texts] + counts, counts)]

    @cached_property
    def _members(self) -> tuple[ndarray, ndarray]:
        return self.rows[self.texts.argsort(kind="stable")], self.sizes.cumsum() - self.sizes


def equal_pairs(fingerprints: ndarray) -> Iterator[tuple[ndarray, ndarray]]:
    """The places of every two equal numbers, the earlier first."""
    order = fingerprints.argsort(kind="stable")
    ordered, gap = fingerprints[order], 1
    while len(equal := np.flatnonzero(ordered[gap:] == ordered[:-gap])):
        yield order[equal], order[equal + gap]
        gap += 1


class Neighbours(NamedTuple):
    """Text ``t`` has the neighbours from ``starts[t]`` to before ``starts[t + 1]``.

    One whose value is 0 is an empty place.
    """

    starts: ndarray
    others: ndarray
    values: ndarray

    @classmethod
    def of(cls, degrees: ndarray, runs: Iterable[Pairs], zeros: Callable[..., Any]) -> "Neighbours":
        """Sort pairs by text, into arrays that ``zeros`` makes."""
        starts = np.append(0, degrees.cumsum())
        lists = cls(starts, zeros(starts[-1], np.uint32), zeros(starts[-1], np.float64))
        ends = starts.copy()
        for pairs in runs:
            _scatter(pairs, ends, lists)
        return lists

    def by_row(self, ours: Copies, theirs: Copies, top: int | None) -> Iterator[Pairs]:
        """Runs of rows' pairs, by row and then from the most similar.

        Without ``top``, two rows of one corpus are a pair once, with the earlier first.
        """
        for pairs in self._of_copies(ours, theirs, top):
            if ours is theirs:
                pairs = pairs.among(
                    pairs.others != pairs.rows if top else pairs.others > pairs.rows
                )
            order = np.lexsort((pairs.others, -pairs.values, pairs.rows))
            if top:
                order = order[np.arange(len(order)) - pairs.rows.searchsorted(pairs.rows) < top]
            if len(order):
                yield pairs.among(order)

    def _of_copies(self, ours: Copies, theirs: Copies, top: int | None) -> Iterator[Pairs]:
        degrees = np.diff(self.starts)[ours.texts]
        sizes = np.minimum(theirs.sizes, top + 1) if top else theirs.sizes
        for span in _spans(degrees):
            places = places_before(self.starts[ours.texts[span] + 1], degrees[span])
            rows, texts = ours.rows[span].repeat(degrees[span]), self.others[places]
            counts = sizes[texts] * (self.values[places] > 0)
            edges = np.append(0, degrees[span].cumsum())
            for some in _spans(np.diff(np.append(0, counts.cumsum())[edges])):
                part = slice(edges[some.start], edges[some.stop])
                each, values = counts[part], self.values[places[part]]
                yield Pairs(
                    rows[part].repeat(each), theirs.of(texts[part], each), values.repeat(each)
                )


def _spans(sizes: ndarray) -> Iterator[slice]:
    return (slice(*ends) for ends in bounds(sizes, _AT_ONCE, characters=_AT_ONCE))


@compiled
def _scatter(pairs: Pairs, ends: ndarray, lists: Neighbours) -> None:
    for i, text in enumerate(pairs.rows):
        lists.others[ends[text]], lists.values[ends[text]] = pairs.others[i], pairs.values[i]
        ends[text] += 1
