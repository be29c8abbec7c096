"""Starting a local cluster, or connecting to one that runs."""

import logging
import os
import signal
import socket
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import resource_tracker
from typing import Any

import dask
import distributed
from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT

from dask_sk.errors import InputError
from dask_sk.jobs.runtime.resources import Resources
from dask_sk.options.groups import ClusterOptions

_LOOPBACK = "127.0.0.1"
_DASHBOARD_PORT = 8787
_LEAST_BYTES = 250_000_000  # of a worker
# Collecting the libraries' objects one by one would keep the job waiting as a worker exits.
_QUICK_EXIT = "import atexit, gc\natexit.register(gc.freeze)"
_LOCAL_CONFIG = {
    # With dask's own threshold, glibc maps and faults in every tile afresh.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 96 << 20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 << 20,
    "distributed.worker.profile.enabled": False,
}


def local_resources(options: ClusterOptions) -> Resources:
    """Local workers: by default one a core, each with 1 GB or more, in 4/5 of the memory."""
    usable, memory = MEMORY_LIMIT * 4 // 5, options.memory_limit
    workers = options.workers or max(min(CPU_COUNT, usable // (memory or 10**9)), 1)
    return Resources(workers, 1, memory or usable // workers)


def current_client() -> Any:
    """The current `distributed.Client`, or None where a job should run on threads."""
    with suppress(ValueError):
        # Waiting for tasks from inside a task would hold the thread that they need.
        distributed.get_worker()
        return None
    client = None
    with suppress(ValueError):
        client = distributed.Client.current()
    if client and client.asynchronous:
        raise InputError(
            "The current dask Client is asynchronous, and dask-sk waits for its tasks. Use a "
            "Client without asynchronous=True, or call dask-sk through asyncio.to_thread."
        )
    return client


@contextmanager
def start_local(resources: Resources) -> Iterator[Any]:
    if resources.workers * _LEAST_BYTES > MEMORY_LIMIT:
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
                preload=[_QUICK_EXIT],
            )
            stack.enter_context(cluster)
        yield stack.enter_context(distributed.Client(cluster, set_as_default=False))


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Block Ctrl-C in the workers that start meanwhile, so that the client stops them in order."""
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
        """Do nothing: dask's finaliser hangs for a client that never connected."""


@contextmanager
def connect(options: ClusterOptions) -> Iterator[Any]:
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
