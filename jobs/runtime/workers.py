"""What is asked of the workers before any work, and what their faults mean."""

import multiprocessing
import os
import sys
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

import distributed
from dask.system import CPU_COUNT
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError, get_address_host

import dask_sk
from dask_sk.errors import DaskSKError, InputError, InterruptedJobError
from dask_sk.jobs.runtime import cache
from dask_sk.jobs.runtime.resources import USABLE_SHARE, WORKER_BYTES, Resources
from dask_sk.storage.faults import RESUME
from dask_sk.storage.folder import Folder
from dask_sk.storage.temporary import partial_name

# dask counts an unknown task as half a second, and adapts to five seconds of work a thread.
_TASKS_A_THREAD = 10


@contextmanager
def cluster_errors() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker as error:
        raise InterruptedJobError(
            f"Workers died again and again on task {error.task}, probably for lack of memory. "
            f"Give them more and {RESUME}"
        ) from error
    except (CancelledError, CommClosedError, ConnectionError, ClosedClientError) as error:
        raise InterruptedJobError(
            f"The connection to the scheduler was lost. Start it and {RESUME}"
        ) from error


@cluster_errors()
def describe(client: Any, least: int, say: Callable[[str], None]) -> Resources:
    """Wait for this many workers, and check that the cluster has this dask-sk and this Python."""
    if client is None:
        return own_share()

    try:
        scheduler = client.run_on_scheduler(_software)
    except (ImportError, AttributeError) as error:
        _check_software("The scheduler", error)
    workers: dict[str, Any] = {}
    while not workers:
        _wait_for(client, least, say)
        # One that died meanwhile gives an OSError.
        answers = client.run(_software_and_limits, on_error="return").items()
        workers = {address: each for address, each in answers if not isinstance(each, OSError)}
    neighbours, memories = Counter(map(get_address_host, workers)), []
    for address, answer in workers.items():
        _check_software(f"The worker at {address}", answer)
        *_, limit, machine = answer
        memories.append(limit or machine // neighbours[get_address_host(address)])
    _check_software("The scheduler", scheduler)
    return Resources(len(workers), max(each[2] for each in workers.values()), int(min(memories)))


# These two travel by name. A nested function would travel as bytecode, which only the same
# version of Python can run.
def _software() -> tuple[str, str]:
    return dask_sk.__version__, f"{sys.version_info.major}.{sys.version_info.minor}"


def _software_and_limits(dask_worker: Any) -> tuple[str, str, int, int, int]:
    limits = dask_worker.memory_manager.memory_limit, distributed.system.MEMORY_LIMIT
    return *_software(), dask_worker.state.nthreads, *limits


def _check_software(who: str, answer: Any) -> None:
    if isinstance(answer, Exception):
        has = "no dask-sk" if "ModuleNotFoundError" in repr(answer) else "another dask-sk"
        raise InputError(
            f"{who} has {has} ({answer}), and the client has {dask_sk.__version__}. "
            "Install the same version."
        ) from answer
    if answer[1] != (python := _software()[1]):
        raise InputError(
            f"{who} runs Python {answer[1]}, and the client runs {python}. dask needs the same "
            "version everywhere, so run the client with the cluster's."
        )
    check_version(who, answer[0], dask_sk.__version__)


def _clients(dask_scheduler: Any) -> list[str]:
    return list(dask_scheduler.clients)


def own_share() -> Resources:
    """What a job on this process's threads may use: not all, in a dask task or under n_jobs."""
    memory, threads = distributed.system.MEMORY_LIMIT, CPU_COUNT
    with suppress(ValueError):
        worker = distributed.get_worker()
        slots, idle = worker.state.nthreads, int(WORKER_BYTES / USABLE_SHARE)
        memory = worker.memory_manager.memory_limit or memory * min(slots, threads) // threads
        return Resources(1, 1, min(memory, idle + (memory - idle) // slots))
    # joblib gives each of its processes their share of the cores in this variable.
    if multiprocessing.parent_process() and (given := os.getenv("OMP_NUM_THREADS", "")).isdecimal():
        threads = min(int(given) or threads, threads)
    return Resources(1, threads, memory * threads // CPU_COUNT)


def _wait_for(client: Any, count: int, say: Callable[[str], None]) -> None:
    """Wait for workers. An adaptive cluster grows only for tasks, so it gets some to hold."""
    if (present := len(client.nthreads())) >= count:
        return
    many = f"{count} workers, of which {present} have come," if count > 1 else "a worker"
    say(f"Waiting for {many} to join the scheduler.")
    waiting: list[Any] = []
    try:
        while len(threads := client.nthreads()) < count:
            wanted = _TASKS_A_THREAD * count * max(threads.values(), default=1) - len(waiting)
            where = {"workers": ["nobody"], "key": f"wanted-{uuid.uuid4().hex}", "pure": False}
            waiting += client.map(abs, range(len(waiting), len(waiting) + wanted), **where)
            time.sleep(0.1)
    finally:
        for future in waiting:
            future.release()


def check_version(who: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        raise InputError(
            f"{who} has dask-sk {theirs}, and the client has {ours}. Install the same version."
        )


@contextmanager
def caching(client: Any, job: str) -> Iterator[None]:
    """Release what killed clients left in the workers' caches, and at the end what a job did."""
    if client:
        with cluster_errors():
            clients = client.run_on_scheduler(_clients)
            client.run(cache.release_orphans, clients, on_error="ignore")
    try:
        yield
    finally:
        if not client:
            cache.release(job)
        elif client.status == "running":
            # A lost scheduler or a hung worker must not hide the fault that ended the job.
            with suppress(OSError, InterruptedJobError), cluster_errors():
                client.sync(client.run, cache.release, job, on_error="ignore", callback_timeout=10)


def check_they_see(client: Any, folder: Folder, key: str | None) -> None:
    """Refuse a folder whose file ``key``, or else a new file, differs on any worker."""
    probe = key or partial_name("probe")
    try:
        if not key:
            folder.write(probe, probe.encode())
        expected = _peek(folder, probe)
        with cluster_errors():
            seen = client.run(_try_to_peek, folder, probe, on_error="return")
        # A worker that died meanwhile gives an error in place of a tuple.
        answers = {worker: each[0] for worker, each in seen.items() if isinstance(each, tuple)}
        blind = [worker for worker, answer in answers.items() if answer != expected]
        # The file may have been replaced meanwhile, and the storage may have failed for all.
        if blind and _peek(folder, probe) == expected:
            raise _cannot_see(blind[0], folder, answers[blind[0]])
    finally:
        if not key:
            folder.remove(probe)


def _cannot_see(worker: str, folder: Folder, answer: Any) -> DaskSKError:
    cause = f" ({answer})" if isinstance(answer, Exception) else ""
    kind = InterruptedJobError if isinstance(answer, InterruptedJobError) else InputError
    return kind(
        f"The worker at {worker} cannot see {folder}{cause}. Keep the store (--store) and any "
        "model on a file system or at a URL that every worker shares, with credentials in each "
        "one's environment."
    )


def _try_to_peek(folder: Folder, key: str) -> tuple[Any]:
    try:
        return (_peek(folder, key),)
    except DaskSKError as error:
        return (error,)


def _peek(folder: Folder, key: str) -> bytes | None:
    data = folder.read(key)
    return None if data is None else data.tobytes()
