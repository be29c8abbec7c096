"""The squared hinge's solver, against the conditions that its minimum must meet."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dask_sk.errors import InputError
from dask_sk.solvers import hinge
from dask_sk.solvers.hinge_rows import Hinge, Point
from dask_sk.solvers.iteration import Column
from dask_sk.solvers.operator import MatrixOperator


def problem(seed, rank, size=40):
    """Features, and weighted columns of 1 and -1 on some rows. The last has one class."""
    chance = np.random.default_rng(seed)
    features, columns = chance.random((size, rank)) ** 4, []
    features[1], features[2] = features[0], 0
    for share in (0.5, 0.1, 0):
        rows = chance.random(size) < 0.8
        labels = np.where(chance.random(rows.sum()) < share, 1.0, -1.0)
        columns.append(Column(0, rows, labels, 1e-6, chance.uniform(0.1, 5, rows.sum())))
    return features, columns


@given(st.integers(0, 10**6), st.sampled_from([2, 10, 80]), st.sampled_from([0.003, 0.2, 50.0]))
def test_the_objective_has_no_gradient_at_a_solution(seed, rank, alpha):
    features, columns = problem(seed, rank)
    solutions = hinge.solve(MatrixOperator(features @ features.T), columns, [alpha] * 3)
    for (_, rows, y, _, weights), solution in zip(columns, solutions, strict=True):
        x = np.c_[features, np.ones(len(rows))][rows]
        w = np.append(solution.values @ features, solution.intercept)
        pulls = weights * y * np.maximum(1 - y * (x @ w), 0)
        assert (solution.residual <= 1e-6, solution.values[~rows].any()) == (True, False)
        assert np.linalg.norm(w - pulls @ x / alpha) < 1e-4


@pytest.mark.parametrize("least", [-0.01, -0.1, -0.17])
def test_a_negative_eigenvalue_above_minus_alpha_is_borne(least):
    features, columns = problem(0, 10)
    kernel = features @ features.T + least * np.eye(len(features))
    columns = [each._replace(weights=each.weights / 5) for each in columns]
    solutions = hinge.solve(MatrixOperator(kernel), columns, [0.2] * 3)
    for (_, rows, y, _, weights), (values, intercept, residual) in zip(
        columns, solutions, strict=True
    ):
        pulls = weights * y * np.maximum(1 - y * (kernel @ values + intercept)[rows], 0)
        np.testing.assert_allclose(
            [*values[rows], intercept], np.append(pulls, pulls.sum()) / 0.2, atol=1e-3
        )
        assert residual <= 1e-6


def test_one_below_it_is_refused():
    features, columns = problem(0, 10)
    operator = MatrixOperator(features @ features.T - np.eye(len(features)))
    with pytest.raises(InputError, match=r"did not converge.*Raise --alpha"):
        hinge.GradientSolver().solve(operator, columns, [0.2], 3)


def test_slicing_the_rows_changes_no_bit_of_the_sums():
    chance, iteration = np.random.default_rng(0), Hinge((0.3,), (0.0,))
    packed, steps = chance.standard_normal((7, 50)), [Point(chance.random(3), False, True)]
    whole = iteration.measure(7, steps, [iteration.unpack(packed)])
    slices = (iteration.unpack(packed[:, a:b]) for a, b in pairwise([0, 7, 28, 50]))
    parts = [iteration.measure(7, steps, [each]) for each in slices]
    np.testing.assert_array_equal(np.vstack(parts), whole)
