"""The epochs of dual coordinate descent (Hsieh et al., 2008).

For the features ``x`` of each document, a table holds ``w = Σ z x``. A visit to a document finds
its score ``f = w · x + b``, moves its coefficient towards ``z = weight (y - f) / α``, and adds the
move to the table. Under the hinge, ``z`` stops at zero.
"""

from collections.abc import Iterator
from functools import partial
from time import monotonic

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled
from dask_sk.compute.lanes import as_row, prefetch, row_of, set_row
from dask_sk.index.rows import fetch_entries, row_sum
from dask_sk.index.sweeps import any_lane, empty_lanes
from dask_sk.index.visits import BLOCK, DOCUMENT, MOST_BLOCKS, START, STOP, Visits
from dask_sk.solvers.descent_state import Features, Problem, Scaling, State

MAX_EPOCHS = 20_000
# The intercept is a constant feature, and is corrected after each epoch. A square of 1 would make
# all documents alike, and every step short. One below their likeness would be slow to settle.
_LEAST_SQUARE = 0.05
# A score moves in an epoch by under this share of the largest violation, nearly always.
_DRIFT = 0.3
# A few documents, such as repeated ones, are much the slowest, so they get several more visits.
_HARDEST_SHARE, _MORE_VISITS = 1 / 30, 3
# An epoch leaves violations several times smaller than those that it meets.
_NEARLY = 3
# Where few documents are positive, nearly all the others lie far outside the margin. The first
# epochs draw a few of those for each positive one, the next visits all, and the rest keep to the
# documents that are nearest the margin: so many in all for each one that is inside it.
_DRAWN_EPOCHS, _DRAWN_FOR_EACH, _NEAR_FOR_EACH = 3, 5, 1.5


def advance(
    problem: Problem, features: Features, likeness: float, before: State | None, seconds: float
) -> State:
    """The state after one epoch or more. Where a descent is paused does not change its course."""
    end, scaling = monotonic() + seconds, features.scaling
    before = before or State.start(problem)
    # Without a penalty of its own, the intercept must also keep up with however large an α.
    slowness = 0 if problem.is_hinge else 1 / np.sum(1 / problem.penalties)
    square = max(_LEAST_SQUARE, likeness + slowness)
    # Copies, since a task that may run again must not change its arguments.
    table, squares = _laid_out(before.table, scaling.squares, problem.is_double)
    state = State(table=table, **{k: v.copy() for k, v in vars(before).items() if k != "table"})
    features = features._replace(scaling=scaling._replace(squares=squares))
    epoch = partial(_Epoch, problem, features, state, square)
    while True:
        excess, is_last = epoch().run(), len(state.excess) + 1 == MAX_EPOCHS
        # Scores were stale, and documents resting, so only a look at all of them can end it.
        if not excess > (1 if problem.is_lopsided else _NEARLY) or is_last:
            excess = epoch().check()
            is_last |= not excess > 1
        state.excess = np.append(state.excess, excess)
        if is_last:
            state.table, state.rests = state.table[:0].copy(), np.empty(0)
        if is_last or monotonic() >= end:
            return state


def _laid_out(table: ndarray, squares: ndarray, is_double: bool) -> tuple[ndarray, ndarray]:
    """A copy of a table, and the squares, so that a column takes the fewest lines of the cache."""
    kind = np.float64 if is_double else np.float32
    if table.ndim > 1:
        laid = empty_lanes(len(squares), True, kind)
    else:
        laid, squares = (
            np.column_stack([np.zeros_like(squares), squares]).astype(kind, copy=False).T
        )
    if table.size:
        laid[...] = table
    return laid, squares


