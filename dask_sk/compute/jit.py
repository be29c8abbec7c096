"""How the inner loops are compiled."""

from collections.abc import Callable
from typing import Any

import numba
import numba.extending

# Defines an operation by its LLVM code. Callers leave out the function's first argument.
intrinsic: Callable[..., Any] = numba.extending.intrinsic


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a serial loop that releases the GIL: dask supplies the parallelism."""
    try:
        return numba.njit(nogil=True, cache=True, error_model="numpy")(function)
    except RuntimeError:
        # numba has nowhere to cache when both the install and the home are read-only.
        return numba.njit(nogil=True, error_model="numpy")(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small function into its callers, which spares counting references to arrays."""
    return numba.njit(inline="always", error_model="numpy")(function)
