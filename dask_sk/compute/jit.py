"""How the inner loops are compiled."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numba.extending

import dask_sk

# Defines an operation by its LLVM code. Callers leave out the function's first argument.
intrinsic: Callable[..., Any] = numba.extending.intrinsic


@cache
def _sources_digest() -> str:
    """Of the version, the files with compiled loops, and those whose types the loops take."""
    digest, root = hashlib.sha256(dask_sk.__version__.encode()), Path(__file__).parents[1]
    for file in sorted(root.glob("*/*.py")):
        source = file.read_bytes()
        if file.parent.name in ("compute", "ngrams") or b"compute.jit" in source:
            digest.update(source)
    return digest.hexdigest()[:12]


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a serial loop that releases the GIL: dask supplies the parallelism."""
    loop: Any = numba.njit(nogil=True, error_model="numpy")(function)
    # numba names its cache after the function, and notices changes only in the function's own
    # file. After an upgrade it would run old code, or fail on the name of a class that has gone.
    name = function.__qualname__
    function.__qualname__ = f"{name}-{_sources_digest()}"
    # It has nowhere to cache when both the install and the home are read-only.
    with suppress(RuntimeError):
        loop.enable_caching()
    function.__qualname__ = name
    return loop


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small function into its callers, which spares counting references to arrays."""
    return numba.njit(inline="always", error_model="numpy")(function)
