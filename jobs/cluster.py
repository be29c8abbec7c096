"""Starting a local cluster, or connecting to one that runs."""

import logging
import os
import signal
import socket
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from multiprocessing import resource_tracker
from typing import Any

import dask
import distributed
from dask.system import CPU_COUNT
from dask.utils import parse_bytes
from distributed.system import MEMORY_LIMIT
from threadpoolctl import threadpool_limits

from dask_sk.core.settings import whole_number
from dask_sk.errors import InputError
from dask_sk.jobs.progress import Progress
from dask_sk.jobs.runner import Resources, Runner

_LOOPBACK = "127.0.0.1"
_DASHBOARD_PORT = 8787
_MAX_LOCAL_WORKERS = 1024
_LEAST_MEMORY = 500_000_000
_LOCAL_CONFIG = {
    # With dask's own threshold, glibc maps and faults in every tile afresh.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 96 << 20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 << 20,
    "distributed.worker.profile.enabled": False,
}


@dataclass(frozen=True)
class ClusterOptions:
    """Where a job runs. With none of these, on the current client or on threads."""

    workers: int | None = None
    memory_limit: str | int | None = None
    scheduler: str | None = None
    scheduler_file: "str | os.PathLike[str] | None" = None

    def __post_init__(self) -> None:
        if self.scheduler and self.scheduler_file:
            raise InputError("Give --scheduler or --scheduler-file, not both.")
        if self.is_remote and self.is_local:
            raise InputError(
                "--workers and --memory-limit size a local cluster, so they do not go with "
                "--scheduler or --scheduler-file."
            )
        if self.is_local:
            self.local_resources()

    @property
    def is_remote(self) -> bool:
        return bool(self.scheduler or self.scheduler_file)

    @property
    def is_local(self) -> bool:
        return self.workers is not None or self.memory_limit is not None

    def local_resources(self) -> Resources:
        """By default a worker for each core, with 1 GB or more, sharing 4/5 of the memory."""
        usable = MEMORY_LIMIT * 4 // 5
        memory = None if self.memory_limit is None else _parse_memory(self.memory_limit)
        workers = self.workers
        if workers is None:
            workers = max(min(CPU_COUNT, usable // (memory or 10**9)), 1)
        workers = whole_number("--workers", workers, 1, _MAX_LOCAL_WORKERS)
        return Resources(workers, 1, memory or usable // workers)


def _parse_memory(value: str | int) -> int:
    try:
        memory = parse_bytes(value)
    except (ValueError, TypeError, OverflowError):
        memory = 0
    if memory < _LEAST_MEMORY:
        raise InputError(f"--memory-limit is {value!r}, but must be 500MB or more, such as 2GB.")
    return memory


class Cluster(ExitStack):
    """The workers of one job. Local ones start only when `runner` is first called.

    Where the options say nothing, ``local_by_default`` starts local workers.
    """

    def __init__(
        self, options: ClusterOptions, progress: Progress, local_by_default: bool = False
    ) -> None:
        super().__init__()
        self.was_asked_for = options.is_local or options.is_remote
        if local_by_default and not self.was_asked_for:
            options = ClusterOptions(workers=options.local_resources().workers)
        self._options, self.progress = options, progress
        self._runner: Runner | None = None

    @property
    def resources(self) -> Resources:
        if self._options.is_local:
            return self._options.local_resources()
        return self.runner().resources

    def runner(self) -> Runner:
        if self._runner is None:
            self._runner = self._start()
            # Spare BLAS threads spin between passes, on the cores that the tasks need.
            self.enter_context(threadpool_limits(1, "blas"))
        return self._runner

    def _start(self) -> Runner:
        options = self._options
        if not (options.is_local or options.is_remote):
            runner = Runner.current(self.progress)
        else:
            with self.progress.stage("cluster"):
                opening = _local(self.resources) if options.is_local else _remote(options)
                client = self.enter_context(opening)
                if not client.nthreads():
                    self.progress.say("Waiting for a worker to join the scheduler.")
                runner = Runner(client, self.progress)
            self.progress.say(f"Dashboard: {client.dashboard_link}")
        if not options.is_local:
            self.push(lambda kind, *_: None if kind else runner.release_memory())
        return runner


@contextmanager
def _local(resources: Resources) -> Iterator[Any]:
    if resources.workers * _LEAST_MEMORY // 2 > MEMORY_LIMIT:
        raise InputError(f"{resources.workers} workers do not fit this machine. Lower --workers.")
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_LOCAL_CONFIG))
        with _deaf_to_ctrl_c(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Port .* is already in use")
            cluster = distributed.LocalCluster(
                n_workers=resources.workers,
                threads_per_worker=resources.threads,
                memory_limit=resources.memory,
                host=_LOOPBACK,
                dashboard_address=f"{_LOOPBACK}:{_dashboard_port()}",
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
        yield stack.enter_context(distributed.Client(cluster, set_as_default=False))


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Workers inherit the blocked signal, and leave it to the client to stop them in order."""
    if sys.platform == "win32":
        yield
        return
    # Starting the tracker would unblock it.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _dashboard_port() -> int:
    """dask's usual port if it is free, and otherwise any."""
    with socket.socket() as trial:
        try:
            trial.bind((_LOOPBACK, _DASHBOARD_PORT))
        except OSError:
            return 0
    return _DASHBOARD_PORT


class _RemoteClient(distributed.Client):
    def __del__(self) -> None:
        """dask's own hangs, then prints a traceback, for a client that never connected."""


@contextmanager
def _remote(options: ClusterOptions) -> Iterator[Any]:
    file = options.scheduler_file and os.fspath(options.scheduler_file)
    if file and not os.path.isfile(file):
        raise InputError(f"There is no scheduler file at {file}. Start the scheduler first.")
    try:
        client = _RemoteClient(options.scheduler, scheduler_file=file, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Cannot connect to the scheduler at {options.scheduler or file}: {error}. Check that "
            "it runs and, for tls://, the certificates in dask's distributed.comm.tls settings."
        ) from error
    with client:
        yield client
