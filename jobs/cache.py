"""What a worker keeps in memory from one pass to the next."""

import ctypes
import sys
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Cache:
    """Keeps what fits its budget and evicts nothing.

    Every pass reads the same pieces in the same order, so eviction would lose each one just
    before it is needed.
    """

    def __init__(self, budget: int = 0, owner: str = "") -> None:
        self.owner, self._free = owner, budget
        self._kept: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, load: Callable[[], T]) -> T:
        """The array, or tuple of arrays, kept under ``key``; otherwise what ``load`` gives."""
        if key in self._kept:
            return self._kept[key]
        value: Any = load()
        size = sum(part.nbytes for part in (value if isinstance(value, tuple) else [value]))
        with self._lock:
            if size <= self._free and key not in self._kept:
                self._kept[key] = value
                self._free -= size
        return value

    def once(self, key: Hashable, load: Callable[[], T]) -> T:
        """Load one copy for all threads and keep it, whatever its size."""
        with self._lock:
            if key not in self._kept:
                self._kept[key] = load()
            return self._kept[key]


_current = Cache()
_switching = threading.Lock()


def cache_for(owner: str = "", budget: int = 0) -> Cache:
    """This process's one cache. A new owner empties it, so stages never add up their memory."""
    global _current
    with _switching:
        if _current.owner != owner:
            _current = Cache(budget, owner)
            _return_freed_memory()
        return _current


def empty_cache() -> None:
    cache_for()


def _return_freed_memory() -> None:
    """glibc keeps freed blocks that lie below a live one, and dask would count them as in use."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
