"""Exact string-kernel text classification on corpora larger than memory."""

import sys
from importlib import import_module

__version__ = "0.2.0"

# They load on first use, so that workers and `--help` start quickly. __init__.pyi has their types.
_EXPORTS = {
    "api.functions": "evaluate explain export kernel open_kernel package plan predict read_corpus "
    "similar status string_kernel study subsume suggest train verify",
    "errors": "CorpusWarning DamagedError DaskSKError InputError InterruptedJobError "
    "MissingFileError PlanError",
    "estimators.learners": "StringKernelKDA StringKernelRidge StringKernelRidgeClassifier "
    "StringKernelSVC load_model",
    "estimators.precomputed": "KernelDiscriminantAnalysis",
    "subsumption.vectorizer": "SubsumptionVectorizer",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'dask_sk' has no attribute {name!r}")
    return getattr(import_module(f"dask_sk.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


class _OldModules:
    """Python asks it last, so only for a module that does not exist, as an old pickle may name."""

    @staticmethod
    def find_spec(name: str, *_: object) -> object:
        is_ours = name.startswith("dask_sk.")
        return import_module("dask_sk.estimators.old_pickles").stand_in(name) if is_ours else None


sys.meta_path.append(_OldModules)
