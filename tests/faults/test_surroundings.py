"""Clusters, caches and storage that are not as the client's own machine."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import distributed
import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import dask_sk
from dask_sk.jobs.runtime import graph
from dask_sk.jobs.runtime.session import Session

LOOPBACK = ["--dashboard-address=127.0.0.1:0", "--no-dashboard"]
WITHOUT_DASK_SK = "import sys; sys.modules['dask_sk'] = None"
# It gives only the answer of another Python. With the real one, no bytecode of ours would run.
ANOTHER_PYTHON = """
import sys, types, dask_sk.jobs.runtime.workers as workers
workers.sys = types.SimpleNamespace(version_info=types.SimpleNamespace(major=3, minor=99))
"""
LOOP = """
from dask_sk.compute.jit import compiled

@compiled
def twice(number):
    return 2 * number

print(twice(21), sum(twice.stats.cache_hits.values()))
"""

pytestmark = pytest.mark.slow


@pytest.fixture
def start(tmp_path):
    """Start a scheduler and a worker, each after some code, and give the scheduler's file."""
    file = tmp_path / "scheduler.json"

    def start(scheduler="", worker="", where=("--host=127.0.0.1",)):
        roles = [(scheduler, "scheduler", "--port=0", "--host=127.0.0.1")]
        roles += [(worker, "worker", "--no-nanny", "--nthreads=1", *where)] * (worker is not None)
        for code, *words in roles:
            code += "\nfrom dask.cli import run_cli; run_cli()"
            command = [sys.executable, "-c", code, *words, *LOOPBACK, f"--scheduler-file={file}"]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        while not file.exists():
            time.sleep(0.1)
        return file

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ({"scheduler": WITHOUT_DASK_SK, "worker": None}, "The scheduler has no dask-sk"),
        ({"worker": WITHOUT_DASK_SK}, "has no dask-sk"),
        ({"worker": ANOTHER_PYTHON}, "runs Python 3.99"),
    ],
    ids=["scheduler", "worker", "python"],
)
def test_a_cluster_with_other_software_is_refused_at_once(start, shell, reviews, code, message):
    ran = shell("evaluate", reviews, "--scheduler-file", start(**code), timeout=60)
    assert (ran.status, message in ran.err, "Traceback" in ran.err) == (2, True, False), ran.err


def test_a_worker_with_a_host_name_may_cache(start):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    home = f"tcp://localhost:{port}"
    file = start(where=[f"--listen-address=tcp://127.0.0.1:{port}", f"--contact-address={home}"])
    with distributed.Client(scheduler_file=str(file)), Session() as session:
        team = session.team([1.0], 7)
        assert team.total("budget", lambda cache, _: cache.budget, (), lambda *each: each) == (7,)


def test_a_job_whose_workers_have_gone_says_so(monkeypatch, caplog):
    monkeypatch.setattr(graph, "_QUIET_SECONDS", 0.2)
    where = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, processes=False, **where) as cluster,
        distributed.Client(cluster) as client,
        Session() as session,
    ):
        tasks = session.graph()
        cluster.scale(0)
        while client.nthreads():
            time.sleep(0.1)
        cluster.loop.add_callback(cluster.loop.call_later, 2, cluster.scale, 1)
        assert list(tasks.map("late", abs, [-1])) == [1]
    assert caplog.text.count("Waiting for a worker, since all have gone") == 1


@pytest.fixture
def run_loop(tmp_path):
    """Compile and run a loop in a new process, and give how often it came from the cache."""
    (tmp_path / "loop.py").write_text(LOOP)

    def run(before="", **settings):
        settings = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache"), **settings}
        command = [sys.executable, "-c", f"{before}\nimport loop"]
        done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
        assert done.stdout.startswith("42 "), done.stderr
        return int(done.stdout.split()[1])

    return run


def test_each_cpu_has_files_of_its_own_in_the_cache(run_loop, tmp_path):
    assert [run_loop(), run_loop(NUMBA_CPU_NAME="generic"), run_loop()] == [0, 0, 1]
    assert len(list(tmp_path.glob("cache/*/loop*.nbi"))) == 2


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_an_empty_file_in_the_cache_is_compiled_again(run_loop, tmp_path, suffix):
    run_loop()
    next(tmp_path.glob(f"cache/*/loop*.{suffix}")).write_bytes(b"")
    assert [run_loop(), run_loop()] == [0, 1]


def test_a_cache_that_cannot_grow_stops_nothing(run_loop):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert [run_loop(full), run_loop(full)] == [0, 0]


def test_a_model_that_cannot_be_written_is_found_before_the_work(reviews, tmp_path):
    class ReadOnly(MemoryFileSystem):
        def pipe_file(self, *_, **__):
            raise PermissionError("it may only be read")

    fsspec.register_implementation("readonly", ReadOnly, clobber=True)
    with pytest.raises(dask_sk.InputError, match="may only be read"):
        dask_sk.train(reviews, model="readonly://models/new", store=tmp_path / "store")
    assert not (tmp_path / "store").exists()
