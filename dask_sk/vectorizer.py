"""Feature subsumption as a scikit-learn transformer."""

import os
from collections.abc import Collection, Iterable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dask_sk.core.text import checked_texts, prepare
from dask_sk.jobs.cluster import Cluster, ClusterOptions
from dask_sk.jobs.parsing import parse_corpus
from dask_sk.jobs.progress import Progress
from dask_sk.storage.store import Store
from dask_sk.subsumption.features import match_features
from dask_sk.subsumption.occurrences import Source
from dask_sk.subsumption.parser import choose_model
from dask_sk.subsumption.selection import select_features
from dask_sk.subsumption.settings import Settings, number_classes
from dask_sk.subsumption.tokens import tokenize


class SubsumptionVectorizer(TransformerMixin, BaseEstimator):
    """Turn texts into the presence of word n-grams and extraction patterns, less redundant ones.

    A feature is dropped when a more general one that is kept, such as "happy" for "very happy",
    has an information gain no more than ``delta`` below its own (Riloff, Patwardhan and Wiebe,
    2006).

    Parameters
    ----------
    ngram_range : (int, int), default=(1, 2)
        The fewest and the most words of an n-gram, within 1 to 4.
    patterns : bool, default=False
        Add extraction patterns, which need spaCy and an English model. Texts are parsed on the
        workers of the current ``distributed.Client``, if there is one.
    delta : float or None, default=0.002
        The gain, in bits, by which a feature must beat its general ones. None keeps them all.
    min_df : int, default=5
        The fewest training documents in which a feature must occur.
    top_n : int or None, default=None
        After subsumption, keep this many features of highest gain, and any that tie with the last.
    stop_words : {"default", "sklearn", "spacy", "none"}, list of str or None, default="default"
        An n-gram made only of these words is dropped. The default list has no negations.
    spacy_model : str, path or None, default=None
        A model's name or folder. None means ``$DASK_SK_SPACY_MODEL``, or else ``en_core_web_sm``.
    store : str, path or None, default=None
        A folder or URL that keeps the parses, so that folds and searches parse each text once.

    Attributes
    ----------
    information_gain_ : ndarray of shape (n_features,)
        Each kept feature's gain on the training documents, in bits.
    """

    def __init__(
        self,
        ngram_range: tuple[int, int] = (1, 2),
        patterns: bool = False,
        delta: float | None = 0.002,
        min_df: int = 5,
        *,
        top_n: int | None = None,
        stop_words: str | Collection[str] | None = "default",
        spacy_model: str | os.PathLike[str] | None = None,
        store: str | os.PathLike[str] | None = None,
    ) -> None:
        self.ngram_range = ngram_range
        self.patterns = patterns
        self.delta = delta
        self.min_df = min_df
        self.top_n = top_n
        self.stop_words = stop_words
        self.spacy_model = spacy_model
        self.store = store

    def fit(self, X: Iterable[str], y: Any) -> Self:
        """Choose the features from the texts ``X`` and their labels ``y``."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> sparse.csr_matrix:
        """`fit`, then `transform` the same texts without reading them again."""
        settings = Settings.parse(
            ngrams=self.ngram_range,
            patterns=self.patterns,
            delta=self.delta,
            min_df=self.min_df,
            top_n=self.top_n,
            stop_words=self.stop_words,
        )
        texts = _prepared(X)
        _, classes = number_classes(y, len(texts))
        store = None if self.store is None else Store.at(self.store)
        selection = select_features(self._source(texts, settings, store), classes, settings)
        self._settings, self._features = settings, selection.features.take(selection.kept)
        self.information_gain_ = selection.gain[selection.kept]
        return sparse.csr_matrix(selection.presence[:, selection.kept], dtype=np.float64)

    def transform(self, X: Iterable[str]) -> sparse.csr_matrix:
        """Give the (documents, features) matrix: 1 where a text has a feature, and 0 elsewhere."""
        check_is_fitted(self)
        source = self._source(_prepared(X), self._settings, self._remaining_store())
        return sparse.csr_matrix(match_features(source, self._features), dtype=np.float64)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns, as in "not funny" or "<subj> ActVP(hated)"."""
        check_is_fitted(self)
        return np.array(self._features.names(), object)

    def _remaining_store(self) -> Store | None:
        """A fitted vectorizer does without a store that has gone, and does not make it again."""
        if self.store is None or not self._settings.patterns:
            return None
        store = Store.at(self.store)
        return store if store.folder.names() else None

    def _source(self, texts: list[str], settings: Settings, store: Store | None) -> Source:
        matches = None
        if settings.patterns:
            with Cluster(ClusterOptions(), Progress()) as cluster:
                model = choose_model(self.spacy_model)
                matches = parse_corpus(cluster, store, texts, model).matches
        return Source(tokenize(texts), settings.ngrams, matches)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _prepared(texts: Any) -> list[str]:
    return [prepare(text, lowercase=False) for text in checked_texts(texts)]
