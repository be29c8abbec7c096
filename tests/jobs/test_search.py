"""Every method of search gives what a plain kernel matrix does."""

import random
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pytest
import reference
from clusters import small_cluster
from corpora import texts_and_labels
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from dask_sk.errors import PlanError
from dask_sk.inference import FeatureMap
from dask_sk.inference.kernels import KERNELS, Kernel, ngram_keys
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.search import layout, planning
from dask_sk.jobs.search.searching import Search, Side
from dask_sk.search import copies, keepers, methods
from dask_sk.storage import searches
from dask_sk.storage.corpus import Corpus

METHODS = {kind.name: kind for kind in planning.METHODS}
NGRAMS = (3, 5)


def near_copies(count, seed):
    """Texts of many lengths, and edits, repetitions and copies of them. Some have no n-gram."""
    chance = random.Random(seed)
    words = ["".join(chance.choices("abcde한글", k=chance.randint(1, 5))) for _ in range(60)]
    texts = [[], [], ["ab"], ["AB"], ["a" * 300], ["a" * 200, "b"]]
    while len(texts) < count:
        old, new = chance.choice(texts), chance.choices(words, k=chance.choice([1, 2, 8, 30]))
        at = chance.randint(0, len(old))
        texts.append(
            chance.choice([new, old, old[:at] + new[:1] + old[at:], old[at:], old + old[:at]])
        )
    chance.shuffle(texts)
    return list(map(" ".join, texts))


def matrix(ours, theirs=None, name="presence", ngrams=NGRAMS):
    """The kernel, with 1 for equal texts, and 0 between a document and itself."""
    columns = ours if theirs is None else theirs
    counts = reference.kernel(ours, columns, name, ngrams, normalize=False)
    left, top = (
        [max(reference.kernel([t], None, name, ngrams, False).item(), 1.0) for t in side]
        for side in (ours, columns)
    )
    values = counts / np.sqrt(np.outer(left, top))
    values[np.array([[a.lower().split() == b.lower().split() for b in columns] for a in ours])] = 1
    return values * (1 - np.eye(*values.shape) * (theirs is None))


def expected(values, threshold, top=None):
    """(row, other, value), by row and then from the best."""
    found = []
    for row, each in enumerate(values.tolist()):
        best = sorted(
            (-value, other) for other, value in enumerate(each) if value and value >= threshold
        )
        found += [(row, other, -value) for value, other in best[:top]]
    return found


def listed(runs):
    return [each for run in runs for each in zip(*(part.tolist() for part in run), strict=True)]


@contextmanager
def search(ours, theirs=None, name="presence", ngrams=NGRAMS, store=None, sides=((), ())):
    features = FeatureMap(name, ngrams)
    with Session(place=store) as session:
        corpora = [Corpus(texts, features.preparation) for texts in (ours, theirs) if texts]
        both = zip(map(session.enter_context, corpora), sides, strict=False)
        yield Search(session, features, *(Side(corpus, *more) for corpus, more in both))


@pytest.fixture
def small_pieces(monkeypatch):
    """Several of every kind of block, tile and run, and neighbours that spill to a file."""
    monkeypatch.setattr(layout, "_FEW_CHARACTERS", 1)
    monkeypatch.setattr(methods, "TILE_SIZE", 40)
    monkeypatch.setattr(keepers, "_PAIRS_AT_ONCE", 20)
    monkeypatch.setattr(copies, "_AT_ONCE", 50)
    monkeypatch.setattr(searches, "_MOST_IN_MEMORY", 1000)


@pytest.fixture(params=METHODS)
def method(request, monkeypatch, small_pieces):
    """The quickest method, whatever its cost, wherever it can serve."""
    cost = lambda _, one: planning.Cost(one.method.name != request.param, 0)  # noqa: E731
    monkeypatch.setattr(planning, "_cost", cost)
    return request.param


@pytest.mark.parametrize("name", reference.KERNELS)
def test_pairs_and_groups_are_those_of_the_matrix(method, name):
    values = matrix(texts := near_copies(160, seed=len(name)), name=name)
    with search(texts, name=name) as found:
        for threshold in (0.3, 0.5, 0.8, 0.95, 1):
            assert listed(found.pairs(threshold)) == expected(np.triu(values), threshold)
            assert found.work["method"] == method
            assert found.work["tasks_computed"] > 3
        for threshold in (0.6, 0.9):
            groups = connected_components(values >= threshold)[1].tolist()
            assert found.groups(threshold).tolist() == list(map(groups.index, groups))


@pytest.mark.parametrize("name", reference.KERNELS)
def test_the_nearest_are_those_of_the_matrix(method, name):
    values = matrix(texts := near_copies(120, seed=1), name=name)
    with search(texts, name=name) as found:
        for top, threshold in [(1, 0), (4, 0), (3, 0.4), (500, 0.2)]:
            assert listed(found.nearest(top, threshold)) == expected(values, threshold, top)


@pytest.mark.parametrize("name", reference.KERNELS)
def test_a_search_among_another_corpus(method, name):
    texts = near_copies(170, seed=2)
    values = matrix(ours := texts[:60], theirs := texts[60:], name)
    with search(ours, theirs, name) as found:
        assert listed(found.pairs(0.5)) == expected(values, 0.5)
        assert listed(found.nearest(3)) == expected(values, 0, 3)
        assert found.matched(0.8).tolist() == (values.max(axis=1) >= 0.8).tolist()


