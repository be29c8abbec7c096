"""Exact string-kernel text classification on corpora larger than memory."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dask_sk.errors import (
    CorpusWarning,
    DamagedError,
    DaskSKError,
    InputError,
    InterruptedJobError,
    MissingFileError,
    PlanError,
)

if TYPE_CHECKING:
    from dask_sk.api.evaluate import evaluate
    from dask_sk.api.explain import explain
    from dask_sk.api.export import export
    from dask_sk.api.kernel import kernel, open_kernel, string_kernel
    from dask_sk.api.plan import plan
    from dask_sk.api.predict import predict
    from dask_sk.api.stores import status, verify
    from dask_sk.api.study import study
    from dask_sk.api.subsume import subsume
    from dask_sk.api.train import train
    from dask_sk.estimators import KernelDiscriminantAnalysis, StringKernelKDA, load_model
    from dask_sk.readers import read_corpus
    from dask_sk.vectorizer import SubsumptionVectorizer

__version__ = "0.1.0"

# Imported on first use, so that a worker or `--help` loads only what it needs.
_MODULES = {
    "KernelDiscriminantAnalysis": "estimators",
    "StringKernelKDA": "estimators",
    "SubsumptionVectorizer": "vectorizer",
    "evaluate": "api.evaluate",
    "explain": "api.explain",
    "export": "api.export",
    "kernel": "api.kernel",
    "load_model": "estimators",
    "open_kernel": "api.kernel",
    "plan": "api.plan",
    "predict": "api.predict",
    "read_corpus": "readers",
    "status": "api.stores",
    "string_kernel": "api.kernel",
    "study": "api.study",
    "subsume": "api.subsume",
    "train": "api.train",
    "verify": "api.stores",
}

__all__ = [
    "CorpusWarning",
    "DamagedError",
    "DaskSKError",
    "InputError",
    "InterruptedJobError",
    "KernelDiscriminantAnalysis",
    "MissingFileError",
    "PlanError",
    "StringKernelKDA",
    "SubsumptionVectorizer",
    "evaluate",
    "explain",
    "export",
    "kernel",
    "load_model",
    "open_kernel",
    "plan",
    "predict",
    "read_corpus",
    "status",
    "string_kernel",
    "study",
    "subsume",
    "train",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'dask_sk' has no attribute {name!r}")
    return getattr(import_module(f"dask_sk.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
