"""The scikit-learn classifiers."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cache, partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from dask_sk.errors import InputError
from dask_sk.estimators.base import Estimator, checked_classes, parameters
from dask_sk.evaluation import cautions
from dask_sk.evaluation.answers import find_unseen
from dask_sk.evaluation.folds import link_groups
from dask_sk.evaluation.training import Trainer
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.stages.fitting import fit_model
from dask_sk.jobs.stages.reading import TrainingSet
from dask_sk.learn.explanation import Explanation, explain_text
from dask_sk.learn.model import Model
from dask_sk.learn.rule import Rule
from dask_sk.ngrams.text import checked_texts
from dask_sk.options.faces import PrecomputedParameters, TextClassifierParameters
from dask_sk.paths import Place
from dask_sk.solve.operator import MatrixOperator
from dask_sk.splits import Split
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import SavedModel, write_model


class _Discriminant(ClassifierMixin, TransformerMixin, Estimator):
    """Everything that follows from a projection."""

    classes_: np.ndarray
    calibrate: bool
    _rule: Rule
    _project: Callable[..., np.ndarray]
    _converted: ClassVar = {
        "_rule": (asdict, lambda plain: Rule(**plain)),
        "_model": (Model.to_plain, Model.from_plain),
    }

    def transform(self, X: Any) -> np.ndarray:
        """The (documents, classes - 1) projections."""
        return self._project(X)

    def predict(self, X: Any) -> np.ndarray:
        """The class of the nearest prototype."""
        projections = self._project(X)
        return self.classes_[self._rule.classify(projections)]

    def decision_function(self, X: Any) -> np.ndarray:
        """For two classes one score, positive for ``classes_[1]``; otherwise one for each class."""
        projections = self._project(X)
        return (self._rule.reported if len(self.classes_) == 2 else self._rule.scores)(projections)

    def _is_calibrated(self) -> bool:
        if not (self._rule.sharpness if hasattr(self, "_rule") else self.calibrate):
            raise AttributeError("predict_proba needs a model trained with calibrate=True.")
        return True

    @available_if(_is_calibrated)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The (documents, classes) probabilities, calibrated on out-of-fold scores."""
        projections = self._project(X)
        return self._rule.probabilities(projections)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the projection's components."""
        check_is_fitted(self)
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{at}" for at in range(self._rule.prototypes.shape[1])], object)


@parameters(TextClassifierParameters, "kernel", "ngram_range", "alpha", "store")
class StringKernelKDA(_Discriminant):
    """Kernel Discriminant Analysis on a character n-gram kernel, fitted on strings.

    It trains on the current ``distributed.Client`` if there is one, and otherwise on threads. Once
    fitted it needs neither its store nor a client.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    ngram_range_, alpha_ :
        The settings that were used, tuned or not.
    phrases_ : dict
        Each class's strongest phrases.
    """

    def fit(self, X: Iterable[str], y: Any, groups: Any = None) -> Self:
        """Train on the texts ``X``. Tuning keeps equal texts and equal ``groups`` in one fold."""
        options = self._options()
        with Corpus(checked_texts(X), options.kernel.lowercase) as corpus:
            classes, labels = checked_classes(y, len(corpus))
            data = TrainingSet(corpus, classes, Split.whole(labels), _checked(groups, len(corpus)))
            cautions.check_lengths(options.kernel.span, corpus.lengths)
            store = None if self.store is None else Folder.at(self.store).child(corpus.identity).url
            with Session(place=store) as session:
                most = options.learning.max_features
                return self._holding(fit_model(session, data, options, lambda w: w.load(most))[0])

    def _holding(self, model: Model) -> Self:
        header = model.header
        self._model, self._rule, self.classes_ = model, header.rule, header.classes
        self.ngram_range_, self.alpha_ = header.ngrams, header.alpha
        self.phrases_ = dict(zip(header.classes.tolist(), header.phrases, strict=True))
        return self

    def _project(self, X: Iterable[str]) -> np.ndarray:
        check_is_fitted(self)
        projections = self._model.project(checked_texts(X))
        unseen = int(find_unseen(projections).sum())
        cautions.warn_of_unseen(unseen, len(projections), self.ngram_range_, known=1)
        return projections

    def explain(self, X: Iterable[str]) -> list[Explanation]:
        """For each text, its ``label`` and ``score``, and what each character adds to the score."""
        check_is_fitted(self)
        return [explain_text(self._model, text) for text in checked_texts(X)]

    def save(self, path: Place) -> None:
        """Write the model folder that `load_model` and the command line read."""
        check_is_fitted(self)
        write_model(Folder.at(path), self._model.header, self._model.tables.items())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags


def load_model(path: Place) -> StringKernelKDA:
    """The fitted classifier in a model folder, at a path or URL."""
    model = SavedModel(Folder.at(path)).load()
    header = model.header
    return StringKernelKDA(
        header.kernel,
        header.ngrams,
        header.alpha,
        weighting=header.weighting,
        calibrate=header.rule.sharpness is not None,
        lowercase=header.lowercase,
        **header.training["options"],
    )._holding(model)


@parameters(PrecomputedParameters, "alpha")
class KernelDiscriminantAnalysis(_Discriminant):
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

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on the kernel ``X``. Tuning keeps equal rows and equal ``groups`` in one fold."""
        options = self._options().learning
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        kernel = X.toarray() if sparse.issparse(X) else X
        self.classes_, labels = checked_classes(y, len(kernel))
        _check_symmetric(kernel)
        rows = np.array([hash(row.tobytes()) for row in kernel])
        linked = cache(partial(link_groups, rows, _checked(groups, len(kernel))))
        fit = Trainer(lambda *_: MatrixOperator(kernel), linked, options).fit(Split.whole(labels))
        self._rule, self.alpha_, self.dual_coef_ = fit.rule, fit.alpha, fit.coefficients
        return self

    def _project(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", reset=False) @ self.dual_coef_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = True
        return tags


def _checked(groups: Any, documents: int) -> list[Any] | None:
    if groups is not None and len(groups) != documents:
        raise InputError(f"There are {documents:,} documents and {len(groups):,} groups.")
    return None if groups is None else list(groups)


def _check_symmetric(kernel: np.ndarray) -> None:
    if kernel.shape[0] != kernel.shape[1]:
        raise InputError(f"X has the shape {kernel.shape}, but a training kernel must be square.")
    probe = np.random.default_rng(0).standard_normal(len(kernel))
    direct, mirrored = kernel @ probe, probe @ kernel
    if np.linalg.norm(direct - mirrored) > 1e-4 * np.linalg.norm(direct):
        raise InputError("X is not symmetric, so it is not the kernel of the training documents.")
