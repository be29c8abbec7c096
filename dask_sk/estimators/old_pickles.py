"""Estimators that earlier releases pickled. Those of 0.1.0 name its inner modules."""

from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType, SimpleNamespace
from typing import Any

from dask_sk.options.declaring import Option
from dask_sk.options.groups import PAPER

_TUNED = {"ngram_range", "weighting", "rule", "alpha"}


class _Fields(tuple):
    """Stands in for a named tuple."""

    def __new__(cls, *fields: Any) -> "_Fields":
        return super().__new__(cls, fields)


# Each module that has gone, with its classes' stand-ins or the modules that have them now.
_GONE: dict[str, dict[str, Any]] = {
    "core": {},
    "core.explanation": {"Explanation": "dask_sk.learn.explanation"},
    "core.model": {"Model": SimpleNamespace, "Header": SimpleNamespace, "Table": _Fields},
    "core.rule": {"Rule": SimpleNamespace},
    "subsumption.settings": {"Settings": SimpleNamespace},
    "vectorizer": {"SubsumptionVectorizer": "dask_sk"},
}


class _StandIns(Loader):
    def exec_module(self, module: ModuleType) -> None:
        for name, found in _GONE[module.__name__.removeprefix("dask_sk.")].items():
            value = resolve_name(f"{found}:{name}") if isinstance(found, str) else found
            setattr(module, name, value)


def stand_in(name: str) -> ModuleSpec | None:
    """How to import a module that has gone, if it is one that such a pickle names."""
    is_gone = name.removeprefix("dask_sk.") in _GONE
    return ModuleSpec(name, _StandIns(), is_package=True) if is_gone else None


def upgrade_state(state: dict[str, Any]) -> dict[str, Any]:
    """The same estimator's state in version 2."""
    new: dict[str, Any] = {k: vars(v) for k, v in state.items() if k in ("_rule", "_features")}
    if model := state.get("_model"):
        header = {**vars(model.header), "rule": vars(model.header.rule)}
        new["_model"] = {"header": header, "tables": {n: tuple(t) for n, t in model.tables.items()}}
    if settings := state.get("_settings"):
        new |= {"_ngrams": settings.ngrams, "_patterns": settings.patterns}
    kept = {name: value for name, value in state.items() if name != "_settings"}
    return {"format_version": 2, "hash_version": 1, "attributes": kept | new}


def as_it_meant(
    attributes: dict[str, Any], version: int, parameters: dict[str, Option]
) -> dict[str, Any]:
    """The parameters to change, so that a state of this version is fitted again as it was."""
    changes: dict[str, Any] = {}
    if version < 5 and attributes.get("auto"):
        # `auto` took an option that equalled its default for one not given.
        tuned = _TUNED & parameters.keys()
        changes = {n: None for n in tuned if repr(attributes.get(n)) == repr(parameters[n].default)}
    if version < 6 and "preset" in parameters:
        changes |= {"preset": PAPER, "fold_version": 1 if attributes.get("fold") else None}
    return changes
