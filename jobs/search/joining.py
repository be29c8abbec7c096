"""A search's tasks: one that prepares each block, and one for each two blocks that meet."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy import ndarray

from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.search.layout import Layout
from dask_sk.results import Searched
from dask_sk.search.blocks import Block, Meeting, Pairs
from dask_sk.search.keepers import Keeper
from dask_sk.search.methods import Method
from dask_sk.storage.searches import StoredBlock, StoredPairs

# From the texts' numbers and floors.
MakeKeeper = Callable[[ndarray, ndarray], Keeper]


@dataclass(frozen=True)
class Joins:
    """The work is in the store's ``folder``, and what is whole there is not done again."""

    session: Session
    layout: Layout
    folder: str

    @cached_property
    def results(self) -> list[StoredPairs]:
        keys = (f"{self.folder}/pairs/{p}-{i}" for p, i in self.layout.meetings.tolist())
        return [StoredPairs(self.session.store, key) for key in keys]

    def run(
        self, ranks: ndarray, keeper: MakeKeeper, floors: ndarray, take: Callable[[Pairs], None]
    ) -> Searched:
        """Give every task's pairs to ``take``, which may raise the floors of later tasks."""
        layout, progress, graph = self.layout, self.session.progress, self.session.graph()
        self._prepare(ranks)
        join = partial(_join, layout.method, layout.is_ordered, keeper)

        def task(probing: int, indexed: int, result: StoredPairs) -> Any:
            theirs = np.concatenate([layout.blocks[at] for at in dict.fromkeys((indexed, probing))])
            blocks = self._block(probing), self._block(indexed)
            return graph.task(("join", probing, indexed), join, *blocks, floors[theirs], result)

        tasks, computed = map(task, *layout.meetings.T.tolist(), self.results), 0
        with progress.stage("join", len(self.results)):
            for result, is_new in zip(self.results, graph.compute(tasks, 4), strict=True):
                for pairs in result.read():
                    take(pairs)
                computed += is_new
                progress.advance()
        reused = len(self.results) - computed
        return {"method": layout.method.name, "tasks_computed": computed, "tasks_reused": reused}

    def _block(self, position: int) -> StoredBlock:
        return StoredBlock(self.session.store, self.folder, position)

    def _prepare(self, ranks: ndarray) -> None:
        layout, graph = self.layout, self.session.graph()
        after, needed = [graph.share("ranks", ranks)], np.unique(layout.meetings).tolist()
        prepare = partial(_prepare, layout.method)
        tasks = (
            graph.task(("blocks", at), prepare, self._stored(at), after=after) for at in needed
        )
        self.session.progress.gather("blocks", graph.compute(tasks, 8), len(needed))

    def _stored(self, position: int) -> StoredBlock:
        """A block whose texts are in the store."""
        block, numbers, texts = (
            self._block(position),
            self.layout.blocks[position],
            self.layout.texts,
        )
        if not block.store.has(*(keys := list(map(block.key, Block.OWN)))):
            text, members = (
                np.frombuffer(texts.read(numbers), np.uint8),
                [numbers, texts.folds[numbers]],
            )
            block.store.write_all(keys, [text, self.layout.squares[numbers], np.stack(members)])
        return block


def _prepare(method: Method, block: StoredBlock, ranks: ndarray) -> None:
    if not block.store.has(*(keys := list(map(block.key, method.arrays)))):
        block.store.write_all(keys, method.prepare(block.open().documents, ranks))


def _join(
    method: Method,
    is_ordered: bool,
    make_keeper: MakeKeeper,
    ours: StoredBlock,
    theirs: StoredBlock,
    floors: ndarray,
    result: StoredPairs,
) -> bool:
    """Store two blocks' pairs, and give whether they were missing."""
    if result.is_whole():
        return False
    probing = ours.open()
    indexed = probing if ours == theirs else theirs.open()
    lead = ours.position - theirs.position if is_ordered else None
    meeting = Meeting.of(probing.squares, indexed.squares, method.ratio, lead)
    numbers, folds = np.hstack([indexed.members[:, : meeting.shift], probing.members])
    keeper = make_keeper(numbers, floors.copy())

    def wanted(pairs: Pairs) -> Pairs:
        rows, others, values = pairs
        floor = np.minimum(keeper.floors[rows], keeper.floors[others])
        return pairs.among((values >= floor) & (folds[rows] != folds[others]))

    result.write(keeper.keep(map(wanted, method.join(probing, indexed, meeting, keeper))))
    return True
