"""What the estimators share: options made from parameters, reading a rule, and pickling."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from dask_sk.estimators.old_pickles import as_it_meant, upgrade_state
from dask_sk.inference.kernels import HASH_VERSION
from dask_sk.inference.sealed import check_version
from dask_sk.options.declaring import Option, Options, documented

STATE_VERSION = 7
# scikit-learn's names for some options.
_RENAMED = {"ngrams": "ngram_range"}

E = TypeVar("E", bound="type[Estimator]")
F = TypeVar("F", bound=Callable)


class Estimator(BaseEstimator):
    """An estimator whose pickle is versioned, and names no class but itself."""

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
        attributes = self._convert(state["attributes"], 1)
        parameters = _parameters(self._kind)
        attributes |= as_it_meant(attributes, state["format_version"], parameters)
        # A parameter may be newer than the pickle.
        attributes = {name: each.unset for name, each in parameters.items()} | attributes
        super().__setstate__(attributes)

    def _convert(self, attributes: dict[str, Any], way: int) -> dict[str, Any]:
        present = self._converted.keys() & attributes.keys()
        return attributes | {name: self._converted[name][way](attributes[name]) for name in present}


def _parameters(kind: type[Options]) -> dict[str, Option]:
    return {_RENAMED.get(name, name): each for name, each in kind.declared().items()}


def public(kind: type[Options]) -> Callable[[E], E]:
    """Name the options that check an estimator's parameters in `fit`, and document those."""

    def decorate(estimator: E) -> E:
        estimator._kind, estimator.__doc__ = kind, documented(estimator.__doc__, _parameters(kind))
        # So that a pickle names it as users do, wherever it moves.
        estimator.__module__ = "dask_sk"
        return estimator

    return decorate


def only_if(check: Callable[[Any], bool]) -> Callable[[F], F]:
    """scikit-learn's `available_if`, through which a type checker sees the method's signature."""
    return cast(Any, available_if(check))


class Scorer(Estimator):
    """An estimator whose rule turns projections into answers, scores and probabilities."""

    classes_: np.ndarray
    _rule: Any

    def _answers(self, projections: np.ndarray) -> np.ndarray:
        decided = self._rule.decide(projections)
        if self._rule.task == "classify":
            return self.classes_[decided]
        return decided.astype(int) if self._rule.task == "multilabel" else decided

    def _scores(self, projections: np.ndarray) -> np.ndarray:
        return (self._rule.reported if self._rule.is_binary else self._rule.scores)(projections)

    def _probabilities(self, projections: np.ndarray) -> np.ndarray:
        return self._rule.probabilities(projections)

    def _is_calibrated(self) -> bool:
        if not (self._rule.is_calibrated if hasattr(self, "_rule") else self._will_calibrate):
            raise AttributeError("predict_proba needs a model trained with calibrate=True.")
        return True

    @property
    def _will_calibrate(self) -> bool:
        return bool(getattr(self, "calibrate", False))


class Projector(TransformerMixin):
    _rule: Any

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the projection's components."""
        check_is_fitted(self)
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{at}" for at in range(self._rule.components)], object)
