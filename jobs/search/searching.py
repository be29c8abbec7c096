"""Pairs, neighbours and groups of documents, by the normalised string kernel."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.errors import PlanError
from dask_sk.inference import FeatureMap
from dask_sk.jobs.forms.dense import dense_kernel
from dask_sk.jobs.runtime.session import Session
from dask_sk.results import Searched
from dask_sk.storage.corpus import Corpus


class Side(NamedTuple):
    corpus: Corpus
    rows: ndarray | None = None  # the ascending documents that take part; by default all
    folds: ndarray | None = None  # of every document. Two in one fold are not neighbours


class Pairs(NamedTuple):
    rows: ndarray
    others: ndarray
    values: ndarray


@dataclass
class Search:
    """A search of one side's documents among the other's or, if there is none, among its own."""

    session: Session
    features: FeatureMap
    ours: Side
    theirs: Side | None = None

    @property
    def work(self) -> Searched:
        return {"method": "tiles", "tasks_computed": 1, "tasks_reused": 0}

    def pairs(self, threshold: float, most: int | None = None) -> Iterator[Pairs]:
        found = self._all(threshold, None)
        if not self.theirs:
            found = Pairs(*(each[found.rows < found.others] for each in found))
        if most is not None and len(found.rows) > most:
            raise PlanError("The pairs do not fit the disk. Try --threshold 0.95, or --groups.")
        return iter([found])

    def nearest(self, top: int, threshold: float = 0.0) -> Iterator[Pairs]:
        return iter([self._all(threshold, top)])

    def matched(self, threshold: float) -> ndarray:
        return np.isin(np.arange(len(self.ours.corpus)), self._all(threshold, 1).rows)

    def groups(self, threshold: float) -> ndarray:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        (rows, others, values), count = self._all(threshold, None), len(self.ours.corpus)
        groups = connected_components(coo_array((values, (rows, others)), (count, count)))[1]
        return np.unique(groups, return_index=True)[1][groups]

    def _all(self, threshold: float, top: int | None) -> Pairs:
        a, b = sides = self.ours, self.theirs or self.ours
        rows = [np.arange(len(s.corpus)) if s.rows is None else s.rows for s in sides]
        texts = [list(map(s.corpus.text, r.tolist())) for s, r in zip(sides, rows, strict=True)]
        kernel = dense_kernel(self.features.unweighted, texts, True)
        kernel[a.corpus.fingerprints[rows[0], None] == b.corpus.fingerprints[rows[1]]] = 1
        if not self.theirs:
            np.fill_diagonal(kernel, 0)
        if a.folds is not None and b.folds is not None:
            kernel[a.folds[rows[0], None] == b.folds[rows[1]]] = 0
        i, j = np.nonzero((kernel >= threshold) & (kernel > 0))
        order = np.lexsort((j, -kernel[i, j], i))
        order = order[np.arange(len(i)) - i.searchsorted(i) < (top or len(i))]
        return Pairs(rows[0][i[order]], rows[1][j[order]], kernel[i, j][order])
