"""What a coordinate descent is given, and what it keeps from one epoch to the next.

Arrays have a number for each document or column, or else eight lanes, one for each target.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.index.rows import Rows, gather, scatter
from dask_sk.index.sweeps import empty_lanes


class Scaling(NamedTuple):
    """How a split turns rows into features, none of which is longer than 1."""

    squares: ndarray  # of each column's scale, and then of each dimension's
    factors: ndarray  # of each document's row
    vectors: ndarray  # (documents, dimensions) of any embedding


class Features(NamedTuple):
    """A corpus in blocks, among which its documents were dealt at random."""

    blocks: int
    block: Callable[[int], Rows]
    scaling: Scaling
    kinds: ndarray  # small numbers, which are equal for documents that share rare columns

    def multiply(self, lanes: ndarray) -> ndarray:
        """The product of the kernel with a vector, or with eight."""
        (squares, factors, vectors), blocks = self.scaling, range(self.blocks)
        table, sums = empty_lanes(len(squares), lanes.ndim > 1), np.zeros(lanes.shape)
        dense, scaled = slice(len(table) - vectors.shape[1], None), (lanes.T * factors).T.copy()
        for rows in map(self.block, blocks):
            scatter(rows, scaled, table)
        table[dense] = vectors.T @ lanes
        table.T[...] *= squares
        for rows in map(self.block, blocks):
            gather(rows, table, sums)
        return (sums.T * factors).T + vectors @ table[dense]

    def likeness(self) -> np.float64:
        """The kernel's mean entry, among the documents of the first block."""
        documents, mean = self.block(0).documents, np.zeros(len(self.scaling.factors))
        mean[documents] = 1 / max(len(documents), 1)
        return np.sum(mean * self._replace(blocks=1).multiply(mean))


class Problem(NamedTuple):
    split: int
    targets: ndarray
    penalties: ndarray  # α over each document's weight; infinite outside training
    goal: float  # the largest violation of the optimum's conditions that may be left
    is_hinge: bool
    is_double: bool  # the precision of the table
    is_lopsided: bool = False  # a hinge in lanes, in which few documents are ever positive


@dataclass
class State:
    """All that decides the rest of a descent. Once it has ended, the last two are empty."""

    excess: ndarray  # each epoch's largest violation, as a multiple of its goal
    intercepts: ndarray  # one row
    coefficients: ndarray
    scores: ndarray  # each document's ``w · x`` at its last visit
    # A document that is outside the margin rests until the scores may have drifted this far.
    rests: ndarray
    table: ndarray  # ``w``, times each column's scale; empty at the start

    @classmethod
    def start(cls, problem: Problem) -> "State":
        size, lanes = len(problem.targets), problem.targets.shape[1:]
        b, z, scores, table = (np.zeros((rows, *lanes)) for rows in (1, size, size, 0))
        return cls(
            np.empty(0), b, z, scores, np.where(problem.penalties < np.inf, 0, np.inf), table
        )

    @property
    def has_ended(self) -> bool:
        return not len(self.rests)

    @property
    def progress(self) -> float:
        """The share of the work that is done. Violations fall by a like factor in each epoch."""
        first, last = np.log(np.fmax(self.excess[[0, -1]], 1))
        return 1.0 if self.has_ended or not first else float(np.clip(1 - last / first, 0, 1))

    def packed(self) -> ndarray:
        """All but the `excess`, as one vector."""
        arrays = self.intercepts, self.coefficients, self.scores, self.rests, self.table
        return np.concatenate([each.ravel() for each in arrays])

    @classmethod
    def unpacked(cls, packed: ndarray, excess: ndarray, problem: Problem) -> "State":
        size, lanes = problem.targets.size, problem.targets.shape[1:]
        edges = np.cumsum([math.prod(lanes), size, size, len(problem.targets)])
        b, z, scores, rests, table = np.split(packed, edges)
        b, z, scores, table = (each.reshape(-1, *lanes) for each in (b, z, scores, table))
        return cls(excess, b, z, scores, rests, table)
