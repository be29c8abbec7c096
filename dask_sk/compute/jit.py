"""How the inner loops are compiled."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numba.extending
from llvmlite import binding
from numba.core.caching import FunctionCache
from numba.core.codegen import get_host_cpu_features

import dask_sk

# Defines an operation by its LLVM code. Callers leave out the function's first argument.
intrinsic: Callable[..., Any] = numba.extending.intrinsic
_TYPED_PACKAGES = ("compute", "features", "index", "inference")


@cache
def _cache_digest() -> str:
    """A digest of the version, the CPU, and the files that compiled loops depend on.

    Machines that share a cache and compile at once could otherwise swap their files.
    """
    config: Any = numba.config
    cpu = config.CPU_NAME or binding.get_host_cpu_name()
    features = config.CPU_FEATURES or get_host_cpu_features()
    digest = hashlib.sha256(f"{dask_sk.__version__} {cpu} {features}".encode())
    root = Path(__file__).parents[1]
    for file in sorted(root.glob("*/*.py")):
        if b"compute.jit" in (source := file.read_bytes()) or file.parent.name in _TYPED_PACKAGES:
            digest.update(source)
    return digest.hexdigest()[:12]


class _OptionalCache(FunctionCache):
    """A cache in which a damaged file or a full disk costs a compilation, and never the job."""

    def load_overload(self, *wanted: Any) -> Any:
        try:
            return super().load_overload(*wanted)
        except Exception:  # Reading a damaged file can raise any.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *made: Any) -> None:
        with suppress(Exception):
            super().save_overload(*made)


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a serial loop that releases the GIL: dask supplies the parallelism."""
    loop: Any = numba.njit(nogil=True, error_model="numpy")(function)
    # numba names its cache after the function, and notices changes only in the function's own
    # file. After an upgrade it would run old code, or fail on the name of a class that has gone.
    name = function.__qualname__
    function.__qualname__ = f"{name}-{_cache_digest()}"
    # It has nowhere to cache when both the install and the home are read-only.
    with suppress(RuntimeError):
        loop._cache = _OptionalCache(function)
    function.__qualname__ = name
    return loop


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small function into its callers, which spares counting references to arrays."""
    return numba.njit(inline="always", error_model="numpy")(function)
