"""Feature subsumption as a scikit-learn transformer."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dask_sk.estimators.base import Estimator, public
from dask_sk.estimators.inputs import Aligned, checked_classes, in_memory
from dask_sk.inference.text import AS_TYPED
from dask_sk.jobs.runtime.session import Session
from dask_sk.options.commands import VectorizerOptions
from dask_sk.options.groups import NgramRange
from dask_sk.options.paths import Place, Texts
from dask_sk.readers.frames import checked_texts
from dask_sk.storage.folder import Folder
from dask_sk.subsumption.features import Features, FeatureSource, match_features
from dask_sk.subsumption.parser import choose_model
from dask_sk.subsumption.parsing import parse_corpus
from dask_sk.subsumption.selection import select_features
from dask_sk.subsumption.stop_words import stop_list
from dask_sk.subsumption.tokens import tokenize


@public(VectorizerOptions)
@dataclass(eq=False, repr=False)
class SubsumptionVectorizer(TransformerMixin, Estimator):
    """Turn texts into the presence of word n-grams and extraction patterns, less redundant ones.

    A feature is dropped when a more general one that is kept, such as "happy" for "very happy",
    has an information gain no more than ``delta`` below its own (Riloff, Patwardhan and Wiebe,
    2006). With ``delta=None`` none is dropped. ``stop_words`` may also be a list, or None. Texts
    are parsed on the workers of the current ``distributed.Client``, if there is one.

    Attributes
    ----------
    information_gain_ : ndarray of shape (n_features,)
        Each kept feature's gain on the training documents, in bits.
    """

    ngram_range: NgramRange = (1, 2)
    patterns: bool = False
    delta: float | None = 0.002
    min_df: int = 5
    _: KW_ONLY
    top_n: int | None = None
    stop_words: str | Collection[str] | None = "default"
    spacy_model: Place | None = None
    store: Place | None = None

    _converted: ClassVar = {"_features": (vars, lambda plain: Features(**plain))}

    def fit(self, X: Texts, y: Any) -> Self:
        """Choose the features from the texts ``X`` and their labels ``y``."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Texts, y: Any = None) -> sparse.csr_matrix:
        """`fit`, then `transform` the same texts without reading them again."""
        options, given = self._options().features, Aligned(X, y)
        texts, stop_words = _prepared(given.texts()), stop_list(options.stop_words)
        _, labels = checked_classes(in_memory(*given.others()), len(texts))
        matches = self._matches(texts, self.store) if options.patterns else None
        source = FeatureSource(tokenize(texts), options.ngrams, matches)
        selection = select_features(source, labels, options, stop_words)
        self._ngrams, self._patterns = options.ngrams, options.patterns
        self._features = selection.features.take(selection.kept)
        self.information_gain_ = selection.gain[selection.kept]
        return sparse.csr_matrix(selection.presence[:, selection.kept], dtype=np.float64)

    def transform(self, X: Texts) -> sparse.csr_matrix:
        """Give the (documents, features) matrix: 1 where a text has a feature, and 0 elsewhere."""
        check_is_fitted(self)
        texts, matches = _prepared(X), None
        if self._patterns:
            # A fitted vectorizer does without a store that has gone, and does not make it again.
            remains = self.store is not None and Folder.at(self.store).names()
            matches = self._matches(texts, self.store if remains else None)
        source = FeatureSource(tokenize(texts), self._ngrams, matches)
        return sparse.csr_matrix(match_features(source, self._features), dtype=np.float64)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns, as in "not funny" or "<subj> ActVP(hated)"."""
        check_is_fitted(self)
        return np.array(self._features.names(), object)

    def _matches(self, texts: list[str], store: Place | None) -> np.ndarray:
        with Session(place=store) as session:
            return parse_corpus(session, texts, choose_model(self.spacy_model)).matches

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _prepared(texts: Any) -> list[str]:
    return list(map(AS_TYPED, checked_texts(texts)))
