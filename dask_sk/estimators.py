"""The scikit-learn estimators."""

import os
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from dask_sk.api import checks
from dask_sk.api.fitting import Fitting
from dask_sk.api.job import Job
from dask_sk.core.explanation import Explanation, explain_text
from dask_sk.core.kda import DenseGram
from dask_sk.core.model import Model
from dask_sk.core.rule import Rule
from dask_sk.core.settings import DEFAULT_ALPHA, DEFAULT_NGRAMS, Ngrams, Settings
from dask_sk.core.splits import link_groups, number_classes
from dask_sk.core.text import checked_texts
from dask_sk.core.training import Trainer
from dask_sk.errors import InputError
from dask_sk.jobs.plan import Order
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import SavedModel, write_model


class _Discriminant(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Everything that follows from a projection."""

    classes_: np.ndarray
    calibrate: bool
    _rule: Rule

    def _project(self, X: Any) -> np.ndarray:
        raise NotImplementedError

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
        return np.array([f"{prefix}{at}" for at in range(len(self.classes_) - 1)], object)


class StringKernelKDA(_Discriminant):
    """Kernel Discriminant Analysis on a character n-gram kernel, fitted on strings.

    It trains on the current ``distributed.Client`` if there is one, and otherwise on threads. Once
    fitted it needs neither its store nor a client.

    Parameters
    ----------
    kernel : {"presence", "intersection", "spectrum"}, default="presence"
    ngram_range : (int, int) or "auto", default=(5, 8)
        The shortest and longest n-grams. "auto" tunes them within 1 to 10.
    alpha : float or "auto", default=0.2
        The regulariser. "auto" tunes it within 0.01 to 10.
    store : str, path or None, default=None
        A folder or URL in which each corpus gets a store, so that a later fit on the same texts
        reuses or continues the work. None uses a temporary folder.
    weighting : {"none", "idf", "nb"}, default="none"
        How n-grams are scaled, as learnt from the training documents.
    class_weight : "balanced" or None, default=None
        "balanced" moves the class boundaries so that errors in each class count equally.
    calibrate : bool, default=False
        Fit `predict_proba` on out-of-fold scores.
    max_features : int or None, default=None
        Keep only this many n-grams in the model.
    gram : {"auto", "tiles", "implicit"}, default="auto"
        How the kernel is held. Both forms give the same result.
    tile_size : int or None, default=None
        The most documents in a partition. None chooses from the workers' memory.
    lowercase : bool, default=True
    seed : int, default=0
        For the folds that tuning and calibration hold out.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    ngram_range_, alpha_ :
        The settings that were used, tuned or not.
    phrases_ : dict
        Each class's strongest phrases.
    """

    def __init__(
        self,
        kernel: str = "presence",
        ngram_range: Ngrams | str = DEFAULT_NGRAMS,
        alpha: float | str = DEFAULT_ALPHA,
        store: str | os.PathLike[str] | None = None,
        *,
        weighting: str = "none",
        class_weight: str | None = None,
        calibrate: bool = False,
        max_features: int | None = None,
        gram: str = "auto",
        tile_size: int | None = None,
        lowercase: bool = True,
        seed: int = 0,
    ) -> None:
        self.kernel = kernel
        self.ngram_range = ngram_range
        self.alpha = alpha
        self.store = store
        self.weighting = weighting
        self.class_weight = class_weight
        self.calibrate = calibrate
        self.max_features = max_features
        self.gram = gram
        self.tile_size = tile_size
        self.lowercase = lowercase
        self.seed = seed

    def fit(self, X: Iterable[str], y: Any, groups: Any = None) -> Self:
        """Train on the texts ``X``. Tuning keeps equal texts and equal ``groups`` in one fold."""
        settings = Settings.parse(
            kernel=self.kernel,
            ngrams=self.ngram_range,
            alpha=self.alpha,
            weighting=self.weighting,
            class_weight=self.class_weight,
            calibrate=self.calibrate,
            max_features=self.max_features,
            seed=self.seed,
        )
        order = Order.for_training(settings, self.gram, self.tile_size)
        with Job({}) as job:
            corpus = job.enter_context(Corpus(checked_texts(X), bool(self.lowercase)))
            classes, split = _number_classes(y, len(corpus))
            linked = _link(corpus.fingerprints, groups)
            checks.check_lengths(settings.span, corpus.lengths)
            store = None if self.store is None else Folder.at(self.store).child(corpus.identity).url
            fitting = Fitting(job.workspace(store), corpus, classes, split, linked, settings, order)
            return self._holding(fitting.deliver(lambda new: new.load(settings.max_features)))

    def _holding(self, model: Model) -> Self:
        header = model.header
        self._model, self._rule, self.classes_ = model, header.rule, header.classes
        self.ngram_range_, self.alpha_ = header.ngrams, header.alpha
        self.phrases_ = dict(zip(header.classes.tolist(), header.phrases, strict=True))
        return self

    def _project(self, X: Iterable[str]) -> np.ndarray:
        check_is_fitted(self)
        projections = self._model.project(checked_texts(X))
        unseen = checks.count_unseen(projections)
        checks.warn_of_unseen(unseen, len(projections), self.ngram_range_, known=1)
        return projections

    def explain(self, X: Iterable[str]) -> list[Explanation]:
        """For each text, its ``label`` and ``score``, and what each character adds to the score."""
        check_is_fitted(self)
        return [explain_text(self._model, text) for text in checked_texts(X)]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model folder that `load_model` and the command line read."""
        check_is_fitted(self)
        write_model(Folder.at(path), self._model.header, self._model.tables.items())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags


def load_model(path: str | os.PathLike[str]) -> StringKernelKDA:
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


class KernelDiscriminantAnalysis(_Discriminant):
    """Kernel Discriminant Analysis on a precomputed kernel, which is held in memory.

    `fit` takes the (training, training) kernel, and the other methods a (new, training) one.

    Parameters
    ----------
    alpha, class_weight, calibrate, seed :
        As in `StringKernelKDA`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    alpha_ : float
        The regulariser that was used.
    dual_coef_ : ndarray of shape (n_training, n_classes - 1)
        ``transform(K)`` is ``K @ dual_coef_``.
    """

    def __init__(
        self,
        alpha: float | str = DEFAULT_ALPHA,
        *,
        class_weight: str | None = None,
        calibrate: bool = False,
        seed: int = 0,
    ) -> None:
        self.alpha = alpha
        self.class_weight = class_weight
        self.calibrate = calibrate
        self.seed = seed

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on the kernel ``X``. Tuning keeps equal rows and equal ``groups`` in one fold."""
        settings = Settings.parse(
            alpha=self.alpha,
            class_weight=self.class_weight,
            calibrate=self.calibrate,
            seed=self.seed,
        )
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        kernel = X.toarray() if sparse.issparse(X) else X
        self.classes_, split = _number_classes(y, len(kernel))
        _check_symmetric(kernel)
        linked = _link(np.array([hash(row.tobytes()) for row in kernel]), groups)
        fitted = Trainer(DenseGram(kernel), settings, len(self.classes_), linked).fit(split)
        self._rule, self.alpha_, self.dual_coef_ = fitted.rule, fitted.alpha, fitted.coefficients
        return self

    def _project(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", reset=False) @ self.dual_coef_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = True
        return tags


def _number_classes(y: Any, documents: int) -> tuple[np.ndarray, np.ndarray]:
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None. Give the labels.")
    labels = column_or_1d(y, warn=True)
    if len(labels) != documents or not documents:
        raise InputError(f"There are {documents:,} documents and {len(labels):,} labels.")
    if labels.dtype != object:
        check_classification_targets(labels)
    try:
        return number_classes(labels)
    except TypeError:
        raise InputError("y has missing labels, or labels of several types.") from None


def _link(fingerprints: np.ndarray, groups: Any) -> np.ndarray:
    if groups is not None and len(groups) != len(fingerprints):
        raise InputError(f"There are {len(fingerprints):,} documents and {len(groups):,} groups.")
    return link_groups(fingerprints, None if groups is None else list(groups))


def _check_symmetric(kernel: np.ndarray) -> None:
    if kernel.shape[0] != kernel.shape[1]:
        raise InputError(f"X has the shape {kernel.shape}, but a training kernel must be square.")
    probe = np.random.default_rng(0).standard_normal(len(kernel))
    direct, mirrored = kernel @ probe, probe @ kernel
    if np.linalg.norm(direct - mirrored) > 1e-4 * np.linalg.norm(direct):
        raise InputError("X is not symmetric, so it is not the kernel of the training documents.")
