"""What the estimators that are fitted on strings share."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dask_sk.errors import InputError
from dask_sk.estimators import inputs
from dask_sk.estimators.base import Scorer, only_if
from dask_sk.evaluation import diagnostics
from dask_sk.inference import Model, Rule
from dask_sk.jobs.runtime.session import Session
from dask_sk.learn.explanation import Explainer, Explanation, FusedExplanation
from dask_sk.learn.model import CompiledModel
from dask_sk.learn.splits import Split
from dask_sk.options.paths import Place, Texts
from dask_sk.readers.frames import is_partitioned
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import write_model


class TextEstimator(Scorer):
    """An estimator that is fitted on strings, and the type that `load_model` gives."""

    _learner: ClassVar[str]
    _model: Model
    _converted: ClassVar = {"_model": (Model.to_plain, CompiledModel.from_plain)}

    def fit(
        self,
        X: Texts,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        vectors: Any = None,
    ) -> Self:
        """Train on the texts ``X``. Tuning keeps equal texts and equal ``groups`` in one fold.

        A ``sample_weight`` of 2 equals a repeated text. ``vectors`` has an embedding of your own
        for each text, which new texts then need too.
        """
        # These load dask and numba, which an estimator that only predicts can do without.
        from dask_sk.jobs.reading import TrainingSet
        from dask_sk.jobs.training.fitting import Training

        options = self._settled()
        learning = options.learning
        if vectors is not None:
            inputs.refuse_vectors_in_a_search()
        given = inputs.Aligned(X, y, groups, sample_weight, vectors)
        with Corpus(given.texts(), options.kernel.preparation) as corpus:
            y, groups, sample_weight, vectors = given.others()
            classes, split = self._targets(inputs.in_memory(y), count := len(corpus))
            learning.check(split.task, vectors is not None)
            split = split.weighted(inputs.checked_weights(sample_weight, count))
            groups = inputs.checked_groups(groups, count)
            vectors = inputs.checked_vectors(vectors, count)
            data = TrainingSet(corpus, classes, split, groups, vectors=vectors)
            diagnostics.check_lengths(options.planned.feature_maps[0], corpus.lengths)
            parent = options.store
            store = None if parent is None else Folder.at(parent).child(corpus.identity).url
            with Session(place=store) as session:
                training = Training.prepare(session, data, options)
                model = training.with_weights(training.fit(), lambda w: w.shrunk(learning).load())
        return self._holding(model)

    def predict(self, X: Texts, vectors: Any = None) -> Any:
        """Each text's class or number or, for several labels, an indicator matrix.

        Like the other methods, it gives an array, or for a dask Series a lazy one with its index.
        """
        name = "label" if is_classifier(self) else "score"
        return self._answer(X, vectors, Scorer._answers, name)

    @only_if(is_classifier)
    def decision_function(self, X: Texts, vectors: Any = None) -> Any:
        """For two classes one score, positive for ``classes_[1]``; otherwise one for each."""
        return self._answer(X, vectors, Scorer._scores, "score")

    @only_if(Scorer._is_calibrated)
    def predict_proba(self, X: Texts, vectors: Any = None) -> Any:
        """The (documents, classes) probabilities, calibrated on out-of-fold scores."""
        return self._answer(X, vectors, Scorer._probabilities, "probability")

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.__dict__.pop("_rule", None)  # before version 5, a copy of the model's

    def _settled(self) -> Any:
        options = self._options()
        options = replace(options, learning=replace(options.learning, learner=self._learner))
        return options.with_preset("classify" if is_classifier(self) else "regress")

    @property
    def _will_calibrate(self) -> bool:
        try:
            return self._settled().learning.calibrate
        except InputError:  # which is for `fit` to raise
            return super()._will_calibrate

    @property
    def _rule(self) -> Rule:
        return self._model.header.rule

    def _targets(self, y: Any, documents: int) -> tuple[np.ndarray, Split]:
        return inputs.checked_labels(y, documents)

    def _holding(self, model: Model) -> Self:
        header = model.header
        self._model = model
        if header.rule.task != "regress":
            self.classes_ = header.classes
        self.ngram_range_, self.alpha_ = header.feature_map.ngrams, header.alpha
        self.phrases_ = dict(zip(header.classes.tolist(), header.phrases, strict=True))
        return self

    @property
    def weighting_(self) -> str:
        return self._model.header.feature_map.weighting

    @property
    def embed_share_(self) -> float:
        return self._model.header.options.get("embed_share", 0.0)

    def _checked(self, X: Texts, vectors: Any) -> tuple[Iterable[str], np.ndarray | None]:
        check_is_fitted(self)
        header, given = self._model.header, inputs.Aligned(X, vectors)
        if vectors is None:
            return given.texts(), None
        if header.encoder:
            raise InputError("The model has an encoder of its own. Leave out vectors.")
        texts = list(given.texts())
        return texts, inputs.checked_vectors(given.others()[0], len(texts), header.dimensions)

    def _score(self, metric: Callable, X: Any, y: Any, weights: Any, vectors: Any) -> float:
        given = inputs.Aligned(X, y, weights, vectors)
        if is_partitioned(X):
            X = given.texts() if vectors is None else list(given.texts())
        said = self.predict(X, None if vectors is None else given.others()[2])
        y, weights, _ = given.others()
        return metric(inputs.in_memory(y), said, sample_weight=inputs.in_memory(weights, "weights"))

    def _project(self, X: Texts, vectors: Any = None) -> np.ndarray:
        given, header = self._checked(X, vectors), self._model.header
        projections, known = self._model.project(*given)
        unseen, is_fused = int(np.sum(known == 0)), bool(header.dimensions)
        diagnostics.warn_of_unseen(unseen, len(known), header.feature_map, 1, is_fused)
        return projections

    def _answer(self, X: Any, vectors: Any, read: Callable, name: str) -> Any:
        """``read(self, projections)``. For a dask Series it is lazy: a Series with this ``name``,
        or a frame with a column for each class."""
        check_is_fitted(self)
        if not is_partitioned(X) or vectors is not None:
            return read(self, self._project(X, vectors))
        from dask_sk.jobs.prediction.lazy import map_texts

        # As it is now, whatever it is fitted on before the answers are computed.
        answer = partial(_read_texts, copy(self), read)
        return map_texts(X, answer, name, self._model.header.classes)

    def explain(self, X: Texts, vectors: Any = None) -> list[Explanation | FusedExplanation]:
        """For each text, its ``label`` and ``score``, and what each character adds to the score."""
        texts, vectors = self._checked(X, vectors)
        return [
            Explainer(self._model, text, None if vectors is None else vectors[at]).explanation()
            for at, text in enumerate(texts)
        ]

    def save(self, path: Place) -> None:
        """Write the model folder that `load_model` and the command line read."""
        check_is_fitted(self)
        write_model(Folder.at(path), self._model.header, self._model.parts())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _read_texts(estimator: TextEstimator, read: Callable, texts: Any) -> np.ndarray:
    return read(estimator, estimator._project(texts))
