"""The scikit-learn regressor."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from dask_sk.estimators.base import parameters
from dask_sk.estimators.inputs import checked_numbers
from dask_sk.estimators.texts import TextEstimator
from dask_sk.options.faces import RegressorParameters
from dask_sk.splits import Split


@parameters(RegressorParameters, "kernel", "ngram_range", "alpha", "store")
class StringKernelRidge(RegressorMixin, TextEstimator):
    """Ridge regression on a character n-gram kernel. It equals Ridge on the kernel's features.

    Attributes
    ----------
    ngram_range_, weighting_, alpha_, embed_share_ :
        The settings that were used, tuned or not.
    phrases_ : dict
        The strongest phrases towards "low" and "high".
    """

    _learner = "ridge"

    def _targets(self, y: Any, documents: int) -> tuple[np.ndarray, Split]:
        return checked_numbers(y, documents)

    def predict(self, X: Iterable[str], vectors: Any = None) -> Any:
        """Each text's number: an array, or for a dask Series a lazy one with its index."""
        return self._answer(X, vectors, StringKernelRidge._numbers, "score")

    def _numbers(self, projections: np.ndarray) -> np.ndarray:
        return self._rule.decide(projections)

    def score(
        self, X: Iterable[str], y: Any, sample_weight: Any = None, vectors: Any = None
    ) -> float:
        """The coefficient of determination, R²."""
        from sklearn.metrics import r2_score

        return self._score(r2_score, X, y, sample_weight, vectors)
