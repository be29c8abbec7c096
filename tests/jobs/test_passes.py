"""A solve on a cluster: where its vectors go, and that the workers change no bit of it."""

from collections import Counter
from functools import partial

import distributed
import numpy as np
import pytest
from clusters import local_cluster
from corpora import make_reviews, texts_and_labels, write_csv
from dask.sizeof import sizeof
from dask.utils import key_split
from hypothesis import given
from hypothesis import strategies as st

import dask_sk
from dask_sk.jobs.forms import indexing
from dask_sk.jobs.forms.vectors import CheckpointedVectors
from dask_sk.jobs.runtime.team import Slot, place
from dask_sk.solvers import iteration

TEXTS, LABELS = texts_and_labels(400)

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    """So that a small corpus has many slices and shards."""
    monkeypatch.setattr(iteration, "_LEAST_CHUNK", 8)
    monkeypatch.setattr(indexing, "_SHARD_CHARACTERS", (3000, 3000))


def scores(kind=dask_sk.StringKernelKDA, **options):
    """With a share, it is fitted with weights and vectors."""
    chance, given = np.random.default_rng(0), {}
    if "embed_share" in options:
        given = {"sample_weight": chance.uniform(0, 3, 400), "vectors": chance.random((400, 150))}
    model = kind(tile_size=70, **options).fit(TEXTS, LABELS, **given)
    return model.decision_function(TEXTS, given.get("vectors"))


def at_each_pass(monkeypatch, act):
    advance = CheckpointedVectors.advance

    def watched(vectors, steps):
        act(vectors, len(vectors._history))
        return advance(vectors, steps)

    monkeypatch.setattr(CheckpointedVectors, "advance", watched)


class Traffic(distributed.SchedulerPlugin):
    """The tasks that each worker ran, and the bytes that it sent and received for them."""

    def __init__(self, scheduler):
        self.scheduler, self.ran, self.moved, self._made, self._seen = (
            scheduler,
            set(),
            Counter(),
            {},
            set(),
        )

    def transition(self, key, start, finish, *_, worker=None, **__):
        if (start, finish) != ("processing", "memory"):
            return
        self._made[key] = worker
        self.ran.add((key_split(key), worker))
        for needed in self.scheduler.tasks[key].dependencies:
            if self._made[needed.key] != worker and (needed.key, worker) not in self._seen:
                self._seen.add((needed.key, worker))
                self.moved.update(dict.fromkeys([worker, self._made[needed.key]], needed.nbytes))


@pytest.mark.parametrize(
    "options",
    [
        {"gram": "tiles"},
        {"weighting": "nb"},
        {"kind": dask_sk.StringKernelSVC, "gram": "implicit", "embed_share": 0.3},
        {"kind": dask_sk.StringKernelRidgeClassifier, "gram": "tiles", "embed_share": 0.3},
    ],
    ids=str,
)
def test_workers_that_come_and_go_take_work_and_change_no_bit(monkeypatch, options):
    expected = scores(**options)
    with (
        local_cluster(n_workers=2, threads_per_worker=2) as cluster,
        cluster.get_client() as client,
    ):
        cluster.scheduler.add_plugin(traffic := Traffic(cluster.scheduler))
        first = set(client.nthreads())

        def change(_, done):
            if done == 2:
                cluster.scale(4)
                client.wait_for_workers(4)
            if done == 9:
                lost = {"address": min(first), "stimulus_id": "lost"}
                cluster.sync(cluster.scheduler.remove_worker, **lost)

        at_each_pass(monkeypatch, change)
        np.testing.assert_array_equal(scores(**options), expected)
    for step in ("multiply", "absorb"):
        assert len({worker for name, worker in traffic.ran if name == step} - first) == 2


def test_with_eight_workers_none_moves_over_six_vectors_a_pass(monkeypatch):
    texts, labels = texts_and_labels(8000)
    monkeypatch.setattr(indexing, "_SHARD_CHARACTERS", (60_000, 60_000))
    with local_cluster(n_workers=8, threads_per_worker=1) as cluster, cluster.get_client():
        cluster.scheduler.add_plugin(traffic := Traffic(cluster.scheduler))
        moved, gathered, gather = [], [], distributed.Client.gather

        def watch(_, done):
            moved.append(traffic.moved.copy())
            gathered.append(0)
            if done == 12:
                raise KeyboardInterrupt

        def counted(*given):
            results = gather(*given)
            gathered[-1:] = [sum(gathered[-1:]) + sizeof(results)]
            return results

        at_each_pass(monkeypatch, watch)
        monkeypatch.setattr(distributed.Client, "gather", counted)
        with pytest.raises(KeyboardInterrupt):
            dask_sk.StringKernelKDA(gram="implicit").fit(texts, labels)
    each_pass = [size / 4 / (8 * 8000) for size in (moved[-1] - moved[-5]).values()]
    assert (len(each_pass), min(each_pass) > 2, max(each_pass) < 6) == (8, True, True)
    assert 0 < gathered[-2] < 1.1 * iteration.MOST_CHUNKS * 35 * 3 * 8