@pytest.mark.parametrize("is_square", [True, False])
def test_only_chosen_rows_of_other_folds_are_neighbours(method, is_square):
    texts, chance = near_copies(120, seed=3), np.random.default_rng(0)
    folds, (ours, theirs) = chance.integers(3, size=120), chance.random((2, 120)) < 0.7
    theirs, other = (ours, None) if is_square else (theirs, texts)
    values = matrix(texts, other) * np.outer(ours, theirs) * (folds[:, None] != folds)
    sides = [(np.flatnonzero(rows), folds) for rows in (ours, theirs)]
    with search(texts, other, sides=sides) as found:
        assert listed(found.nearest(3, 0.1)) == expected(values, 0.1, 3)


def test_a_pair_just_at_the_threshold_is_found(method):
    letters = [chr(0x4E00 + at) for at in range(200)]
    # Sets of 100 and 64, of which one holds the other; and two of 25 that share 20.
    texts = [letters[:100], letters[:64], letters[100:125], letters[105:130]]
    with search(list(map("".join, texts)), ngrams=(1, 1)) as found:
        assert listed(found.pairs(0.8)) == [(0, 1, 0.8), (2, 3, 0.8)]
        assert not listed(found.pairs(0.8000001))


def test_a_group_with_more_pairs_than_a_run_holds(method):
    texts = [f"the same long sentence in every row, and then the number {n}" for n in range(1200)]
    with search([*texts, "something else"]) as found:
        assert found.groups(0.8).tolist() == [0] * 1200 + [1200]
        assert sum(len(run.rows) for run in found.pairs(0.8)) == 1200 * 1199 // 2


_TEXTS = st.lists(st.text("ab 😀", max_size=12), min_size=1, max_size=12)


@pytest.mark.parametrize("kind", METHODS)
@settings(max_examples=25)
@given(_TEXTS, st.none() | _TEXTS, st.sampled_from(reference.KERNELS), st.floats(0.01, 1))
def test_any_small_corpus(kind, ours, theirs, name, threshold):
    values = matrix(ours, theirs, name, (2, 3))
    with pytest.MonkeyPatch.context() as patch, search(ours, theirs, name, (2, 3)) as found:
        patch.setattr(planning, "_cost", lambda _, x: planning.Cost(x.method.name != kind, 0))
        pairs = values if theirs else np.triu(values)
        assert listed(found.pairs(threshold)) == expected(pairs, threshold)
        assert listed(found.nearest(2)) == expected(values, 0, 2)


def test_a_kernel_of_other_substrings(monkeypatch):
    def both_ways(codes, n):
        return np.array([ngram_keys(codes, n), ngram_keys(codes[::-1], n)[::-1]])

    monkeypatch.setitem(KERNELS, "mirrored", Kernel(np.sign, substrings=both_ways))
    with search(["abcdefg", "other", "gfedcba"], name="mirrored") as found:
        assert listed(found.pairs(0.9)) == [(0, 2, 1)]


def test_copies_are_searched_once():
    with search(["one and the same text"] * 100_000 + ["another"]) as found:
        assert Counter(found.groups(0.8).tolist()) == {0: 100_000, 100_000: 1}
        assert listed(found.nearest(1))[:3] == [(0, 1, 1), (1, 0, 1), (2, 0, 1)]
        with pytest.raises(PlanError, match=r"4,999,950,000 pairs.*Even --threshold 1.*--groups"):
            found.pairs(0.8, most=10**9)


@pytest.mark.parametrize("share", [0.05, 0.99], ids=["by the sample", "by the count"])
def test_too_many_pairs_are_refused_with_a_threshold_that_fits(tmp_path, share):
    texts, _ = texts_and_labels(300)
    most = int(share * len(expected(np.triu(matrix(texts)), 0.2)))
    with search(texts, store=tmp_path) as found:
        with pytest.raises(PlanError, match="Try --threshold") as refusal:
            found.pairs(0.2, most)
        assert ("at least" in str(refusal.value)) == (share < 0.5)
        assert not list(tmp_path.rglob("pairs"))
        threshold = float(str(refusal.value).split("--threshold ")[1].split(",")[0])
        assert 0 < len(listed(found.pairs(threshold, most))) <= most


def interrupt(texts, store, threshold=0.5):
    with pytest.raises(KeyboardInterrupt), search(texts, store=store) as found:  # noqa: PT012
        found.pairs(threshold)
        raise KeyboardInterrupt
    return found.work["tasks_computed"]


def test_a_rerun_does_only_what_is_missing_or_damaged(method, tmp_path):
    tasks = interrupt(texts := near_copies(160, seed=4), tmp_path)
    first, second = sorted(tmp_path.glob("work/*/pairs/*/0/c.0"))[:2]
    first.unlink()
    for file in (second, *tmp_path.glob("work/*/blocks/0/*/c.*")):
        file.write_bytes(file.read_bytes()[::-1])
    with search(texts, store=tmp_path) as found:
        assert listed(found.pairs(0.5)) == expected(np.triu(matrix(texts)), 0.5)
        assert found.work == {"method": method, "tasks_computed": 2, "tasks_reused": tasks - 2}
    assert not list(tmp_path.glob("work/search-*"))


def test_work_serves_only_the_same_search(small_pieces, tmp_path):
    interrupt(texts := near_copies(100, seed=5), tmp_path)
    for other, name, threshold in [
        (texts[::-1], "presence", 0.5),
        (texts, "spectrum", 0.5),
        (texts, "presence", 0.4),
    ]:
        with search(other, name=name, store=tmp_path) as found:
            assert listed(found.pairs(threshold)) == expected(
                np.triu(matrix(other, name=name)), threshold
            )
            assert not found.work["tasks_reused"]


def test_on_a_cluster(method):
    values = matrix(texts := near_copies(100, seed=6))
    with small_cluster() as client, client.as_current(), search(texts) as found:
        assert listed(found.nearest(3, 0.3)) == expected(values, 0.3, 3)
        assert found.session.client is client
