"""The squared hinge's vectors on one slice of the rows, and what a pass does to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.compute.jit import compiled
from dask_sk.solvers.iteration import Column, Iteration

# Each row's label times its weight; then a, the gradient g and the last move d, each before its
# product with K. A finished column keeps only a.
State = tuple[ndarray, ...]


class Point(NamedTuple):
    """A point ``a + along[0] g + along[1] d``, with the intercept ``along[2]``."""

    along: ndarray
    multiplies: bool  # it moves there and takes a new gradient; otherwise it is only measured
    is_measured: bool


@dataclass(frozen=True)
class Hinge(Iteration):
    alphas: tuple[float, ...]  # one for each column
    lifts: tuple[float, ...]  # likewise: what is added to the kernel's diagonal

    def start(self, columns: Sequence[Column]) -> list[State]:
        zeros, states = (np.zeros(len(columns[0].rows)),) * 6, list[State]()
        for column, alpha, lift in zip(columns, self.alphas, self.lifts, strict=True):
            weights = 1 if column.weights is None else column.weights
            signed = column.values * weights / (1 - lift / alpha * weights)
            states.append((column.padded(signed), *zeros))
        return states

    def extend(self, steps: Sequence[Point], states: Sequence[State]) -> ndarray:
        going = [at for at, step in enumerate(steps) if step.multiplies]
        following = np.empty((len(going), len(states[0][0])))
        for gradient, at in zip(following, going, strict=True):
            _gradient(states[at], steps[at].along, self.alphas[at], gradient)
        return following

    def absorb(
        self, steps: Sequence[Point], states: Sequence[State], following: ndarray, products: ndarray
    ) -> list[State]:
        new, results = zip(following, products, strict=True), list(states)
        for at in (at for at, step in enumerate(steps) if step.multiplies):
            (signed, *old), (a, fitted, move, moved) = states[at], np.empty((4, following.shape[1]))
            _move(*old[0::2], steps[at].along, move, a)
            _move(*old[1::2], steps[at].along, moved, fitted)
            gradient, product = next(new)
            product = product + self.lifts[at] * gradient if self.lifts[at] else product
            results[at] = signed, a, fitted, gradient, product, move, moved
        return results

    def measure(self, chunk: int, steps: Sequence[Point], states: Sequence[State]) -> ndarray:
        """For each chunk and column, the (3, 3) curvature and the slope along g, d and the
        intercept, without the intercept's penalty; then ``gᵀKg``."""
        sums = np.zeros((-(-len(states[0][0]) // chunk), len(states), 5, 3))
        for at, (step, state) in enumerate(zip(steps, states, strict=True)):
            if step.is_measured:
                along = step.along * [0, 0, 1] if step.multiplies else step.along
                _measure(state, along, self.alphas[at], chunk, at, sums)
        return sums

    def finish(self, steps: Sequence[Point], states: Sequence[State]) -> list[State]:
        return [state[1:2] or state for state in states]

    def solution(self, state: State) -> ndarray:
        return state[0]

    def pack(self, state: State) -> ndarray:
        return np.array(state)

    def unpack(self, packed: ndarray) -> State:
        return tuple(each.copy() for each in packed)


@compiled
def _move(x: ndarray, g: ndarray, d: ndarray, along: ndarray, move: ndarray, new: ndarray) -> None:
    first, second = along[0], along[1]
    for i in range(len(x)):
        move[i] = first * g[i] + second * d[i]
    for i in range(len(x)):
        new[i] = x[i] + move[i]


@compiled
def _gradient(state: State, along: ndarray, alpha: float, out: ndarray) -> None:
    (signed, a, fitted, g, kg, d, kd), (first, second, intercept) = state, along
    for i in range(len(out)):
        score = fitted[i] + (first * kg[i] + second * kd[i]) + intercept
        pull = signed[i] - abs(signed[i]) * score
        out[i] = alpha * (a[i] + (first * g[i] + second * d[i])) - pull * (pull * signed[i] > 0)


@compiled
def _measure(
    state: State, along: ndarray, alpha: float, chunk: int, at: int, sums: ndarray
) -> None:
    (signed, a, fitted, g, kg, d, kd), (first, second, intercept) = state, along
    for number in range(len(sums)):
        gkg = gkd = dkd = akg = akd = 0.0
        gg = gd = dd = g1 = d1 = ones = pull_g = pull_d = pull_1 = 0.0
        for i in range(np.uint64(number * chunk), np.uint64(min((number + 1) * chunk, len(a)))):
            x, y, weight = kg[i], kd[i], abs(signed[i])
            gkg, gkd, dkd = gkg + g[i] * x, gkd + g[i] * y, dkd + d[i] * y
            akg, akd = akg + a[i] * x, akd + a[i] * y
            pull = signed[i] - weight * (fitted[i] + (first * x + second * y) + intercept)
            if pull * signed[i] > 0:
                gg, gd, dd = gg + weight * x * x, gd + weight * x * y, dd + weight * y * y
                g1, d1, ones = g1 + weight * x, d1 + weight * y, ones + weight
                pull_g, pull_d, pull_1 = pull_g + pull * x, pull_d + pull * y, pull_1 + pull
        out = sums[number, at]
        out[0, 0], out[0, 1], out[0, 2] = gg + alpha * gkg, gd + alpha * gkd, g1
        out[1, 0], out[1, 1], out[1, 2] = out[0, 1], dd + alpha * dkd, d1
        out[2, 0], out[2, 1], out[2, 2] = g1, d1, ones
        out[3, 0] = alpha * (akg + first * gkg + second * gkd) - pull_g
        out[3, 1] = alpha * (akd + first * gkd + second * dkd) - pull_d
        out[3, 2], out[4, 0] = -pull_1, gkg
