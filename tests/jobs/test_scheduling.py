"""What dask sees of a job, and what is left when it ends."""

import threading
import time
from contextlib import nullcontext

import distributed
import numpy as np
import pytest
from corpora import make_reviews, texts_and_labels, write_csv
from dask.utils import key_split
from services.waiting import wait_for

import dask_sk
from dask_sk.index.counting import TileCounter
from dask_sk.jobs.runtime import cache
from dask_sk.jobs.runtime.session import Session
from dask_sk.solvers.operator import Vectors

PIECE = 8000
LOADS = []


class Watcher(distributed.SchedulerPlugin):
    """Each task's dependencies, the order in which tasks end, and the most at one time."""

    name = "watcher"

    def __init__(self, scheduler):
        self.scheduler, self.needs, self.ended, self.most = scheduler, {}, [], 0

    def transition(self, key, start, finish, *_, **__):
        tasks = self.scheduler.tasks
        self.most = max(self.most, sum(key_split(each) != "index" for each in tasks))
        if finish == "memory":
            self.needs[key] = {each.key for each in tasks[key].dependencies}
            self.ended.append(key_split(key))


@pytest.fixture
def watcher(cluster, client):
    cluster.scheduler.add_plugin(watcher := Watcher(cluster.scheduler))
    yield watcher
    cluster.scheduler.remove_plugin(watcher.name)


def held():
    return sum(shelf.size for shelf in cache._shelves.values())


@pytest.mark.slow
def test_tiles_are_one_graph_with_real_dependencies_in_bounded_windows(watcher, tmp_path):
    corpus = write_csv(tmp_path / "in.csv", make_reviews(64))
    result = dask_sk.kernel(corpus, store=tmp_path / "store", ngrams="5-6", tile_size=4)
    assert (result["tiles_computed"], result["tiles_reduced"]) == (2 * 136, 136)
    steps = watcher.ended
    assert {step: steps.count(step) for step in steps} == {"index": 32, "counts": 48, "reduce": 24}
    for (step, kernel, *where), needs in watcher.needs.items():
        needs = sorted((key_split(key), *key[1:]) for key in needs)
        if key_split(step) == "reduce":
            assert needs == [("counts", kernel, n, *where) for n in (5, 6)]
        elif key_split(step) == "counts":
            n, first, column = where
            partitions = {column, *range(first, min(first + 8, column + 1))}
            assert {need[:3] for need in needs} == {("index", kernel, n)}
            assert {int(need[3].partition("-")[0]) for need in needs} == partitions
    assert "index" in steps[steps.index("reduce") :], "the stages overlap"
    assert watcher.most < (48 + 24) / 2
    assert min(result["seconds"][step] for step in ("index", "tiles", "reduce")) > 0


@pytest.mark.slow
def test_every_task_of_a_fit_has_a_readable_name(watcher):
    dask_sk.StringKernelKDA(weighting="nb").fit(*texts_and_labels(20))
    assert set(watcher.ended) == {
        *("segments", "shards", "splits", "weighting", "features", "norms", "kernel", "fusion"),
        *("start", "extend", "multiply", "absorb", "measure", "checkpoint", "restore", "finish"),
        *("vectors", "coefficients", "weights", "sorting"),
    }


def test_a_failed_task_cancels_the_rest(cluster, client, monkeypatch, tmp_path):
    counted = []

    def count(_, rows):
        counted.append(rows)
        time.sleep(0.02)
        raise ZeroDivisionError

    monkeypatch.setattr(TileCounter, "count", count)
    corpus = write_csv(tmp_path / "in.csv", make_reviews(64))
    # The error is held, as in a notebook, and with it every frame of the job.
    with pytest.raises(ZeroDivisionError) as raised:
        dask_sk.kernel(corpus, store=tmp_path / "store", tile_size=2)
    wait_for(lambda: not cluster.scheduler.tasks)
    assert raised.traceback
    assert len(counted) < 80, "the whole job has 320 such tasks"