def test_only_the_latest_checkpoint_is_kept_and_a_damaged_one_is_passed_over(monkeypatch, tmp_path):
    monkeypatch.setattr("dask_sk.jobs.forms.vectors._CHECKPOINT_PASSES", 12)
    corpus = write_csv(tmp_path / "in.csv", make_reviews(400))
    train = partial(
        dask_sk.train,
        corpus,
        preset="paper",
        gram="implicit",
        tolerance=1e-10,
        alpha=1e-5,
        ngrams=(2, 6),
        store=tmp_path / "store",
    )
    passes, sizes = train(model=tmp_path / "expected")["passes"], {}

    def stop(_, done):
        sizes[done] = dask_sk.status(tmp_path / "store")["sections"]["work"]
        if done == 50:
            raise KeyboardInterrupt

    for is_damaged in (False, True):
        with monkeypatch.context() as patch:
            at_each_pass(patch, stop)
            with pytest.raises(KeyboardInterrupt):
                train(model=tmp_path / "model")
        assert dask_sk.status(tmp_path / "store")["unfinished_passes"] == 48
        # Only the few inner products of each pass add up.
        assert 0 < sizes[49] - sizes[37] < 1000 * 12
        if is_damaged:
            next((tmp_path / "store").glob("work/solve-*/48-*/0-*/0/c.0.0")).write_bytes(b"x" * 9)
        assert train(model=tmp_path / "model")["passes"] == passes - 48 * (not is_damaged)
        ours, theirs = (
            (tmp_path / name / "model.json").read_text() for name in ("model", "expected")
        )
        assert ours == theirs


@pytest.mark.parametrize("stop_at", [5, 18, 70])
def test_a_stopped_svm_continues_to_the_same_model(monkeypatch, tmp_path, reviews, stop_at):
    options = {"preset": "paper", "learner": "svm", "alpha": 0.01}
    train = partial(dask_sk.train, reviews, store=tmp_path / "store", **options)
    passes = train(model=tmp_path / "expected")["passes"]

    def stop(_, done):
        if done == stop_at:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        at_each_pass(patch, stop)
        with pytest.raises(KeyboardInterrupt):
            train(model=tmp_path / "model")
    assert train(model=tmp_path / "model")["passes"] < passes
    ours, theirs = ((tmp_path / name / "model.json").read_text() for name in ("model", "expected"))
    assert ours == theirs


@pytest.mark.parametrize("least", [None, 3])
def test_an_adaptive_cluster_grows_from_no_workers(tmp_path, reviews, least):
    with local_cluster(n_workers=0, threads_per_worker=1) as cluster, cluster.get_client():
        cluster.adapt(minimum=0, maximum=4, interval="50ms", wait_count=200)
        assert dask_sk.plan(reviews, min_workers=least)["workers"] >= (least or 1)
        assert dask_sk.train(reviews, model=tmp_path / "model")["passes"] > 0
        assert "wanted" not in set(map(key_split, cluster.scheduler.tasks))


def test_min_workers_needs_a_scheduler(cli, reviews):
    ran = cli("evaluate", reviews, "--min-workers", 2)
    assert (ran.status, "needs --scheduler" in ran.err) == (2, True)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=40), st.integers(1, 6))
def test_pieces_stay_with_their_workers_until_those_change(costs, count):
    slots = [Slot(str(at), 0) for at in range(count + 1)]
    first = place(costs, slots[:-1], {})
    grown, shrunk = place(costs, slots, first), place(costs, slots[1:], first)
    for homes, among in ((first, count), (grown, count + 1), (shrunk, count)):
        loads = np.bincount([int(homes[at].worker) for at in range(len(costs))], costs)
        assert loads.max() <= sum(costs) / among + max(costs)
    assert slots[0] not in shrunk.values()
    stayed = sum(costs[at] for at in first if first[at] == grown[at])
    assert stayed >= count * (sum(costs) / (count + 1) - 2 * max(costs))
