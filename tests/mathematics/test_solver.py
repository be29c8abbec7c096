"""The solver against NumPy's direct answer."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dask_sk.compute.sums import Sums, add_sums, drain, units_for, values_of
from dask_sk.solvers import lanczos
from dask_sk.solvers.iteration import Column
from dask_sk.solvers.lanczos import solve
from dask_sk.solvers.operator import MatrixOperator, Vectors

SHIFTS = [0.3j, 2j, 0.5, 4.0]


def problem(seed, size=24, goal=1e-9):
    """A kernel, and centred columns of any length on some of its rows."""
    chance, columns = np.random.default_rng(seed), []
    points = chance.standard_normal((size, size // 2)) / 3
    for length in (size, size // 2, 3):
        mask, values = chance.permutation(size) < length, chance.normal(0, 5, length)
        columns.append(Column(0, mask, values - values.mean(), goal))
    return points @ points.T, columns


def hard_problem(size=600):
    """Eigenvalues that fall as those of texts do, so that Lanczos loses its orthogonality."""
    chance = np.random.default_rng(0)
    axes = np.linalg.qr(chance.standard_normal((size, size)))[0]
    values = chance.standard_normal(size)
    column = Column(0, np.ones(size, bool), values - values.mean(), 1e-5)
    return axes * (1e4 / np.arange(1, size + 1) ** 2) @ axes.T, column


def shifted(kernel, mask, shift):
    centring = np.eye(mask.sum()) - 1 / mask.sum()
    return centring @ kernel[np.ix_(mask, mask)] @ centring + shift * np.eye(mask.sum())


def check(solutions, kernel, columns, shifts=SHIFTS):
    for solution, (_, mask, target, goal, _) in zip(solutions, columns, strict=True):
        direct = [np.linalg.solve(shifted(kernel, mask, shift), target) for shift in shifts]
        values = solution.values[0] + 1j * solution.values[1]
        np.testing.assert_allclose(values[:, mask], direct, atol=1e-6)
        assert not values[:, ~mask].any()
        assert solution.residual <= goal


class Counting(MatrixOperator):
    passes = 0

    def product(self, vectors, splits):
        self.passes += 1
        return super().product(vectors, splits)


@pytest.mark.parametrize("basis_bytes", [0, 1 << 20])
@given(seed=st.integers(0, 10**6))
def test_real_and_imaginary_shifts_with_and_without_a_basis(basis_bytes, seed):
    kernel, columns = problem(seed)
    operator = MatrixOperator(kernel)
    operator.basis_bytes = basis_bytes
    check(solve(operator, columns, SHIFTS), kernel, columns)


def test_the_residual_is_the_true_one_and_a_basis_saves_passes():
    (kernel, column), passes = hard_problem(), []
    for basis_bytes in (0, 1 << 20):
        operator = Counting(kernel)
        operator.basis_bytes = basis_bytes
        (((real, imaginary), residual),) = solve(operator, [column], [0.3j])
        true = column.values - shifted(kernel, column.rows, 0.3j) @ (real + 1j * imaginary)[0]
        assert np.linalg.norm(true) == pytest.approx(residual, rel=0.3)
        passes.append(operator.passes)
    assert 32 < passes[1] < 0.8 * passes[0]


def test_a_zero_target_has_the_zero_solution():
    kernel, columns = problem(3)
    columns[1].values[:] = 0
    check(solve(MatrixOperator(kernel), columns, SHIFTS), kernel, columns)


class Resliced(Vectors):
    """Packs its rows after every pass, and measures them in slices of whole chunks."""

    def advance(self, steps):
        super().advance(steps)
        iteration, chunk = self.iteration, 7
        packed = list(map(iteration.pack, self._states[0]))
        self._states = [list(map(iteration.unpack, packed))]
        edges = [*range(0, self.operator.size, self.operator.chunks * chunk), None]
        slices = ([iteration.unpack(p[:, a:b]) for p in packed] for a, b in pairwise(edges))
        return np.vstack([iteration.measure(chunk, steps, each) for each in slices]).sum(axis=0)


def test_packing_and_slicing_the_rows_changes_no_bit(monkeypatch):
    (kernel, columns), results = problem(2, 50), []
    monkeypatch.setattr(MatrixOperator, "vectors", lambda *given: Resliced(*given))
    for chunks in (1, 3, 100):
        operator = MatrixOperator(kernel)
        operator.chunks = chunks
        check(solutions := solve(operator, columns, SHIFTS), kernel, columns)
        results.append(np.array([each.values for each in solutions]).tobytes())
    assert len(set(results)) == 1


@pytest.mark.parametrize("shift", [0.3j, 0.5, 0.2 + 0.4j])
def test_any_guess_gives_the_solution_and_a_good_one_saves_passes(shift):
    kernel, column = hard_problem()
    column, cold, warm = column._replace(goal=1e-7), Counting(kernel), Counting(kernel)
    seeds = np.array(lanczos.seeds([column], solve(cold, [column], [shift]), shift))
    other = [column._replace(values=-3 * column.values, goal=1e-3)]
    lanczos.solve_from(seeds, warm, other, shift)
    assert warm.passes < cold.passes / 4
    for earlier in (seeds, seeds[:, :500], np.random.default_rng(0).random((6, 90))):
        solutions = lanczos.solve_from(earlier, warm, [column], shift)
        check(solutions, kernel, [column], [shift])


@given(seed=st.integers(0, 10**6), power=st.integers(-150, 150))
def test_fixed_point_sums_are_exact_in_any_order_at_any_magnitude(seed, power):
    chance = np.random.default_rng(seed)
    vectors, parts = chance.uniform(0.5, 1, (1, 40)) * 10.0**power, []
    # The largest product that a normalised kernel can give, in uneven parts.
    for share in chance.dirichlet(np.ones(5)):
        parts.append(Sums(np.zeros((1, 40), np.int64), units_for(vectors)))
        factors = np.full(40, 1 / parts[-1].units[0])
        drain(np.full(40, share * vectors.sum()), factors, parts[-1].counts[0])
    total = values_of(slice(None), *parts)
    np.testing.assert_allclose(total, vectors.sum(), rtol=1e-14)
    regrouped = add_sums(*parts[:1:-1]), add_sums(*parts[:2])
    np.testing.assert_array_equal(values_of(slice(None), *regrouped), total)
