"""The n-grams of a corpus as a trie, from which its documents' rows are read.

An n-gram that occurs wherever its prefix does is held by the same documents, so the two share a
column. Each position of a text gives its document a chain of columns: from that of its longest
n-gram, its tip, up to before its stop, which is the first that the document already has.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint32, uint64

from dask_sk.compute.jit import compiled
from dask_sk.compute.lanes import LANES, copy_lanes, prefetch, row_of, set_row
from dask_sk.index.rows import Rows, scatter
from dask_sk.index.sweeps import empty_lanes

_AHEAD = 32


class Trie(NamedTuple):
    """Document ``d`` has the chains from ``starts[d]`` to before ``starts[d + 1]``."""

    parents: ndarray  # of each column, and before it. Column 0 is the root
    starts: ndarray
    tips: ndarray
    stops: ndarray

    @classmethod
    def of(cls, parents: ndarray, starts: ndarray, tips: ndarray) -> "Trie":
        """The trie with these tips, less any that add nothing. It takes over their arrays."""
        trie = cls(parents, starts, tips, np.empty_like(tips))
        _find_stops(trie, *trie._paths(np.ones(len(parents), bool)))
        return trie._replace(tips=tips[: starts[-1]], stops=trie.stops[: starts[-1]])

    def totals(self, values: ndarray) -> ndarray:
        """For each column, the sum of its holders' values, which may be in lanes."""
        totals, documents = empty_lanes(len(self.parents), values.ndim > 1), np.arange(len(values))
        scatter(Rows(documents, self.starts, self.stops), values, totals)
        np.negative(totals, out=totals)
        scatter(Rows(documents, self.starts, self.tips), values, totals)
        _pass_up(self.parents, totals)
        return totals

    def sparse_totals(
        self, vectors: Iterable[tuple[ndarray, ndarray]]
    ) -> Iterator[tuple[ndarray, ndarray]]:
        """`totals` of each few documents and their values: the columns that they hold, and sums."""
        totals = np.full(len(self.parents), np.nan)
        held = np.empty(len(totals) + 1, uint32)
        for documents, values in vectors:
            columns = held[: _add_chains(self, documents.astype(uint32), values, totals, held)]
            yield columns.copy(), totals[columns]
            totals[columns] = np.nan

    def rows(self, is_kept: ndarray, groups: list[ndarray]) -> list[Rows]:
        """The rows of each group of documents, with only the kept columns, numbered anew."""
        paths, depths = self._paths(is_kept)
        lengths = depths.take(self.tips) - depths.take(self.stops)
        found = [Rows(each, np.zeros(len(each) + 1, np.int64), self.tips[:0]) for each in groups]
        for at, rows in enumerate(found):
            _measure(self.starts, lengths, rows)
            columns = np.empty(rows.starts[-1] + paths.shape[1], uint32)
            _expand(self, lengths, paths, rows._replace(columns=columns))
            found[at] = rows._replace(columns=columns[: rows.starts[-1]])
        return found

    def _paths(self, is_kept: ndarray) -> tuple[ndarray, ndarray]:
        """The new numbers of the kept ones among each column and its ancestors, and how many."""
        depths = is_kept.astype(np.uint8)
        _pass_down(self.parents, depths)
        paths = np.zeros((len(depths), -(-max(int(depths.max()), 1) // LANES) * LANES), uint32)
        _trace(self.parents, is_kept, paths)
        return paths, depths


class Entries(NamedTuple):
    """A trie's n-grams."""

    keys: ndarray
    levels: ndarray  # each one's n
    columns: ndarray


@compiled
def _add_chains(
    trie: Trie, documents: ndarray, values: ndarray, totals: ndarray, held: ndarray
) -> int:
    """Add to totals that start as NaN, list their columns in ``held``, and give how many."""
    (parents, starts, tips, stops), count = trie, 0
    for at, document in enumerate(documents):
        for each in (tips, stops):
            prefetch(each, starts[documents[min(at + 4, len(documents) - 1)]])
        for i in range(starts[document], starts[document + 1]):
            column = tips[uint64(i)]
            while column != stops[uint64(i)]:
                total = totals[column]
                is_new = total != total
                held[uint64(count)], count = column, count + is_new
                totals[column] = values[at] + (0.0 if is_new else total)
                column = parents[column]
    return count


@compiled
def _pass_up(parents: ndarray, totals: ndarray) -> None:
    for column in range(len(parents) - 1, 0, -1):
        set_row(totals, parents[column], row_of(totals, parents[column]) + row_of(totals, column))


@compiled
def _pass_down(parents: ndarray, totals: ndarray) -> None:
    for column in range(1, len(parents)):
        totals[column] += totals[parents[column]]


@compiled
def _trace(parents: ndarray, is_kept: ndarray, paths: ndarray) -> None:
    number = 0
    for column in range(len(parents)):
        own = 1 if is_kept[column] else 0
        paths[column, 0], number = number, number + own
        for step in range(paths.shape[1] - own):
            paths[column, step + own] = paths[parents[column], step]


@compiled
def _find_stops(trie: Trie, paths: ndarray, depths: ndarray) -> None:
    (_, starts, tips, stops), flat, width = trie, paths.ravel(), uint64(paths.shape[1])
    seen_in, steps, start, end = np.zeros(len(paths), uint32), depths.max() - 1, 0, uint64(0)
    for document in range(1, len(starts)):
        mark = seen_in[0] = uint32(document)
        # Two loops, since a store whose place waits for a slow load holds up every later load.
        for i in range(start, starts[document]):
            prefetch(flat, tips[uint64(min(i + _AHEAD, len(tips) - 1))] * width)
            first, new = tips[uint64(i)] * width, uint64(0)
            for step in range(steps):
                column = flat[first + uint64(step)]
                new += uint64(seen_in[column] != mark)
                seen_in[column] = mark
            stops[uint64(i)] = flat[first + new]
        for i in range(start, starts[document]):
            tip, stop = tips[uint64(i)], stops[uint64(i)]
            tips[end], stops[end] = tip, stop
            end += uint64(tip != stop)
        start, starts[document] = starts[document], end


@compiled
def _measure(starts: ndarray, lengths: ndarray, rows: Rows) -> None:
    total = 0
    for row, document in enumerate(rows.documents):
        for i in range(starts[document], starts[document + 1]):
            total += lengths[uint64(i)]
        rows.starts[row + 1] = total


@compiled
def _expand(trie: Trie, lengths: ndarray, paths: ndarray, rows: Rows) -> None:
    (_, starts, tips, _), (documents, _, columns) = trie, rows
    flat, width, end = paths.ravel(), paths.shape[1], 0
    for row, document in enumerate(documents):
        prefetch(tips, starts[documents[min(row + 4, len(documents) - 1)]])
        for i in range(starts[document], starts[document + 1]):
            prefetch(flat, tips[uint64(min(i + _AHEAD // 2, len(tips) - 1))] * width)
            # Whole paths are copied, and the next one overwrites what lies past the stop.
            for step in range(0, width, LANES):
                copy_lanes(columns, end + step, flat, tips[uint64(i)] * width + step)
            end += lengths[uint64(i)]