class _Epoch:
    """One pass over the blocks. It gives its largest violation, as a multiple of the goal."""

    def __init__(self, problem: Problem, features: Features, state: State, square: float) -> None:
        self._problem, self._features, self._state, self._square = problem, features, state, square
        self._chance = np.random.default_rng(len(state.excess))
        self._drift = 0.0 if problem.is_lopsided else _DRIFT * problem.goal * state.excess.sum()
        self._intercept_sums, self._visits = np.zeros(state.intercepts.size), 0

    def run(self) -> float:
        """Visit the documents that are not resting, in random order."""
        state, shuffled, worst, hardest = self._state, self._chance.permutation, 0.0, []
        is_due = self._due()
        for visits in self._groups():
            visits = self._ordered(visits, np.flatnonzero(is_due[visits.documents]))
            violations = self._sweep(visits, moves=True)
            least = np.quantile(np.append(violations, 0), 1 - _HARDEST_SHARE, method="lower")
            hardest.append(visits.among(np.flatnonzero(violations > least)).copied())
            worst = violations.max(initial=worst)
        visits = Visits.joined(hardest)
        for _ in range(_MORE_VISITS):
            self._sweep(visits.among(shuffled(len(visits.order))), moves=True)
        # From the epoch's mean intercept, since the last one is noisy.
        usual = self._intercept_sums / self._visits if self._visits else state.intercepts
        correction = usual + self._pull(usual) - state.intercepts
        state.intercepts += correction
        return np.abs(correction).max(initial=worst) / self._problem.goal

    def _ordered(self, visits: Visits, places: ndarray) -> Visits:
        """In random order. Where few will move, like ones stay together, to share the cache."""
        places = self._chance.permutation(places)
        if self._problem.is_lopsided:
            kinds = self._features.kinds[visits.documents[places]]
            ranks = self._chance.permutation(kinds.max(initial=0) + 1).astype(np.uint16)
            places = places[ranks[kinds].argsort(kind="stable")]
        return visits.among(places)

    def _due(self) -> ndarray:
        state, epoch = self._state, len(self._state.excess)
        if not self._problem.is_lopsided:
            return state.rests <= self._drift
        if epoch > _DRAWN_EPOCHS:
            rests = state.rests[state.rests < np.inf]
            count = min(int(_NEAR_FOR_EACH * np.count_nonzero(rests <= 0)), len(rests) - 1)
            return state.rests <= np.partition(rests, count)[count]
        if epoch == _DRAWN_EPOCHS:
            return state.rests < np.inf
        is_positive = any_lane(self._problem.targets > 0)
        is_drawn = self._chance.random(len(is_positive)) < _DRAWN_FOR_EACH * is_positive.mean()
        return is_positive | is_drawn | any_lane(state.coefficients != 0)

    def check(self) -> float:
        """Score every document, and move none."""
        groups = self._groups()
        if self._problem.is_lopsided:
            groups = (self._ordered(each, np.arange(len(each.order))) for each in groups)
        worst = max(self._sweep(visits, moves=False).max(initial=0) for visits in groups)
        return np.abs(self._pull(self._state.intercepts)).max(initial=worst) / self._problem.goal

    def _pull(self, intercepts: ndarray) -> ndarray:
        """The coefficients must add up to the intercept, or to 0 where that has no penalty."""
        total = self._state.coefficients.sum(axis=0)
        return self._square * (total - self._problem.is_hinge * intercepts)

    def _groups(self) -> Iterator[Visits]:
        """Every epoch draws new groups of blocks, and mixes their rows. Blocks that were visited
        one by one would each undo the last one's move along the kernel's leading directions."""
        count, block, *_ = self._features
        for group in np.array_split(self._chance.permutation(count), -(-count // MOST_BLOCKS)):
            yield Visits.of(list(map(block, group.tolist())))

    def _sweep(self, visits: Visits, moves: bool) -> ndarray:
        state, violations = self._state, np.zeros(len(visits.order))
        arrays = state.intercepts, state.coefficients, state.scores, state.rests, state.table
        how, found = (self._square, self._drift, moves), (violations, self._intercept_sums)
        _sweep(visits, self._features.scaling, self._problem, arrays, how, found)
        self._visits += len(violations)
        return violations


@compiled
def _sweep(
    visits: Visits, scaling: Scaling, problem: Problem, state: tuple, how: tuple, found: tuple
) -> None:
    (blocks, order), (squares, factors, vectors) = visits, scaling
    (intercepts, coefficients, scores, rests, table), (square, drift, moves) = state, how
    (violations, intercept_sums), steps = found, np.zeros_like(intercepts)
    y, z, f = problem.targets.ravel(), coefficients.ravel(), scores.ravel()
    b, step, penalties = intercepts.ravel(), steps.ravel(), problem.penalties
    lanes, dense = len(b), len(table) - vectors.shape[1]
    for at in range(len(order)):
        later = min(at + 3, len(order) - 1)
        for i in range(order[later, START], min(order[later, START] + 128, order[later, STOP]), 16):
            prefetch(blocks[order[later, BLOCK]], i)
        for each in (y, z, f):
            prefetch(each, order[later, DOCUMENT] * lanes)
        for each in (factors, rests, penalties):
            prefetch(each, order[later, DOCUMENT])

        document, start, stop = order[at, DOCUMENT], order[at, START], order[at, STOP]
        columns, factor = blocks[order[at, BLOCK]], as_row(table, factors[document])
        score = row_sum(table, columns, start, stop) * factor
        for k in range(vectors.shape[1]):
            by = np.float64(vectors[document, k])
            score = score + row_of(table, dense + k) * as_row(table, by)
        set_row(scores, document, score)
        later = min(at + 1, len(order) - 1)
        fetch_entries(table, blocks[order[later, BLOCK]], order[later, START], order[later, STOP])
        if penalties[document] == np.inf:
            continue

        curvature, room, is_still = 1 + square + penalties[document], np.inf, True
        for lane in range(lanes):
            i = document * lanes + lane
            error = y[i] - f[i] - b[lane]
            step[lane] = (error - penalties[document] * z[i]) / curvature
            if problem.is_hinge and y[i] * (z[i] + step[lane]) < 0:
                step[lane], room = -z[i], min(room, -y[i] * error)
            elif y[i] or not problem.is_hinge:  # A lane that is not in use has no labels.
                room = 0.0
            violations[at] = max(violations[at], abs(step[lane]) * curvature)
            is_still &= step[lane] == 0
            z[i] += step[lane] * moves
            b[lane] += step[lane] * square * moves
            intercept_sums[lane] += b[lane]
        rests[document] = drift + (room if is_still else 0.0)

        if moves and not is_still:
            move = row_of(steps, 0)
            for k in range(vectors.shape[1]):
                by = np.float64(vectors[document, k]) * squares[dense + k]
                set_row(table, dense + k, row_of(table, dense + k) + move * as_row(table, by))
            move = move * factor
            for i in range(start, stop):
                column = columns[uint64(i)]
                by = np.float64(squares[column])
                set_row(table, column, row_of(table, column) + move * as_row(table, by))
