"""The paper's baseline: word 1-, 2- and 3-grams in a linear SVM."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.svm import LinearSVC

from dask_sk.learn.splits import Split
from dask_sk.options.groups import LearningOptions


def word_counts(partitions: Iterable[list[str]]) -> Any:
    """The (documents, word n-grams) counts of prepared texts. Hashing spares a vocabulary."""
    hasher = HashingVectorizer(
        lowercase=False,
        token_pattern=r"\w+",
        ngram_range=(1, 3),
        n_features=2**31 - 1,
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )
    hashed = sparse.vstack([hasher.transform(texts) for texts in partitions], format="csr")
    used, columns = np.unique(hashed.indices, return_inverse=True)
    shape = (hashed.shape[0], len(used))
    return sparse.csr_matrix((hashed.data, columns.astype(np.int32), hashed.indptr), shape)


def classify(counts: Any, split: Split, tested: np.ndarray, options: LearningOptions) -> np.ndarray:
    """The classes of ``tested``, with the vocabulary and idf of the split's training documents."""
    training, labels = counts[split.training], split.known
    known = np.flatnonzero(training.getnnz(axis=0))
    if not len(known) or labels.min() == labels.max():
        return np.full(len(tested), np.bincount(labels).argmax(), np.int16)
    tfidf = TfidfTransformer(sublinear_tf=True)
    svm = LinearSVC(class_weight=options.class_weight, random_state=options.seed)
    svm.fit(tfidf.fit_transform(training[:, known]), labels)
    return svm.predict(tfidf.transform(counts[tested][:, known])).astype(np.int16)