@pytest.mark.slow
@pytest.mark.parametrize("fault", [None, KeyboardInterrupt, MemoryError])
@pytest.mark.parametrize("on_cluster", [False, True])
@pytest.mark.parametrize("gram", ["tiles", "implicit"])
def test_cached_data_is_released_however_a_job_ends(request, monkeypatch, gram, on_cluster, fault):
    client = request.getfixturevalue("client") if on_cluster else None
    during, step = [], Vectors.advance

    def watched(*arguments):
        during.append(held())
        if fault and len(during) == 3:
            raise fault
        return step(*arguments)

    monkeypatch.setattr(Vectors, "advance", watched)
    with pytest.raises(fault) if fault else nullcontext():
        dask_sk.StringKernelKDA(gram=gram).fit(*texts_and_labels(30))
    assert (during[2] > 0, held()) == (True, 0)
    if client:
        wait_for(lambda: not client.cluster.scheduler.tasks)


def read(name, kept):
    return kept.get(name, lambda: LOADS.append(name) or np.zeros(PIECE, np.uint8)).size


def passes(session, name, pieces, spare):
    """A function that runs a pass over these pieces, and gives how many it had to load."""
    team = session.team([1] * pieces, spare * PIECE)

    def read_all(kept, some):
        return sum(read((name, at), kept) for at in some)

    def run():
        LOADS.clear()
        assert team.total("read", read_all, [], lambda *sizes: sum(sizes)) == PIECE * pieces
        return len(LOADS)

    return run


@pytest.fixture(params=["threads", "cluster"])
def sessions(request):
    """Two jobs on the same workers."""
    if request.param == "cluster":
        request.getfixturevalue("client")
    with Session() as first, Session() as second:
        yield first, second


def test_two_jobs_do_not_evict_each_other(sessions):
    first, second = (passes(job, name, 1, 10) for job, name in zip(sessions, "ab", strict=True))
    assert [first(), second(), first(), second()] == [1, 1, 0, 0]
    sessions[1].stage("other", abs, range(8))
    assert first() == 0
    sessions[1].__exit__(None, None, None)
    assert (first(), held()) == (0, PIECE)


def test_two_jobs_share_one_budget_and_the_later_one_streams():
    with Session() as one, Session() as other:
        first, second = passes(one, "a", 3, 4), passes(other, "b", 3, 4)
        assert [first(), second(), first(), second()] == [3, 3, 0, 2]
        assert held() == 4 * PIECE


def test_a_job_gives_up_only_what_anothers_tasks_need():
    with Session() as one, Session() as other:
        first = passes(one, "a", 4, 4)
        first()
        other.stage("large", abs, [0], spare=3 * PIECE)
        assert (held(), first()) == (3 * PIECE, 1)


def test_a_jobs_next_graph_drops_what_its_last_one_kept(sessions):
    assert (passes(sessions[0], "a", 1, 10)(), passes(sessions[0], "b", 1, 10)()) == (1, 1)
    assert held() == PIECE


def test_a_task_that_starts_after_its_job_has_ended_keeps_nothing():
    with Session() as session:
        late = session.graph().cache
    late.open()
    assert (read("a", late), held()) == (PIECE, 0)


def test_the_next_job_releases_what_a_lost_client_left(cluster):
    with distributed.Client(cluster) as lost:
        abandoned = Session()
        passes(abandoned, "a", 1, 10)()
    wait_for(lambda: lost.id not in cluster.scheduler.clients)
    assert held() == PIECE
    with distributed.Client(cluster), Session() as session:
        assert session.client
        assert held() == 0
    abandoned.__exit__(None, None, None)


@pytest.mark.slow
def test_fits_in_two_threads_equal_one_alone():
    texts, labels = texts_and_labels(60)
    models = [dask_sk.StringKernelKDA(ngram_range=n, gram="implicit") for n in (3, 4)]
    alone = [model.fit(texts, labels).decision_function(texts) for model in models]
    threads = [threading.Thread(target=model.fit, args=(texts, labels)) for model in models]
    for model in models:
        del model._model
    for act in (threading.Thread.start, threading.Thread.join):
        list(map(act, threads))
    np.testing.assert_array_equal([model.decision_function(texts) for model in models], alone)
