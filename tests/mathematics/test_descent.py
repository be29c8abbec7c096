"""Coordinate descent, against scikit-learn on explicit features."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from dask_sk.errors import InputError
from dask_sk.index.rows import Rows
from dask_sk.solvers import descent_epochs
from dask_sk.solvers.descent import HingeDescent, RidgeDescent, RowOperator
from dask_sk.solvers.descent_epochs import advance
from dask_sk.solvers.descent_state import Features, Scaling, State
from dask_sk.solvers.iteration import Column


class Matrix(RowOperator):
    """Random features, a few of them common, in more blocks than one epoch mixes at a time."""

    def __init__(self, size, dimensions=0, seconds=np.inf, blocks=20):
        super().__init__(size)
        chance, self.seconds, self.epochs = np.random.default_rng(size), seconds, 0
        holds = chance.random((size, 300)) < 0.9 / np.arange(1, 301) ** 0.6
        holds[1], holds[2] = False, holds[3]
        squares = chance.uniform(0.2, 2, 300).astype(np.float32)
        vectors = chance.uniform(-1, 1, (size, dimensions)).astype(np.float32) / 2
        share = 0.25 * bool(dimensions)
        factors = np.sqrt((1 - share) / np.maximum(holds @ squares.astype(float), 1e-9))
        sparse = holds * np.sqrt(squares.astype(float)) * factors[:, None]
        self.explicit = np.hstack([sparse, vectors * np.sqrt(share)])
        rows = [
            Rows(some, np.cumsum([0, *holds[some].sum(1)]), holds[some].nonzero()[1].astype("u4"))
            for some in np.array_split(chance.permutation(size), blocks)
        ]
        squares = np.append(squares, np.full(dimensions, share, np.float32))
        scaling = Scaling(squares, factors, vectors)
        self.features = Features(blocks, rows.__getitem__, scaling, np.arange(size) % 7)

    def product(self, vectors, splits):
        return np.array([self.features.multiply(each) for each in vectors])

    def descend(self, problems):
        given = self.features, self.features.likeness()
        for problem in problems:
            self.is_lopsided = problem.is_lopsided
            state = advance(problem, *given, None, self.seconds)
            while not state.has_ended:
                stored = State.unpacked(state.packed(), state.excess, problem)
                state = advance(problem, *given, stored, self.seconds)
            self.epochs = len(state.excess)
            yield state


def targets_of(operator, count):
    chance = np.random.default_rng(count)
    scores = chance.normal(size=(count, operator.explicit.shape[1])) @ operator.explicit.T
    return np.where(scores + chance.normal(size=scores.shape) / 3 > 0.2, 1.0, -1.0)


@pytest.mark.parametrize(("count", "dimensions"), [(1, 0), (4, 3), (10, 0)])
@pytest.mark.parametrize("is_hinge", [True, False])
def test_it_finds_what_scikit_learn_does(is_hinge, count, dimensions):
    operator, alphas = Matrix(120, dimensions), [0.05, 0.5, 300.0]
    rows, weights = np.arange(120) % 6 > 0, np.random.default_rng(0).uniform(0.2, 3, 100)
    targets = targets_of(operator, count)[:, rows]
    targets -= 0 if is_hinge else np.average(targets, 1, weights, keepdims=True)
    columns = [Column(0, rows, each, 1e-9, weights) for each in targets]
    found = (HingeDescent if is_hinge else RidgeDescent)().solve(operator, columns, alphas, 8)
    for at, alpha in enumerate(alphas):
        products = operator.product(found.values[at], None)
        np.testing.assert_allclose(found.products[at], products, atol=1e-10)
        for y, scores, b in zip(targets, products, found.intercepts[at], strict=True):
            peer = LinearSVC(C=0.5 / alpha, tol=1e-12, dual=False)
            peer = (peer if is_hinge else Ridge(alpha)).fit(operator.explicit[rows], y, weights)
            expected = operator.explicit @ peer.coef_.ravel() + peer.intercept_
            np.testing.assert_allclose(scores + b, expected, atol=1e-6)


@pytest.mark.parametrize("count", [1, 5])
def test_pausing_after_every_epoch_changes_no_bit(count):
    found = []
    for operator in (Matrix(200), Matrix(200, seconds=0)):
        columns = [Column(0, np.ones(200, bool), y, 1e-4) for y in targets_of(operator, count)]
        found.append(HingeDescent().solve(operator, columns, [0.5], 8))
    for ours, theirs in zip(*found, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_rare_classes_are_solved_exactly_though_most_documents_are_seldom_visited():
    found, ranks = [], np.random.default_rng(0).normal(size=(5, 300)) @ Matrix(3000).explicit.T
    targets, rows = np.where(ranks.argsort().argsort() < 10, 1.0, -1.0), np.arange(3000) % 9 > 0
    for operator in (Matrix(3000), Matrix(3000, seconds=0)):
        columns = [Column(0, rows, y[rows], 1e-7) for y in targets]
        found.append(HingeDescent().solve(operator, columns, [0.5], 8))
        assert operator.is_lopsided
    np.testing.assert_array_equal(found[0].values, found[1].values)
    for y, scores, b in zip(targets, found[0].products[0], found[0].intercepts[0], strict=True):
        peer = LinearSVC(tol=1e-12, dual=False).fit(operator.explicit[rows], y[rows])
        np.testing.assert_allclose(scores + b, peer.decision_function(operator.explicit), atol=1e-6)


def test_epochs_do_not_double_with_thirty_times_the_documents():
    epochs = []
    for operator in (Matrix(500, blocks=1), Matrix(15_000, blocks=40)):
        column = Column(0, np.ones(operator.size, bool), targets_of(operator, 1)[0], 5e-4)
        HingeDescent().solve(operator, [column], [0.5], 8)
        epochs.append(operator.epochs)
    assert epochs[1] < 2 * epochs[0]


def test_a_descent_that_runs_out_of_epochs_is_refused(monkeypatch):
    monkeypatch.setattr(descent_epochs, "MAX_EPOCHS", 3)
    operator = Matrix(100)
    column = Column(0, np.ones(100, bool), targets_of(operator, 1)[0], 1e-9)
    with pytest.raises(InputError, match="did not converge"):
        HingeDescent().solve(operator, [column], [0.5], 8)
