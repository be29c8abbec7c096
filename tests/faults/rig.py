"""A scheduler, workers and clients in processes of their own, and a trap that signals one.

They are forked from a process that has the libraries loaded, so each starts in a moment.
"""

import json
import multiprocessing
import os
import re
import signal
import time
from contextlib import suppress
from pathlib import Path

import dask
import distributed

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        "dask_sk.api.train",
        "dask_sk.api.kernel",
        "dask_sk.cli.app",
        "dask.cli",
        "zarr",
        "scipy.linalg",
    ]
)


class Rig:
    def __init__(self, folder, worker_ttl="5 minutes"):
        self.folder, self._processes = folder, []
        self._config = {
            "distributed.comm.timeouts.connect": "4s",
            "distributed.scheduler.worker-ttl": worker_ttl,
        }
        self.file = folder / "scheduler.json"
        self.scheduler, self.workers = None, []

    def _start(self, role, *words):
        log = self.folder / f"{role}-{len(self._processes)}.log"
        arguments = (self.folder, self._config, role, list(map(str, words)), log)
        process = _CONTEXT.Process(target=_main, args=arguments)
        process.start()
        process.log = log
        self._processes.append(process)
        return process

    def ready(self):
        """Replace whatever has died, and wait for two idle workers."""
        if not (self.scheduler and self.scheduler.is_alive()):
            self.close()
            self.file.unlink(missing_ok=True)
            where = ("--host", "127.0.0.1", "--port", 0, "--dashboard-address", "127.0.0.1:0")
            self.scheduler = self._start("scheduler", *where, "--no-dashboard", *self.address)
        self.workers = [each for each in self.workers if each.is_alive()]
        while len(self.workers) < 2:
            where = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
            options = ("--no-nanny", "--nthreads", 1, *self.address)
            self.workers.append(self._start("worker", *where, *options))
        with distributed.Client(scheduler_file=str(self.file), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            while any(client.run(lambda dask_worker: dask_worker.state.executing_count).values()):
                time.sleep(0.05)

    @property
    def address(self):
        return "--scheduler-file", self.file

    def client(self, *words):
        return self._start("client", *words)

    def arm(self, pattern, count, victim, number=signal.SIGKILL):
        """At the ``count``-th step that matches, signal the client, scheduler or that worker."""
        (self.folder / "steps").write_text("")
        (self.folder / "sprung").unlink(missing_ok=True)
        (self.folder / "trap").write_text(json.dumps([pattern, count, victim, int(number)]))

    def disarm(self):
        """The steps that ended while the trap was set. It must have sprung."""
        (self.folder / "trap").unlink()
        assert (self.folder / "sprung").exists()
        return (self.folder / "steps").read_text().splitlines()

    def close(self):
        for process in self._processes:
            process.kill()
            process.join()


def _main(folder, config, role, words, log):
    from dask_sk.cli.app import app

    descriptor = os.open(log, os.O_WRONLY | os.O_CREAT)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    (folder / f"{role}.pid").write_text(str(os.getpid()))
    dask.config.set(config)
    _set_trap(folder)
    if role == "client":
        app(words)
    else:
        from distributed.cli import dask_scheduler, dask_worker

        (dask_scheduler if role == "scheduler" else dask_worker).main(words)


def _set_trap(folder):

    from dask_sk.jobs.forms import descending, implicit, tiles
    from dask_sk.sequences import products
    from dask_sk.storage.folder import Folder

    def watch(owner, name, describe):
        original = getattr(owner, name)

        def watched(*arguments, **keywords):
            step = describe(*arguments)
            _maybe_spring(folder, step)
            result = original(*arguments, **keywords)
            with open(folder / "steps", "a") as steps:
                steps.write(f"{step}\n")
            return result

        setattr(owner, name, watched)

    def read(place, key, original=Folder.read):
        with open(folder / "reads", "a") as reads:
            reads.write(f"{key}\n")
        return original(place, key)

    Folder.read = read
    watch(Folder, "write", lambda place, key, *_: f"{place}/{key}")
    watch(tiles, "multiply_tile", lambda *_: "multiply")
    watch(implicit, "collect", lambda *_: "multiply")
    watch(products, "fill_tables", lambda *_: "multiply")
    descending.TASK_SECONDS = 0
    watch(descending, "advance", lambda *_: "multiply in an epoch")


def _maybe_spring(folder, step):
    with suppress(FileNotFoundError, FileExistsError):
        pattern, count, victim, number = json.loads((folder / "trap").read_text())
        done = (folder / "steps").read_text().splitlines()
        if re.search(pattern, step) and sum(bool(re.search(pattern, s)) for s in done) >= count:
            (folder / "sprung").touch(exist_ok=False)
            pid = os.getpid() if victim == "worker" else Path(folder, f"{victim}.pid").read_text()
            os.kill(int(pid), number)
