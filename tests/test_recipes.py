"""The recipes of docs/architecture.md: what is registered by name works everywhere."""

import subprocess
import sys
from collections import Counter
from itertools import product

import numpy as np
import pytest
import reference
from corpora import texts_and_labels, write_csv
from sklearn.linear_model import RidgeClassifier

import dask_sk
from dask_sk.inference import read_model
from dask_sk.inference.kernels import KERNELS, Kernel, ngram_keys
from dask_sk.learn.linear import Ridge
from dask_sk.options import registry
from dask_sk.solvers.contract import Solutions, Solver

TEXTS, LABELS = texts_and_labels(60, 3)
NEW = [*texts_and_labels(20, 3, seed=1)[0], "superb superb superb superb awful"]
OF_ANY_KERNEL = ["tiles", "implicit"]


@pytest.fixture
def register(monkeypatch):
    def register(where, name, part):
        monkeypatch.setattr(registry, name, part, raising=False)
        monkeypatch.setitem(where._places, name, f"options.registry:{name}")

    yield register
    registry._load.cache_clear()


@pytest.mark.slow
@pytest.mark.parametrize("gram", OF_ANY_KERNEL)
@pytest.mark.parametrize("pair", [min, np.multiply])
def test_a_kernel_that_values_counts_another_way(monkeypatch, gram, pair):
    monkeypatch.setitem(KERNELS, "capped", Kernel(lambda n: np.minimum(n, 2), pair is min))
    monkeypatch.setitem(reference.PAIR, "capped", lambda x, y: pair(min(x, 2), min(y, 2)))
    training, test = (reference.kernel(rows, TEXTS, "capped", (1, 3)) for rows in (TEXTS, NEW))
    np.testing.assert_allclose(
        dask_sk.string_kernel(NEW, TEXTS, kernel="capped", ngram_range=(1, 3)), test
    )
    model = dask_sk.StringKernelKDA("capped", (1, 3), gram=gram).fit(TEXTS, LABELS)
    scores = reference.decisions(training, LABELS, test)
    np.testing.assert_allclose(model.decision_function(NEW), scores, atol=1e-6)
    totals = [one.contributions.sum() + one.offset for one in model.explain(NEW)]
    np.testing.assert_allclose(totals, scores.max(axis=1), atol=1e-6)


def both_ways(codes, n):
    """Each window read forwards, and read backwards."""
    return np.array([ngram_keys(codes, n), ngram_keys(codes[::-1], n)[::-1]])


@pytest.mark.parametrize("gram", OF_ANY_KERNEL)
def test_a_kernel_of_other_substrings(monkeypatch, gram):
    monkeypatch.setitem(KERNELS, "mirrored", Kernel(lambda counts: counts, substrings=both_ways))
    monkeypatch.setitem(reference.PAIR, "mirrored", np.multiply)
    plain = reference.ngram_counts

    def mirrored(*given):
        return plain(*given) + Counter({gram[::-1]: n for gram, n in plain(*given).items()})

    monkeypatch.setattr(reference, "ngram_counts", mirrored)
    training, test = (reference.kernel(rows, TEXTS, "mirrored", (2, 3)) for rows in (TEXTS, NEW))
    model = dask_sk.StringKernelKDA("mirrored", (2, 3), gram=gram).fit(TEXTS, LABELS)
    scores = reference.decisions(training, LABELS, test)
    np.testing.assert_allclose(model.decision_function(NEW), scores, atol=1e-6)
    totals = [one.contributions.sum() + one.offset for one in model.explain(NEW)]
    np.testing.assert_allclose(totals, scores.max(axis=1), atol=1e-6)


@pytest.mark.parametrize("value", [np.zeros_like, np.square])
def test_a_kernel_that_would_overrun_the_buffers_is_stopped(monkeypatch, value):
    monkeypatch.setitem(KERNELS, "wrong", Kernel(value))
    with pytest.raises(AssertionError):
        dask_sk.string_kernel(TEXTS, kernel="wrong")


