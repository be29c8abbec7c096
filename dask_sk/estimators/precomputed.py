"""The scikit-learn classifier that is fitted on a kernel."""

from dataclasses import KW_ONLY, dataclass
from functools import cache, partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from dask_sk.errors import InputError
from dask_sk.estimators.base import Projector, Scorer, only_if, public
from dask_sk.estimators.inputs import checked_classes, checked_groups, checked_weights
from dask_sk.evaluation.folds import link_groups
from dask_sk.evaluation.training import Trainer
from dask_sk.inference import Rule
from dask_sk.learn.kda import KDA
from dask_sk.learn.splits import Split
from dask_sk.options.commands import PrecomputedOptions
from dask_sk.options.groups import Auto, ClassWeight
from dask_sk.solvers.lanczos import LanczosSolver
from dask_sk.solvers.operator import MatrixOperator


@public(PrecomputedOptions)
@dataclass(eq=False, repr=False)
class KernelDiscriminantAnalysis(Projector, ClassifierMixin, Scorer):
    """Kernel Discriminant Analysis on a precomputed kernel, which is held in memory.

    `fit` takes the (training, training) kernel, and the other methods a (new, training) one.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    alpha_ : float
        The regulariser that was used.
    dual_coef_ : ndarray of shape (n_training, n_classes - 1)
        ``transform(K)`` is ``K @ dual_coef_``.
    """

    alpha: float | Auto | None = None
    _: KW_ONLY
    rule: str | None = None
    tolerance: float | None = None
    class_weight: ClassWeight | None = None
    calibrate: bool | None = None
    seed: int = 0

    _converted: ClassVar = {"_rule": (Rule.to_plain, Rule.from_plain)}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Train on the kernel ``X``. Tuning keeps equal rows and equal ``groups`` in one fold."""
        options = self._options().learning
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        kernel = X.toarray() if sparse.issparse(X) else X
        self.classes_, labels = checked_classes(y, len(kernel))
        split = Split.whole(labels).weighted(checked_weights(sample_weight, len(kernel)))
        _check_symmetric(kernel)
        rows = np.array([hash(row.tobytes()) for row in kernel])
        linked = cache(partial(link_groups, rows, checked_groups(groups, len(kernel))))
        solvers = {KDA.loss: LanczosSolver()}
        operator, classes = MatrixOperator(kernel), self.classes_.tolist()
        fit = Trainer(lambda *_: operator, solvers, linked, options, classes=classes).fit(split)
        self._rule, self.alpha_ = fit.rule, fit.setting.alpha
        self.dual_coef_ = np.asarray(fit.coefficients).T
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The (documents, classes - 1) projections."""
        return self._project(X)

    def predict(self, X: Any) -> np.ndarray:
        """Each document's class."""
        return self._answers(self._project(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """For two classes one score, positive for ``classes_[1]``; otherwise one for each."""
        return self._scores(self._project(X))

    @only_if(Scorer._is_calibrated)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The (documents, classes) probabilities, calibrated on out-of-fold scores."""
        projections = self._project(X)
        return self._rule.probabilities(projections)

    def _project(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", reset=False) @ self.dual_coef_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = True
        return tags


def _check_symmetric(kernel: np.ndarray) -> None:
    if kernel.shape[0] != kernel.shape[1]:
        raise InputError(f"X has the shape {kernel.shape}, but a training kernel must be square.")
    probe = np.random.default_rng(0).standard_normal(len(kernel))
    direct, mirrored = kernel @ probe, probe @ kernel
    if np.linalg.norm(direct - mirrored) > 1e-4 * np.linalg.norm(direct):
        raise InputError("X is not symmetric, so it is not the kernel of the training documents.")
