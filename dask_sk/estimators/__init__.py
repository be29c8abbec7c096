"""The scikit-learn estimators."""

import dask_sk


def __getattr__(name: str) -> object:
    """Pickles of version 1 look for two estimators here."""
    if name not in ("KernelDiscriminantAnalysis", "StringKernelKDA"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(dask_sk, name)
