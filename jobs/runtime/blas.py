"""BLAS on one thread while any job runs: its spare ones spin on the cores that tasks need."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

_lock, _limit, _jobs = threading.Lock(), ExitStack(), list[None]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread. The process's first job sets the limit, and its last lifts it."""
    with _lock:
        if not _jobs:
            # Only the thread that set a limit can lift it, and the last job may be on another.
            owner = _limit.enter_context(ThreadPoolExecutor(1))
            limits = owner.submit(lambda: threadpool_limits(1, "blas").__enter__()).result()
            _limit.callback(lambda: owner.submit(limits.__exit__, None, None, None).result())
        _jobs.append(None)
    try:
        yield
    finally:
        with _lock:
            _jobs.pop()
            if not _jobs:
                _limit.close()
