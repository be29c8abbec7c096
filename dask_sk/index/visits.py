"""The rows of a few blocks, in any order, without copying their columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled
from dask_sk.index.rows import Rows

MOST_BLOCKS = 8
DOCUMENT, BLOCK, START, STOP = range(4)


class Visits(NamedTuple):
    columns: tuple[ndarray, ...]  # always of `MOST_BLOCKS` blocks, so that a loop compiles once
    order: ndarray  # each visit's document and block, and its row's start and stop

    @classmethod
    def of(cls, blocks: list[Rows]) -> "Visits":
        order = [
            np.column_stack([documents, np.full(len(documents), at), starts[:-1], starts[1:]])
            for at, (documents, starts, _) in enumerate(blocks)
        ]
        columns = [each.columns for each in blocks] * MOST_BLOCKS
        return cls(tuple(columns[:MOST_BLOCKS]), np.vstack(order))

    @classmethod
    def joined(cls, blocks: Sequence[Rows]) -> "Visits":
        """The visits to any number of blocks, which are copied into one."""
        documents, starts, columns = zip(*blocks, strict=True)
        edges = np.append(0, np.concatenate(list(map(np.diff, starts))).cumsum())
        return cls.of([Rows(np.concatenate(documents), edges, np.concatenate(columns))])

    @property
    def documents(self) -> ndarray:
        return self.order[:, DOCUMENT]

    def among(self, places: ndarray) -> "Visits":
        return self._replace(order=self.order.take(places, axis=0))

    def copied(self) -> Rows:
        """Their rows as a block of its own, which does not keep the others in memory."""
        starts = np.append(0, np.cumsum(self.order[:, STOP] - self.order[:, START]))
        rows = Rows(self.documents.copy(), starts, np.empty(starts[-1], np.uint32))
        _copy(self, rows)
        return rows


@compiled
def _copy(visits: Visits, rows: Rows) -> None:
    (blocks, order), (_, starts, columns) = visits, rows
    for at in range(len(order)):
        source, shift = blocks[order[at, BLOCK]], order[at, START] - starts[at]
        for i in range(starts[at], starts[at + 1]):
            columns[uint64(i)] = source[uint64(i + shift)]
