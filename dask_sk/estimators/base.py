"""What the estimators share: parameters made from options, checks of labels, and pickling."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from sklearn.base import BaseEstimator

from dask_sk.compat import upgrade_state
from dask_sk.ngrams.features import HASH_VERSION
from dask_sk.options.declaring import Options, documented, keyword_parameters
from dask_sk.storage.sealed import check_version

STATE_VERSION = 4
# scikit-learn's names for some options.
_RENAMED = {"ngrams": "ngram_range"}

E = TypeVar("E", bound="type[Estimator]")


class Estimator(BaseEstimator):
    """It pickles a versioned state of built-in values and arrays, which names no inner class."""

    _kind: ClassVar[Any]
    # The attributes that hold inner classes, each with the functions to and from a plain value.
    _converted: ClassVar[dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]]]

    def _options(self) -> Any:
        given = {name: getattr(self, _RENAMED.get(name, name)) for name in self._kind.declared()}
        return self._kind.parse(given)

    def __getstate__(self) -> dict[str, Any]:
        state = {"format_version": STATE_VERSION, "hash_version": HASH_VERSION}
        return {**state, "attributes": self._convert(super().__getstate__(), 0)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = state if "format_version" in state else upgrade_state(state)
        check_version(state, "format_version", STATE_VERSION, "The pickled estimator")
        check_version(state, "hash_version", HASH_VERSION, "The pickled estimator")
        # An option that is newer than the pickle keeps its default.
        defaults = {name: each.default for name, each in _renamed(self._kind).items()}
        super().__setstate__(defaults | self._convert(state["attributes"], 1))

    def _convert(self, attributes: dict[str, Any], way: int) -> dict[str, Any]:
        present = self._converted.keys() & attributes.keys()
        return attributes | {name: self._converted[name][way](attributes[name]) for name in present}


def _renamed(kind: type[Options]) -> dict[str, Any]:
    return {_RENAMED.get(name, name): each for name, each in kind.declared().items()}


def parameters(kind: type[Options], *positional: str) -> Callable[[E], E]:
    """Give a public estimator a parameter for each option. They are checked when it is fitted."""

    def decorate(estimator: E) -> E:
        declared = _renamed(kind)
        declared = {name: declared[name] for name in (*positional, *declared)}
        either, listed = inspect.Parameter.POSITIONAL_OR_KEYWORD, keyword_parameters(declared)
        listed = [each.replace(kind=either) if each.name in positional else each for each in listed]
        signature = inspect.Signature([inspect.Parameter("self", either), *listed])

        def __init__(*arguments: Any, **keywords: Any) -> None:
            given = signature.bind(*arguments, **keywords).arguments
            for each in listed:
                setattr(given["self"], each.name, given.get(each.name, each.default))

        __init__.__signature__ = signature  # type: ignore[attr-defined]
        estimator.__init__, estimator._kind = __init__, kind  # type: ignore[method-assign]
        estimator.__doc__ = documented(estimator.__doc__, declared)
        # So that a pickle names it as users do, wherever it moves.
        estimator.__module__ = "dask_sk"
        return estimator

    return decorate
