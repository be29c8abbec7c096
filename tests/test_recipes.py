"""The recipes of docs/architecture.md: what is registered by name works everywhere."""

import subprocess
import sys

import numpy as np
import pytest
import reference
from corpora import texts_and_labels, write_csv
from sklearn.linear_model import RidgeClassifier

import dask_sk
from dask_sk import registry
from dask_sk.learn.linear import Ridge
from dask_sk.ngrams.kernels import Kernel

TEXTS, LABELS = texts_and_labels(60, 3)
NEW = [*texts_and_labels(20, 3, seed=1)[0], "superb superb superb superb awful"]


@pytest.fixture
def register(monkeypatch):
    def register(where, name, part):
        monkeypatch.setattr(registry, name, part, raising=False)
        monkeypatch.setitem(where._places, name, f"registry:{name}")

    yield register
    registry._load.cache_clear()


@pytest.mark.slow
@pytest.mark.parametrize("gram", registry.FORMS)
@pytest.mark.parametrize("pair", [min, np.multiply])
def test_a_kernel(register, monkeypatch, gram, pair):
    register(registry.KERNELS, "capped", Kernel(lambda n: np.minimum(n, 2), pair is min))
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


@pytest.mark.parametrize("value", [np.zeros_like, np.square])
def test_a_kernel_that_would_overrun_the_buffers_is_stopped(register, value):
    register(registry.KERNELS, "wrong", Kernel(value))
    with pytest.raises(AssertionError):
        dask_sk.string_kernel(TEXTS, kernel="wrong")


class Stiff(Ridge):
    """Ridge, with twice the penalty."""

    def shift(self, alpha):
        return 2 * alpha


@pytest.mark.slow
@pytest.mark.parametrize("gram", registry.FORMS)
def test_a_learner(register, cli, tmp_path, gram):
    register(registry.LEARNERS, "stiff", Stiff)
    corpus = write_csv(tmp_path / "in.csv", list(zip(TEXTS, LABELS, strict=True)))
    options = ("--learner", "stiff", "--gram", gram)
    assert cli("train", corpus, "--model", tmp_path / "m", "--alpha", 0.7, *options).status == 0
    values, vectors = np.linalg.eigh(reference.kernel(TEXTS + NEW))
    features = vectors * np.sqrt(np.maximum(values, 0))
    expected = RidgeClassifier(1.4).fit(features[:60], LABELS).decision_function(features[60:])
    scores = dask_sk.load_model(tmp_path / "m").decision_function(NEW)
    np.testing.assert_allclose(scores, expected, atol=1e-5)
    tuned = cli(
        "evaluate", corpus, "--folds", 3, "--alpha", "auto", "--calibrate", *options, "--json"
    )
    assert tuned.json["accuracy"] > 0.7


def test_a_reader(tmp_path):
    """Suffixes are gathered on import, so the reader is registered in a process of its own."""
    (tmp_path / "in.pairs").write_text("pos=a superb story\nneg=an awful story\n")
    code = """
from types import SimpleNamespace
import dask_sk.registry

def read(source, request):
    for line in open(source.path):
        yield *line.strip().split("=")[::-1], None, None, None

dask_sk.registry.READERS._places["pairs"] = "registry:PAIRS"
known = {"suffixes": [".pairs"], "signatures": ()}
dask_sk.registry.PAIRS = SimpleNamespace(read=read, **known)
print([record[:2] for record in dask_sk.read_corpus("in.pairs")])
"""
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert output.strip() == "[('a superb story', 'pos'), ('an awful story', 'neg')]"
