"""Pairs, neighbours and groups of documents, exactly, by the normalised string kernel."""

import tempfile
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
from numpy import ndarray

from dask_sk.errors import PlanError
from dask_sk.inference import FeatureMap
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.search.joining import Joins, MakeKeeper
from dask_sk.jobs.search.planning import Planner
from dask_sk.jobs.search.room import check_room, from_each_hundredth, room_for_pairs
from dask_sk.jobs.search.texts import Side, Texts
from dask_sk.results import Searched
from dask_sk.search.blocks import Pairs
from dask_sk.search.copies import Neighbours
from dask_sk.search.keepers import AllPairs, BestPairs, Forest, Heaps, SpanningPairs
from dask_sk.search.methods import ByPrefixes
from dask_sk.search.prefixes import UNRANKED
from dask_sk.storage.folder import Folder
from dask_sk.storage.manifest import find_manifest
from dask_sk.storage.searches import SEARCHES, spilling_zeros

_ABOVE_ZERO = 1e-100


@dataclass
class Search:
    """A search of one side's documents among the other's or, if there is none, among its own.

    Equal texts have the similarity 1, even with no n-gram. Pairs come in runs, by row and then
    from the most similar, the earlier of equal ones first.
    """

    session: Session
    features: FeatureMap
    ours: Side
    theirs: Side | None = None
    work: Searched = field(init=False)  # of the last search

    def pairs(self, threshold: float, most: int | None = None) -> Iterator[Pairs]:
        """Every pair that reaches the threshold. More than ``most``, or than fit, are refused."""
        texts, planner = self._texts, self._planner(threshold)
        room = room_for_pairs(most, self.session.store.folder, Folder.at(tempfile.gettempdir()))
        degrees, sizes = np.zeros(len(texts.ours), int), texts.sizes.astype(float)
        copies = self._copies()
        counts = from_each_hundredth(copies.values, (sizes * (sizes - 1) / 2)[copies.rows])
        foreseen = planner.sampler.whole.surely_found() if planner.sampler else 0
        check_room(counts + foreseen, room, is_exact=False)

        def count(pairs: Pairs) -> None:
            counts[:] += from_each_hundredth(pairs.values, sizes[pairs.rows] * sizes[pairs.others])
            np.add.at(degrees, self._from_ours(pairs).rows, 1)

        for pairs in self._equal:
            count(pairs)
        joins = self._run(planner, "pairs", AllPairs, self._floors(threshold), count)
        try:
            check_room(counts, room, is_exact=True)
        except PlanError:
            self.session.store.folder.remove(joins.folder)
            raise
        degrees[copies.rows] += 1
        found = chain(self._equal, *(each.read() for each in joins.results))
        lists = Neighbours.of(degrees, chain([copies], map(self._from_ours, found)), spilling_zeros)
        return lists.by_row(texts.ours, texts.theirs, None)

    def nearest(self, top: int, threshold: float = 0.0) -> Iterator[Pairs]:
        """Each document's ``top`` most similar, of those above 0 that reach the threshold."""
        texts, floors = self._texts, self._floors(threshold)
        # One more, since a text's own copies take a place.
        shape = len(texts.ours), min(top + texts.is_square, max(len(texts.theirs), 1))
        heaps = Heaps(floors, spilling_zeros(shape, np.uint32), spilling_zeros(shape, np.float64))
        floors[len(texts.ours) :] = np.inf

        def push(pairs: Pairs) -> None:
            heaps.push(pairs._replace(others=pairs.others - texts.shift))

        for pairs in (self._copies(), *map(self._from_ours, self._equal)):
            heaps.push(pairs)
        keeper = partial(BestPairs, shape[1])
        self._run(self._planner(threshold), "nearest", keeper, floors, push, shape[1])
        starts = shape[1] * np.arange(shape[0] + 1)
        lists = Neighbours(starts, heaps.others.ravel(), heaps.values.ravel())
        return lists.by_row(texts.ours, texts.theirs, top)

    def matched(self, threshold: float) -> ndarray:
        """Whether each document of our corpus has a neighbour that reaches the threshold."""
        has_one = np.zeros(len(self.ours.corpus), bool)
        for pairs in self.nearest(1, threshold):
            has_one[pairs.rows] = True
        return has_one

    def groups(self, threshold: float) -> ndarray:
        """For each document of one corpus, the first that a chain of such pairs links it to."""
        copies, forest = self._texts.ours, Forest(len(self._texts))
        planner, floors = self._planner(threshold), self._floors(threshold)
        self._run(planner, "groups", SpanningPairs, floors, forest.link)
        firsts = np.arange(len(self.ours.corpus))
        firsts[copies.rows] = copies.firsts[forest.roots()[copies.texts]]
        return firsts

    @cached_property
    def _texts(self) -> Texts:
        return Texts([self.ours, self.theirs] if self.theirs else [self.ours])

    @cached_property
    def _problem(self) -> str:
        """A name for the texts and their features, by which a rerun finds its work."""
        session, folder = self.session, self.session.store.folder
        if session.named_store:
            find_manifest(session.store)
            folder.check_writable()
        session.check_workers_see(folder)
        texts = self._texts.identity if session.named_store else uuid.uuid4().hex
        return f"{texts}/{self.features.key()}"

    @cached_property
    def _squares(self) -> ndarray:
        if len(self._texts) == 1:
            # A lone text is compared with nothing, so no loop need be loaded for it.
            return np.zeros(1, int)
        store, key = self.session.store, self.session.scratch.reserve(SEARCHES, self._problem)
        if not store.has(key):
            store.write(key, self._texts.measure(self.session, self.features))
        return store.read(key)

    @cached_property
    def _equal(self) -> list[Pairs]:
        """The pairs that no join finds, since their texts have no feature."""
        return self._texts.equal(np.flatnonzero(self._squares == 0))

    def _copies(self) -> Pairs:
        """Each text with itself, where that stands for pairs of rows."""
        texts = self._texts
        numbers = np.flatnonzero((texts.sizes > 1) & texts.is_square & (not texts.has_folds))
        return Pairs(numbers, numbers, np.ones(len(numbers)))

    def _from_ours(self, pairs: Pairs) -> Pairs:
        """Pairs from each end that is one of our texts, to a text as their side numbers it."""
        rows, others, values = pairs
        ends = np.append(rows, others), np.append(others, rows) - self._texts.shift
        both = Pairs(*ends, np.tile(values, 2))
        return both.among(both.rows < len(self._texts.ours))

    def _floors(self, threshold: float) -> ndarray:
        return np.full(len(self._texts), max(threshold, _ABOVE_ZERO))

    def _planner(self, threshold: float) -> Planner:
        features = self.features.unweighted
        return Planner(self.session, features, self._texts, self._squares, threshold)

    def _run(
        self,
        planner: Planner,
        goal: str,
        keeper: MakeKeeper,
        floors: ndarray,
        take: Callable[[Pairs], Any],
        top: int = 0,
    ) -> Joins:
        with self.session.progress.stage("plan"):
            layout = planner.choose(top)
        how = f"{goal} {top} {planner.threshold} {layout.method.name} {layout.share}"
        folder = self.session.scratch.reserve(SEARCHES, self._problem, how)
        joins, is_cut = Joins(self.session, layout, folder), isinstance(layout.method, ByPrefixes)
        ranks = planner.sampler.ranks if is_cut and planner.sampler else UNRANKED
        self.work = joins.run(ranks, keeper, floors, take)
        return joins