class Stiff(Ridge):
    """Ridge, with twice the penalty."""

    def penalty(self, alpha):
        return 2 * alpha


@pytest.mark.slow
@pytest.mark.parametrize("gram", registry.FORMS)
def test_a_learner(register, cli, tmp_path, gram):
    register(registry.LEARNERS, "stiff", Stiff)
    corpus = write_csv(tmp_path / "in.csv", list(zip(TEXTS, LABELS, strict=True)))
    options = ("--preset", "paper", "--learner", "stiff", "--gram", gram)
    assert cli("train", corpus, "--model", tmp_path / "m", "--alpha", 0.7, *options).status == 0
    values, vectors = np.linalg.eigh(reference.kernel(TEXTS + NEW))
    features = vectors * np.sqrt(np.maximum(values, 0))
    expected = RidgeClassifier(1.4).fit(features[:60], LABELS).decision_function(features[60:])
    model = read_model(tmp_path / "m")
    scores = model.header.rule.scores(model.project(NEW).projections)
    np.testing.assert_allclose(scores, expected, atol=1e-5)
    tuned = cli(
        "evaluate", corpus, "--folds", 3, "--alpha", "auto", "--calibrate", *options, "--json"
    )
    assert tuned.json["accuracy"] > 0.7

    del registry.LEARNERS._places["stiff"]
    with pytest.raises(dask_sk.InputError, match="The learner 'stiff' is none of"):
        dask_sk.load_model(tmp_path / "m")
    assert cli("predict", tmp_path / "m", corpus).status == 2


class DirectSolver(Solver):
    """It asks for the whole kernel, and has LAPACK solve."""

    losses, error_per_residual = ("squared", "shifted"), 1

    def state_vectors(self, penalties, kept):
        return 0

    def minimise(self, operator, columns, penalties, widest):
        kernel = operator.product(np.eye(operator.size), np.zeros(operator.size, int))
        values = np.zeros((len(penalties), len(columns), operator.size))
        for (p, penalty), (c, column) in product(enumerate(penalties), enumerate(columns)):
            same = np.eye(len(column.values))
            centring = same - 1 / len(same)
            centred = centring @ kernel[np.ix_(column.rows, column.rows)] @ centring
            values[p, c, column.rows] = np.linalg.solve(
                centred + penalty * same, column.values
            ).real
        return Solutions(values, np.zeros(values.shape[:2]), np.zeros(len(columns)), widest)


def test_a_solver(register, monkeypatch, tmp_path):
    monkeypatch.setattr(registry.SOLVERS, "_places", {})
    register(registry.SOLVERS, "direct", DirectSolver)
    corpus = write_csv(tmp_path / "in.csv", list(zip(TEXTS, LABELS, strict=True)))
    # One pass for the kernel, and one for the projections.
    assert dask_sk.train(corpus, model=tmp_path / "m", preset="paper")["passes"] == 2
    expected = reference.decisions(reference.kernel(TEXTS), LABELS, reference.kernel(NEW, TEXTS))
    scores = dask_sk.load_model(tmp_path / "m").decision_function(NEW)
    np.testing.assert_allclose(scores, expected, atol=1e-6)


def test_a_reader(tmp_path):
    """Suffixes are gathered on import, so the reader is registered in a process of its own."""
    (tmp_path / "in.pairs").write_text("pos=a superb story\nneg=an awful story\n")
    code = """
from types import SimpleNamespace
import dask_sk.options.registry

def read(source, request):
    for line in open(source.path):
        yield *line.strip().split("=")[::-1], None, None, None

dask_sk.options.registry.READERS._places["pairs"] = "options.registry:PAIRS"
known = {"suffixes": [".pairs"], "signatures": ()}
dask_sk.options.registry.PAIRS = SimpleNamespace(read=read, **known)
print([record[:2] for record in dask_sk.read_corpus("in.pairs")])
"""
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert output.strip() == "[('a superb story', 'pos'), ('an awful story', 'neg')]"
