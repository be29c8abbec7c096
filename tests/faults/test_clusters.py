import asyncio
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import distributed
import numpy as np
import psutil
import pytest
from corpora import make_reviews, read_csv, texts_and_labels, write_csv
from faults.rig import Rig

import dask_sk
from dask_sk import InputError
from dask_sk.jobs.forms import base
from dask_sk.jobs.runtime.workers import check_they_see

PIECE = re.compile(r"^(kernels/.*|forests/.*/postings)/c\.0")

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("rig"))
    rig.ready()
    yield rig
    rig.close()


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_dask_commands_give_a_local_clusters_model(shell, tmp_path, reviews, preset):
    dask, file = Path(sys.executable).with_name("dask"), tmp_path / "scheduler.json"
    where = ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", f"--scheduler-file={file}"]
    commands = (["scheduler", "--port=0"], ["worker", "--nworkers=2", "--nthreads=2"])
    servers = [
        subprocess.Popen([dask, *words, *where], start_new_session=True) for words in commands
    ]
    try:
        train = ("train", reviews, "--preset", preset, "--tile-size", 70, "--model")
        local = shell(*train, tmp_path / "local", "--workers", 2)
        assert (local.status, "Dashboard: http://127.0.0.1:" in local.err) == (0, True)
        with distributed.Client(scheduler_file=str(file), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        assert shell(*train, tmp_path / "remote", "--scheduler", address).status == 0
    finally:
        for server in servers:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()
    # The header names the weights by their checksums.
    assert (tmp_path / "local/model.json").read_text() == (
        tmp_path / "remote/model.json"
    ).read_text()


def test_a_local_cluster_stays_on_loopback_and_ctrl_c_leaves_nothing(tmp_path):
    corpus = write_csv(tmp_path / "corpus.csv", make_reviews(1200))
    (tmp_path / "tmp").mkdir()
    words = ["evaluate", corpus, "--preset", "paper", "--workers", "1", "--tile-size", "10"]
    client = psutil.Popen(
        [sys.executable, "-m", "dask_sk", *words],
        env={**os.environ, "TMPDIR": str(tmp_path / "tmp")},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not list(tmp_path.glob("tmp/dask-sk-*/index")):
        assert client.poll() is None
        time.sleep(0.05)
    family = [client, *client.children(recursive=True)]
    sockets = [each for process in family for each in process.net_connections()]
    os.killpg(client.pid, signal.SIGINT)
    errors = client.communicate()[1]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    assert (client.returncode, "Traceback" in errors) == (130, False), errors
    assert not list(tmp_path.glob("tmp/dask-sk-*"))


@pytest.mark.parametrize("gram", ["tiles", "implicit"])
def test_the_estimator_uses_the_current_client_and_streaming_changes_nothing(
    rig, monkeypatch, gram
):
    texts, labels = texts_and_labels(80)
    model = dask_sk.StringKernelKDA(gram=gram, tile_size=30)

    def fit_on_the_workers():
        """The scores, and the most times that the workers read one piece of the kernel."""
        (rig.folder / "reads").write_text("")
        with distributed.Client(scheduler_file=str(rig.file)):
            scores = model.fit(texts, labels).decision_function(texts)
        reads = (rig.folder / "reads").read_text().splitlines()
        return scores, max(Counter(filter(PIECE.search, reads)).values())

    on_threads = model.fit(texts, labels).decision_function(texts)
    cached, cached_reads = fit_on_the_workers()
    real = base.with_solving
    monkeypatch.setattr(base, "with_solving", lambda *each: real(*each)._replace(cache_bytes=5000))
    streamed, streamed_reads = fit_on_the_workers()
    assert 2 * cached_reads < streamed_reads > 10
    np.testing.assert_array_equal(streamed, cached)
    np.testing.assert_array_equal(cached, on_threads)


def test_workers_predict_a_stream_in_order(rig, monkeypatch, tmp_path, reviews):
    monkeypatch.setattr("dask_sk.jobs.prediction.projecting.BATCH_DOCUMENTS", 7)
    texts, labels = texts_and_labels(240)
    model = dask_sk.StringKernelKDA().fit(texts, labels)
    model.save(tmp_path / "model")
    dask_sk.predict(tmp_path / "model", reviews, output=tmp_path / "o.csv", scheduler_file=rig.file)
    scores = [float(row["score"]) for row in read_csv(tmp_path / "o.csv")]
    np.testing.assert_allclose(scores, model.decision_function(texts), atol=1e-12)


def test_a_store_that_the_workers_cannot_see_is_reported_first(rig, reviews):
    with pytest.raises(InputError, match="cannot see memory://only-here"):
        dask_sk.kernel(reviews, store="memory://only-here", scheduler_file=rig.file)


def test_a_worker_s_missing_bucket_is_not_taken_for_its_death():
    failure = dask_sk.MissingFileError("The bucket does not exist")
    folder = Mock(read=Mock(side_effect=[None, failure, None]))
    client = Mock(run=lambda function, *given, **_: {"w": _result_or_error(function, *given)})
    with pytest.raises(InputError, match=r"at w cannot see .*bucket does not exist"):
        check_they_see(client, folder, "model.json")


def _result_or_error(function, *arguments):
    try:
        return function(*arguments)
    except OSError as error:
        return error


def test_an_asynchronous_client_gets_a_message_whose_remedy_works(rig):
    async def fit():
        model, data = dask_sk.StringKernelKDA(), texts_and_labels(30)
        async with distributed.Client(scheduler_file=str(rig.file), asynchronous=True):
            with pytest.raises(InputError, match=r"asynchronous.*asyncio\.to_thread"):
                model.fit(*data)
            return (await asyncio.to_thread(model.fit, *data)).score(*data)

    assert asyncio.run(fit()) == 1


@pytest.mark.parametrize("on_workers", [False, True])
def test_predict_keeps_the_model_that_it_opened(rig, monkeypatch, tmp_path, reviews, on_workers):
    monkeypatch.setattr("dask_sk.jobs.prediction.projecting.BATCH_DOCUMENTS", 7)
    texts, labels = texts_and_labels(240)
    old = dask_sk.StringKernelKDA().fit(texts, labels)
    old.save(folder := tmp_path / "model")
    os.mkfifo(pipe := tmp_path / "pipe")
    where = {"scheduler_file": rig.file} if on_workers else {}
    with ThreadPoolExecutor() as pool:
        job = pool.submit(dask_sk.predict, folder, pipe, output=tmp_path / "o.csv", **where)
        with pipe.open("wb") as stream:
            dask_sk.StringKernelKDA().fit(texts[:50], labels[1:51]).save(folder)
            stream.write(reviews.read_bytes())
        job.result()
    scores = [float(row["score"]) for row in read_csv(tmp_path / "o.csv")]
    np.testing.assert_allclose(scores, old.decision_function(texts), atol=1e-12)


def test_a_worker_on_another_version_is_reported_first(rig, monkeypatch, tmp_path, reviews):
    monkeypatch.setattr(dask_sk, "__version__", "99.0")
    with pytest.raises(InputError, match=r"The worker at .* and the client has 99\.0"):
        dask_sk.kernel(reviews, store=tmp_path / "store", scheduler_file=rig.file)
    assert not (tmp_path / "store").exists()
