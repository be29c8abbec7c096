"""Where a job's tasks run, and the threads and memory that they have there."""

from enum import Enum, auto
from typing import NamedTuple

# An idle worker with its libraries and compiled loops.
WORKER_BYTES = 240_000_000
# dask pauses a worker at 80% of its limit.
USABLE_SHARE = 0.72


class Venue(Enum):
    """Where tasks run."""

    SCHEDULER = auto()  # the one that the options name
    LOCAL_WORKERS = auto()
    LOCAL_THREADS = auto()  # this process's, which stand in for local workers
    CURRENT_CLIENT = auto()  # or this process's threads, if there is none
    OWN_THREADS = auto()  # whatever cluster there is

    @property
    def is_local(self) -> bool:
        """Whether the job sizes its workers itself, so that they are known before they start."""
        return self in (Venue.LOCAL_WORKERS, Venue.LOCAL_THREADS)


class Resources(NamedTuple):
    """The workers, and the threads and bytes of memory of each."""

    workers: int
    threads: int
    memory: int

    @property
    def slots(self) -> int:
        return self.workers * self.threads

    def spare(self, task_bytes: float = 0) -> int:
        """The bytes that a worker has left while each thread runs such a task. May be negative."""
        return int(USABLE_SHARE * self.memory) - WORKER_BYTES - int(self.threads * task_bytes)
