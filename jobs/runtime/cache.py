"""What jobs keep in a worker's memory from one task to the next."""

import ctypes
import sys
import threading
from collections import deque
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from dask.sizeof import sizeof

T = TypeVar("T")


@dataclass
class _Shelf:
    """One job's pieces, and the size of each."""

    graph: str
    pieces: dict[Hashable, tuple[Any, int]] = field(default_factory=dict)
    size: int = 0
    loading: threading.Lock = field(default_factory=threading.Lock)

    def keep(self, key: Hashable, value: Any, size: int) -> None:
        if key not in self.pieces:
            self.pieces[key], self.size = (value, size), self.size + size


_shelves: dict[str, _Shelf] = {}
# A cancelled task may still start, and must not leave pieces that nobody would release.
_ended: deque[str] = deque(maxlen=1000)
_lock = threading.Lock()


@dataclass(frozen=True)
class Cache:
    """The handle that a graph's tasks carry to the pieces kept in whichever process runs them.

    ``budget`` is the bytes that all jobs together may keep on a worker beside those tasks. What
    does not fit is not kept: every pass reads the same pieces in the same order, so eviction
    would lose each one just before it is needed.
    """

    job: str
    graph: str
    budget: int

    def open(self) -> None:
        """Drop what the job's earlier graphs kept, so that they never add up their memory.

        Other jobs lose pieces only where the worker could not otherwise hold this job's tasks.
        """
        with _lock:
            before = _held()
            if self.job not in _ended and not self._shelf():
                _shelves[self.job] = _Shelf(self.graph)
            others = [shelf for job, shelf in _shelves.items() if job != self.job]
            for shelf in others:
                while shelf.pieces and sum(each.size for each in others) > self.budget:
                    shelf.size -= shelf.pieces.popitem()[1][1]
            if _held() < before:
                _return_freed_memory()

    def get(self, key: Hashable, load: Callable[[], T]) -> T:
        """The array, or any nest of arrays, kept under ``key``; otherwise what ``load`` gives."""
        shelf = self._shelf()
        if shelf and (piece := shelf.pieces.get(key)):
            return piece[0]
        value: Any = load()
        size = _bytes_of(value)
        with _lock:
            if shelf and _held() + size <= self.budget:
                shelf.keep(key, value, size)
        return value

    def once(self, key: Hashable, load: Callable[[], T], size: int = 0) -> T:
        """Load one copy for all threads and keep it, whatever the budget."""
        shelf = self._shelf() or _Shelf(self.graph)
        with shelf.loading:
            if piece := shelf.pieces.get(key):
                return piece[0]
            value = load()
            with _lock:
                shelf.keep(key, value, size or sizeof(value))
            return value

    def _shelf(self) -> _Shelf | None:
        shelf = _shelves.get(self.job)
        return shelf if shelf and shelf.graph == self.graph else None


def _bytes_of(value: Any) -> int:
    return value.nbytes if hasattr(value, "nbytes") else sum(map(_bytes_of, value))


def _held() -> int:
    return sum(shelf.size for shelf in _shelves.values())


def release(job: str) -> None:
    """Drop what a job that has ended kept in this process."""
    with _lock:
        _ended.append(job)
        if _shelves.pop(job, _Shelf("")).size:
            _return_freed_memory()


def release_orphans(clients: Collection[str]) -> None:
    """Drop what was kept for clients that were killed. A job is named ``client/token``."""
    with _lock:
        for job in list(_shelves):
            if job.rpartition("/")[0] not in ("", *clients):
                del _shelves[job]
        _return_freed_memory()


def _return_freed_memory() -> None:
    """Have glibc give back freed blocks below a live one, which dask would count as in use."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
