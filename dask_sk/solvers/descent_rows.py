"""One problem of dual coordinate descent (Hsieh et al., 2008), and its epochs.

For the features ``x`` of each document, a table holds ``w = Σ z x``. A visit to a document finds
its score ``f = w · x + b``, moves its coefficient towards ``z = weight (y - f) / α``, and adds the
move to the table. Under the hinge, ``z`` stops at zero. Up to eight targets share every visit.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from time import monotonic
from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled
from dask_sk.compute.lanes import as_row, prefetch, row_of, set_row
from dask_sk.index.rows import Rows, gather, row_sum, scatter
from dask_sk.index.sweeps import empty_lanes

MAX_EPOCHS = 20_000
# Visiting one block after another converges very slowly: each would undo the last one's move along
# the kernel's leading directions. So every epoch draws new groups of so many, and mixes their rows.
MIXED = 8
# The intercept is a constant feature of this square, and is corrected after each epoch. At 1 it
# would make all documents alike, and every step short.
_INTERCEPT = 0.1
# A score moves in an epoch by under this share of the largest violation, nearly always.
_DRIFT = 0.3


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


class Problem(NamedTuple):
    """Arrays with a number for each document, or else eight lanes."""

    split: int
    targets: ndarray
    penalties: ndarray  # α over each document's weight; infinite outside training
    goal: float  # the largest violation of the optimum's conditions that may be left
    is_hinge: bool


@dataclass
class State:
    """All that decides the rest of a descent. Once it has ended, the table is dropped."""

    excess: ndarray  # each epoch's largest violation, as a multiple of its goal
    intercepts: ndarray  # one row
    coefficients: ndarray
    scores: ndarray  # each document's ``w · x`` at its last visit
    # A document that is outside the margin rests until the scores may have drifted this far.
    rests: ndarray
    table: ndarray

    @classmethod
    def start(cls, problem: Problem, columns: int) -> "State":
        size, is_wide = len(problem.targets), problem.targets.ndim > 1
        b, z, scores, table = (empty_lanes(rows, is_wide) for rows in (1, size, size, columns))
        rests = np.where(problem.penalties < np.inf, 0, np.inf)
        return cls(np.empty(0), b, z, scores, rests, table)

    @property
    def has_ended(self) -> bool:
        return len(self.excess) > 0 and not len(self.rests)

    @property
    def progress(self) -> float:
        """The share of the work that is done. Violations fall by a like factor in each epoch."""
        first, last = np.log(np.fmax(self.excess[[0, -1]], 1))
        return 1.0 if self.has_ended else float(np.clip(1 - last / first, 0, 1))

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


def advance(problem: Problem, features: Features, state: State | None, seconds: float) -> State:
    """The state after one epoch or more. Where a descent is paused does not change its course."""
    end, columns = monotonic() + seconds, len(features.scaling.squares)
    state = _copied(state) if state else State.start(problem, columns)
    while True:
        excess = _epoch(problem, features, state, moves=True)
        # Scores were stale, and documents resting, so only a look at all of them can end it.
        if excess <= 1 or len(state.excess) + 1 == MAX_EPOCHS:
            excess = _epoch(problem, features, state, moves=False)
        state.excess = np.append(state.excess, excess)
        if not excess > 1 or len(state.excess) == MAX_EPOCHS:
            state.table, state.rests = state.table[:0].copy(), np.empty(0)
        if state.has_ended or monotonic() >= end:
            return state


def _copied(state: State) -> State:
    """A task must not change its arguments, since it may run again."""
    table = empty_lanes(len(state.table), state.table.ndim > 1)
    table[...] = state.table
    others = {name: each.copy() for name, each in vars(state).items() if name != "table"}
    return replace(state, table=table, **others)


def multiply(features: Features, lanes: ndarray) -> ndarray:
    """The product of the kernel with a vector, or with eight."""
    (squares, factors, vectors), blocks = features.scaling, range(features.blocks)
    table, sums = empty_lanes(len(squares), lanes.ndim > 1), np.empty(lanes.shape)
    dense, scaled = slice(len(table) - vectors.shape[1], None), lanes.copy()
    scaled.T[...] *= factors
    for rows in map(features.block, blocks):
        scatter(rows, scaled, table)
    table[dense] = vectors.T @ lanes
    table.T[...] *= squares
    for rows in map(features.block, blocks):
        gather(rows, table, sums)
    return (sums.T * factors).T + vectors @ table[dense]


def _epoch(problem: Problem, features: Features, state: State, moves: bool) -> float:
    """Visit the documents that are not resting, in random order; or else only score them all."""
    chance, worst = np.random.default_rng(len(state.excess)), 0.0
    drift = _DRIFT * problem.goal * state.excess.sum()
    # Without a penalty of its own, the intercept must keep up with however large an α.
    square = _INTERCEPT * (1 if problem.is_hinge else 1 + 1 / np.sum(1 / problem.penalties))
    seen, visits = np.zeros(state.intercepts.size), 0
    arrays = state.intercepts, state.coefficients, state.scores, state.rests, state.table, seen
    resting = state.rests > drift if moves else None
    for group in np.array_split(chance.permutation(features.blocks), -(-features.blocks // MIXED)):
        some = _visits(list(map(features.block, group.tolist())), resting, chance)
        how, visits = (square, drift, moves), visits + len(some.order)
        worst = max(worst, _sweep(some, features.scaling, problem, arrays, how))
    # At the solution the coefficients add up to the intercept, or to 0 if that has no penalty.
    # The correction starts from the epoch's mean intercept, since the last one is noisy.
    usual = seen / visits if visits and moves else state.intercepts
    excess = state.coefficients.sum(axis=0) - problem.is_hinge * usual
    correction = usual + square * excess - state.intercepts
    state.intercepts += correction * moves
    return float(np.abs(correction).max(initial=worst)) / problem.goal


class _Visits(NamedTuple):
    columns: tuple[ndarray, ...]  # of `MIXED` blocks
    order: ndarray  # each visit's document and block, and its row's start and stop


def _visits(blocks: list[Rows], resting: ndarray | None, chance: np.random.Generator) -> _Visits:
    order = np.vstack(
        [
            np.column_stack([documents, np.full(len(documents), at), starts[:-1], starts[1:]])
            for at, (documents, starts, _) in enumerate(blocks)
        ]
    )
    if resting is not None:
        order = order.take(chance.permutation(np.flatnonzero(~resting[order[:, 0]])), axis=0)
    return _Visits(tuple(each.columns for each in (blocks * MIXED)[:MIXED]), order)


@compiled
def _sweep(
    visits: _Visits,
    scaling: Scaling,
    problem: Problem,
    state: tuple,
    how: tuple[float, float, bool],
) -> float:
    """Visit some rows in order, and give the largest violation that was met."""
    (blocks, order), (squares, factors, vectors) = visits, scaling
    (intercepts, coefficients, scores, rests, table, seen), (square, drift, moves) = state, how
    lanes, dense, steps = intercepts.size, len(table) - vectors.shape[1], np.zeros_like(intercepts)
    y, z, f = problem.targets.ravel(), coefficients.ravel(), scores.ravel()
    b, step, worst = intercepts.ravel(), steps.ravel(), 0.0
    for at in range(len(order)):
        later = min(at + 2, len(order) - 1)
        prefetch(blocks[order[later, 1]], order[later, 2])
        document, start, stop = order[at, 0], order[at, 2], order[at, 3]
        columns = blocks[order[at, 1]]
        score = row_sum(table, columns, start, stop) * as_row(table, factors[document])
        for k in range(vectors.shape[1]):
            by = np.float64(vectors[document, k])
            score = score + row_of(table, dense + k) * as_row(table, by)
        set_row(scores, document, score)
        penalty = problem.penalties[document]
        if penalty == np.inf:
            continue
        curvature, room, is_still = 1 + square + penalty, np.inf, True
        for lane in range(lanes):
            i = document * lanes + lane
            error = y[i] - f[i] - b[lane]
            step[lane] = (error - penalty * z[i]) / curvature
            if problem.is_hinge and y[i] * (z[i] + step[lane]) < 0:
                step[lane], room = -z[i], min(room, -y[i] * error)
            elif y[i] or not problem.is_hinge:
                room = 0.0
            worst = max(worst, abs(step[lane]) * curvature)
            is_still &= step[lane] == 0
            z[i] += step[lane] * moves
            b[lane] += step[lane] * square * moves
            seen[lane] += b[lane]
        rests[document] = drift + room * is_still
        if moves and not is_still:
            move = row_of(steps, 0)
            for k in range(vectors.shape[1]):
                by = np.float64(vectors[document, k]) * squares[dense + k]
                set_row(table, dense + k, row_of(table, dense + k) + move * as_row(table, by))
            move = move * as_row(table, factors[document])
            for i in range(start, stop):
                column = columns[uint64(i)]
                by = np.float64(squares[column])
                set_row(table, column, row_of(table, column) + move * as_row(table, by))
    return worst
