"""The estimators that are fitted on strings, one for each learner, and loading one."""

import math
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from dask_sk.estimators.base import Projector, public
from dask_sk.estimators.inputs import Aligned, checked_classes, checked_numbers
from dask_sk.estimators.parameters import ClassifierParameters, KDAParameters, TextParameters
from dask_sk.estimators.texts import TextEstimator
from dask_sk.inference.sealed import check_known
from dask_sk.jobs.prediction.projecting import open_model
from dask_sk.learn.splits import Split
from dask_sk.options import checks
from dask_sk.options.commands import KDAOptions, LinearOptions, RegressorOptions
from dask_sk.options.paths import Place, Texts


class _TextClassifier(ClassifierMixin, TextEstimator):
    def score(self, X: Texts, y: Any, sample_weight: Any = None, vectors: Any = None) -> float:
        """The accuracy. With several labels, all of a text's must be right."""
        from sklearn.metrics import accuracy_score

        return self._score(accuracy_score, X, y, sample_weight, vectors)


@public(KDAOptions)
class StringKernelKDA(KDAParameters, Projector, _TextClassifier):
    """Kernel Discriminant Analysis on a character n-gram kernel, fitted on strings.

    Its settings start from the paper's, unless ``preset="default"``.
    It trains on the current ``distributed.Client`` if there is one, and otherwise on threads. Once
    fitted it needs neither its store nor a client.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    ngram_range_, weighting_, alpha_, embed_share_, rule_ :
        The settings that were used, tuned or not.
    phrases_ : dict
        Each class's strongest phrases.
    """

    _learner = "kda"

    @property
    def rule_(self) -> str:
        return self._model.header.options.get("rule", "nearest")

    def _targets(self, y: Any, documents: int) -> tuple[np.ndarray, Split]:
        classes, labels = checked_classes(y, documents)
        return classes, Split.whole(labels)

    def transform(self, X: Texts, vectors: Any = None) -> np.ndarray:
        """The (documents, classes - 1) projections."""
        return self._project(X, vectors)

    def fit_transform(
        self,
        X: Texts,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        vectors: Any = None,
    ) -> np.ndarray:
        """`fit`, and then `transform` the same texts."""
        aligned = Aligned(X, y, sample_weight, groups, vectors)
        texts, (y, sample_weight, groups, vectors) = list(aligned.texts()), aligned.others()
        self.fit(texts, y, sample_weight, groups=groups, vectors=vectors)
        # Not by `transform`, whose pandas output would have the list's index in place of X's.
        return self._project(texts, vectors)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


class _Linear(ClassifierParameters, _TextClassifier):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@public(LinearOptions)
class StringKernelSVC(_Linear):
    """An SVM on a character n-gram kernel: squared hinge, one class against the rest.

    It equals LinearSVC with ``C = 1 / (2 alpha)`` on the kernel's features. ``y`` may also be an
    indicator matrix of several labels. Its attributes are those of `StringKernelKDA`.

    ``preset="paper"`` gives the results of dask-sk 0.2.0.
    """

    _learner = "svm"


@public(LinearOptions)
class StringKernelRidgeClassifier(_Linear):
    """Ridge regression on 1 and -1 for each class, on a character n-gram kernel.

    It equals RidgeClassifier on the kernel's features. ``y`` may also be an indicator matrix of
    several labels. Its attributes are those of `StringKernelKDA`.

    ``preset="paper"`` gives the results of dask-sk 0.2.0.
    """

    _learner = "ridge"


@public(RegressorOptions)
class StringKernelRidge(TextParameters, RegressorMixin, TextEstimator):
    """Ridge regression on a character n-gram kernel. It equals Ridge on the kernel's features.

    ``preset="paper"`` gives the results of dask-sk 0.2.0.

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

    def score(self, X: Texts, y: Any, sample_weight: Any = None, vectors: Any = None) -> float:
        """The coefficient of determination, R²."""
        from sklearn.metrics import r2_score

        return self._score(r2_score, X, y, sample_weight, vectors)


def load_model(path: Place, embed: Place | None = None) -> TextEstimator:
    """The fitted estimator in a model folder, at a path or URL.

    ``embed`` says where its encoder is, if that has moved.
    """
    saved = open_model(path, checks.optional(checks.place)("embed", embed), math.inf)
    header = saved.header
    classifiers = [StringKernelKDA, StringKernelRidgeClassifier, StringKernelSVC]
    able: list[Any] = [StringKernelRidge] if header.rule.task == "regress" else classifiers
    kinds = {each._learner: each for each in able}
    check_known("estimator for the learner", header.learner, kinds)
    given = header.feature_map.to_plain() | header.options
    given["alpha"] = header.alpha
    given["ngram_range"] = None if "word_length" in given else given["ngrams"]
    given["fold_version"] = given["fold_version"] if given["fold"] else None
    given["calibrate"] = header.rule.is_calibrated
    given["embed"] = header.encoder and header.encoder.place
    estimator = kinds[header.learner]()
    estimator.set_params(**{name: given[name] for name in given.keys() & estimator.get_params()})
    return estimator._holding(saved.load())
