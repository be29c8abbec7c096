"""The solver against NumPy's direct answer, on any Operator."""

from contextlib import AbstractContextManager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dask_sk.solve.lanczos import solve
from dask_sk.solve.operator import Column, MatrixOperator, Operator

SHIFTS = [0.3j, 2j, 0.5, 4.0]


def problem(seed, size=24):
    """A kernel, and centred columns of any length on some of its rows."""
    chance, columns = np.random.default_rng(seed), []
    points = chance.standard_normal((size, size // 2)) / 3
    for length in (size, size // 2, 3):
        rows, values = np.sort(chance.permutation(size)[:length]), chance.normal(0, 5, length)
        columns.append(Column(0, rows, values - values.mean()))
    return points @ points.T, columns


def check(solutions, kernel, columns):
    for solution, (_, rows, target) in zip(solutions, columns, strict=True):
        centring = np.eye(len(rows)) - 1 / len(rows)
        centred = centring @ kernel[np.ix_(rows, rows)] @ centring
        direct = [np.linalg.solve(centred + s * np.eye(len(rows)), target).real for s in SHIFTS]
        np.testing.assert_allclose(solution.values, direct, atol=1e-6)
        assert solution.residual <= 1e-9


class Elsewhere(MatrixOperator):
    """Keeps whole blocks, with masks for their rows, and hands the solver only tickets."""

    def __init__(self, matrix):
        super().__init__(matrix)
        self.blocks = []

    def keep(self, values, masks):
        self.blocks.append((values * masks, masks))
        return len(self.blocks) - 1

    def place(self, columns):
        values, masks = np.zeros((2, self.size, len(columns)))
        for at, column in enumerate(columns):
            values[column.rows, at], masks[column.rows, at] = column.values, 1
        return self.keep(values, masks)

    def fetch(self, block):
        values, masks = self.blocks[block]
        return [column[mask > 0] for column, mask in zip(values.T, masks.T, strict=True)]

    def select(self, block, which):
        return self.keep(*(part[:, which] for part in self.blocks[block]))

    def multiply(self, block):
        return self.keep(self.product(self.blocks[block][0], None), self.blocks[block][1])

    def centre(self, block):
        values, masks = self.blocks[block]
        return self.keep(values - values.sum(axis=0) / masks.sum(axis=0), masks)

    def inner(self, first, second):
        return (self.blocks[first][0] * self.blocks[second][0]).sum(axis=0)

    def combine(self, blocks, weights):
        total = sum(self.blocks[block][0] * row for block, row in zip(blocks, weights, strict=True))
        return self.keep(total, self.blocks[blocks[0]][1])

    def basis(self, columns):
        return BasisElsewhere(self, columns)


class BasisElsewhere(AbstractContextManager):
    def __init__(self, operator, columns):
        self.blocks, self.columns, self.vectors = operator.blocks, columns, [[] for _ in columns]

    def __exit__(self, *_):
        self.vectors.clear()

    def append(self, block, columns):
        for column, vector in zip(columns, self.blocks[block][0].T, strict=True):
            self.vectors[column].append(vector)

    def orthogonalise(self, block, columns):
        for column, vector in zip(columns, self.blocks[block][0].T, strict=True):
            vector -= np.array(self.vectors[column]) @ vector @ self.vectors[column]

    def combine(self, column, weights):
        return (weights @ self.vectors[column])[:, self.columns[column].rows]


class Steps(list):
    def replay(self):
        return iter(self.copy())

    def record(self, step):
        self.append(step)


@pytest.mark.parametrize("kind", [MatrixOperator, Elsewhere])
@given(seed=st.integers(0, 10**6))
def test_real_and_imaginary_shifts_wherever_the_blocks_live(kind, seed):
    kernel, columns = problem(seed)
    check(solve(kind(kernel), columns, SHIFTS, 1e-9), kernel, columns)


def test_a_sum_of_operators_is_an_operator():
    (first, columns), (second, _) = problem(0), problem(1)
    total = MatrixOperator(first) + MatrixOperator(second) + MatrixOperator(first)
    assert isinstance(total, Operator)
    check(solve(total, columns, SHIFTS, 1e-9), 2 * first + second, columns)


@pytest.mark.parametrize("kind", [MatrixOperator, Elsewhere])
def test_a_solve_continues_from_any_pass_to_the_same_bits(kind):
    (kernel, columns), whole = problem(2), Steps()
    expected = solve(kind(kernel), columns, SHIFTS, 1e-9, whole)
    assert len(whole) > 10
    for done in range(len(whole) + 1):
        operator, products, steps = kind(kernel), [], Steps(whole[:done])
        operator.product = lambda vectors, _, log=products: log.append(1) or kernel @ vectors
        for ours, theirs in zip(
            solve(operator, columns, SHIFTS, 1e-9, steps), expected, strict=True
        ):
            np.testing.assert_array_equal(ours.values, theirs.values)
        assert len(products) == len(whole) - done


def test_a_zero_target_has_the_zero_solution():
    kernel, columns = problem(3)
    columns[1].values[:] = 0
    check(solve(MatrixOperator(kernel), columns, SHIFTS, 1e-9), kernel, columns)
