"""Lanczos vectors on one slice of the rows, and what a pass does to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.compute.jit import compiled
from dask_sk.compute.lanes import LANES, load, store, zeros_like
from dask_sk.solvers.iteration import Column, Iteration

# So many rows of every vector stay in the processor's cache.
_BLOCK = 1024


class Step(NamedTuple):
    """What one column does in the next pass."""

    weights: ndarray | None  # of `Rows`' vectors and basis in the next vector; None once solved
    updates: ndarray  # complex (shifts, 4): see `_update`

    @property
    def multiplies(self) -> bool:
        return self.weights is not None


class Rows(NamedTuple):
    """One column's state. A solved one keeps only its solutions.

    Its mask has the root of each row's weight, and scales the kernel on both sides.
    """

    vectors: tuple[ndarray, ...]  # the mask, the last two Lanczos vectors, and K times the last
    basis: ndarray  # the first Lanczos vectors. None of these is normalised
    solutions: ndarray  # (smoothed, plain, direction; real, imaginary; shifts; rows)


def row_bytes(shifts: int, kept: int) -> int:
    """The memory of one row of one column, while a pass makes its next state from the last."""
    return 8 * (7 + 12 * shifts + 2 * kept)


@dataclass(frozen=True)
class Lanczos(Iteration):
    shifts: tuple[complex, ...]
    kept: int  # of the first vectors
    is_weighted: bool = False

    def start(self, columns: Sequence[Column]) -> list[Rows]:
        """The first states. The right-hand side stands in for a product, as in any later step."""
        states, size = [], len(columns[0].rows)
        for column in columns:
            mask = column.padded(1.0 if column.weights is None else np.sqrt(column.weights))
            zeros, solutions = np.zeros(size), np.zeros((3, 2, len(self.shifts), size))
            vectors = mask, zeros, zeros, column.padded(column.values) * mask
            states.append(Rows(vectors, np.empty((0, size)), solutions))
        return states

    def extend(self, steps: Sequence[Step], states: Sequence[Rows]) -> ndarray:
        """The next Lanczos vector of each unsolved column, times its mask."""
        going = [pair for pair in zip(states, steps, strict=True) if pair[1].multiplies]
        following = np.empty((len(going), states[0].basis.shape[1]))
        for vector, (state, step) in zip(following, going, strict=True):
            _combine(state.vectors, state.basis, step.weights, vector)
            if self.is_weighted:
                vector *= state.vectors[0]
        return following

    def absorb(
        self, steps: Sequence[Step], states: Sequence[Rows], following: ndarray, products: ndarray
    ) -> list[Rows]:
        new, results = zip(following, products, strict=True), []
        for state, step in zip(states, steps, strict=True):
            if not step.multiplies:
                results.append(_finished(step, state))
                continue
            (mask, _, last, _), basis, (vector, product) = state.vectors, state.basis, next(new)
            if self.is_weighted:
                vector = vector / np.where(mask, mask, 1)
            if len(basis) < self.kept:
                basis = np.vstack([basis, vector])
            results.append(Rows((mask, last, vector, product * mask), basis, _updated(step, state)))
        return results

    def measure(self, chunk: int, steps: Sequence[Step], states: Sequence[Rows]) -> ndarray:
        """The (chunks, columns, 3 + kept, 3) inner products of the mask, the last two vectors and
        the basis with the last two vectors and the product."""
        grams = np.zeros((-(-states[0].basis.shape[1] // chunk), len(states), 3 + self.kept, 3))
        for column, state in enumerate(states):
            if state.vectors:
                _measure(state.vectors, state.basis, chunk, column, grams)
        return grams

    def finish(self, steps: Sequence[Step], states: Sequence[Rows]) -> list[Rows]:
        return list(map(_finished, steps, states))

    def solution(self, state: Rows) -> ndarray:
        return state.solutions[0]

    def pack(self, state: Rows) -> ndarray:
        solutions = state.solutions.reshape(-1, state.solutions.shape[-1])
        return np.vstack([solutions, *state.vectors, state.basis])

    def unpack(self, packed: ndarray) -> Rows:
        solutions, rest = np.split(packed, [6 * len(self.shifts)])
        shaped = solutions.reshape(-1, 2, len(self.shifts), packed.shape[1])
        return Rows(tuple(each.copy() for each in rest[:4]), rest[4:].copy(), shaped.copy())


def _finished(step: Step, state: Rows) -> Rows:
    if not state.vectors:
        return state
    solutions = _updated(step, state)[:1] * state.vectors[0]
    return Rows((), state.basis[:0].copy(), solutions)


def _updated(step: Step, state: Rows) -> ndarray:
    solutions = np.empty_like(state.solutions)
    for shift, scalars in enumerate(step.updates):
        old, new = (
            tuple(part[shift] for kind in each for part in kind)
            for each in (state.solutions, solutions)
        )
        _update(scalars, state.vectors[2], old, new)
    return solutions


@compiled
def _update(scalars: ndarray, last: ndarray, old: tuple, new: tuple) -> None:
    """``smoothed += share (plain - smoothed)``; then ``direction = a last + b direction``, and
    ``plain += c direction``."""
    share, a, b, c = scalars[0].real, scalars[1], scalars[2], scalars[3]
    # In loops of few arrays, which the compiler can prove apart and so vectorises.
    for first in range(0, len(last), _BLOCK):
        at = slice(first, first + _BLOCK)
        _mix(1 - share, old[0][at], share, old[2][at], 0.0, last[at], new[0][at])
        _mix(1 - share, old[1][at], share, old[3][at], 0.0, last[at], new[1][at])
        _mix(a.real, last[at], b.real, old[4][at], -b.imag, old[5][at], new[4][at])
        _mix(a.imag, last[at], b.imag, old[4][at], b.real, old[5][at], new[5][at])
        _mix(1.0, old[2][at], c.real, new[4][at], -c.imag, new[5][at], new[2][at])
        _mix(1.0, old[3][at], c.imag, new[4][at], c.real, new[5][at], new[3][at])


@compiled
def _mix(a: float, x: ndarray, b: float, y: ndarray, c: float, z: ndarray, out: ndarray) -> None:
    for i in range(len(out)):
        out[i] = a * x[i] + b * y[i] + c * z[i]


@compiled
def _combine(vectors: tuple, basis: ndarray, weights: ndarray, out: ndarray) -> None:
    for first in range(0, len(out), _BLOCK):
        total = out[first : first + _BLOCK]
        total[:] = 0
        for j in range(4 + len(basis)):
            part, weight = (vectors[j] if j < 4 else basis[j - 4])[first:], weights[j]
            for i in range(len(total)):
                total[i] += weight * part[i]


@compiled
def _measure(vectors: tuple, basis: ndarray, chunk: int, column: int, grams: ndarray) -> None:
    (_, older, last, product), lanes = vectors, np.empty((3, LANES))
    for number in range(len(grams)):
        end = min((number + 1) * chunk, len(last))
        for first in range(number * chunk, end, _BLOCK):
            stop = min(first + _BLOCK, end)
            whole = stop - (stop - first) % LANES
            for j in range(3 + len(basis)):
                vector = vectors[j] if j < 3 else basis[j - 3]
                a = b = c = zeros_like(lanes)
                for i in range(first, whole, LANES):
                    x = load(vector, i)
                    a = a + x * load(older, i)
                    b = b + x * load(last, i)
                    c = c + x * load(product, i)
                store(lanes, 0, a)
                store(lanes, LANES, b)
                store(lanes, 2 * LANES, c)
                for k in range(3):
                    total = 0.0
                    for lane in range(LANES):
                        total += lanes[k, lane]
                    for i in range(whole, stop):
                        total += vector[i] * vectors[k + 1][i]
                    grams[number, column, j, k] += total
