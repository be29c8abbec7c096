"""The scikit-learn classifiers that are fitted on strings."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from dask_sk.estimators.base import Estimator, parameters
from dask_sk.estimators.inputs import Aligned, checked_classes
from dask_sk.estimators.texts import TextEstimator
from dask_sk.learn.rule import Rule
from dask_sk.options.faces import LinearParameters, TextClassifierParameters
from dask_sk.splits import Split


class Classifier(ClassifierMixin, Estimator):
    """Everything that follows from a projection."""

    classes_: np.ndarray
    calibrate: bool
    _rule: Rule

    def _labels(self, projections: np.ndarray) -> np.ndarray:
        decided = self._rule.decide(projections)
        return decided.astype(int) if decided.ndim > 1 else self.classes_[decided]

    def _scores(self, projections: np.ndarray) -> np.ndarray:
        return (self._rule.reported if self._rule.is_binary else self._rule.scores)(projections)

    def _probabilities(self, projections: np.ndarray) -> np.ndarray:
        return self._rule.probabilities(projections)

    def _is_calibrated(self) -> bool:
        if not (self._rule.sharpness is not None if hasattr(self, "_rule") else self.calibrate):
            raise AttributeError("predict_proba needs a model trained with calibrate=True.")
        return True


class Projector(TransformerMixin):
    _rule: Rule

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the projection's components."""
        check_is_fitted(self)
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{at}" for at in range(self._rule.prototypes.shape[1])], object)


class _TextClassifier(Classifier, TextEstimator):
    def predict(self, X: Iterable[str], vectors: Any = None) -> Any:
        """Each text's class or, for several labels, an indicator matrix.

        Like the other methods, it gives an array, or for a dask Series a lazy one with its index.
        """
        return self._answer(X, vectors, Classifier._labels, "label")

    def decision_function(self, X: Iterable[str], vectors: Any = None) -> Any:
        """For two classes one score, positive for ``classes_[1]``; otherwise one for each."""
        return self._answer(X, vectors, Classifier._scores, "score")

    @available_if(Classifier._is_calibrated)
    def predict_proba(self, X: Iterable[str], vectors: Any = None) -> Any:
        """The (documents, classes) probabilities, calibrated on out-of-fold scores."""
        return self._answer(X, vectors, Classifier._probabilities, "probability")

    def score(
        self, X: Iterable[str], y: Any, sample_weight: Any = None, vectors: Any = None
    ) -> float:
        """The accuracy. With several labels, all of a text's must be right."""
        from sklearn.metrics import accuracy_score

        return self._score(accuracy_score, X, y, sample_weight, vectors)


@parameters(TextClassifierParameters, "kernel", "ngram_range", "alpha", "store")
class StringKernelKDA(Projector, _TextClassifier):
    """Kernel Discriminant Analysis on a character n-gram kernel, fitted on strings.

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

    def transform(self, X: Iterable[str], vectors: Any = None) -> np.ndarray:
        """The (documents, classes - 1) projections."""
        return self._project(X, vectors)

    def fit_transform(self, X: Iterable[str], y: Any = None, **given: Any) -> np.ndarray:
        """`fit`, and then `transform` the same texts."""
        aligned = Aligned(X, y, *given.values())
        texts, (y, *others) = list(aligned.texts()), aligned.others()
        given = dict(zip(given, others, strict=True))
        # Not by `transform`, whose pandas output would have the list's index in place of X's.
        return self.fit(texts, y, **given)._project(texts, given.get("vectors"))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


class _Linear(_TextClassifier):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@parameters(LinearParameters, "kernel", "ngram_range", "alpha", "store")
class StringKernelSVC(_Linear):
    """An SVM on a character n-gram kernel: squared hinge, one class against the rest.

    It equals LinearSVC with ``C = 1 / (2 alpha)`` on the kernel's features. ``y`` may also be an
    indicator matrix of several labels. Its attributes are those of `StringKernelKDA`.
    """

    _learner = "svm"


@parameters(LinearParameters, "kernel", "ngram_range", "alpha", "store")
class StringKernelRidgeClassifier(_Linear):
    """Ridge regression on 1 and -1 for each class, on a character n-gram kernel.

    It equals RidgeClassifier on the kernel's features. ``y`` may also be an indicator matrix of
    several labels. Its attributes are those of `StringKernelKDA`.
    """

    _learner = "ridge"
