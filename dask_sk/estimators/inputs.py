"""Checks of what `fit` is given beside the documents."""

import inspect
import traceback
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from dask_sk.errors import InputError
from dask_sk.learn.encoder import unit_rows
from dask_sk.learn.splits import MAX_WEIGHT, SIDES, Split, number_classes
from dask_sk.messages import counted
from dask_sk.readers.frames import checked_texts, is_partitioned, is_shuffled, partitions, wrapped

_MOST_DIMENSIONS = 16_384


class Aligned:
    """Texts and what goes with them. The columns of a dask frame all come from one run of it."""

    def __init__(self, X: Any, *others: Any) -> None:
        self._X, self._others = X, others
        count = X.npartitions if is_partitioned(X) else None
        lazy = (at for at, each in enumerate(others) if is_partitioned(each))
        self._parts: dict[int, list] = {at: [] for at in lazy if others[at].npartitions == count}
        given = (at for at, each in enumerate(others) if not (each is None or np.isscalar(each)))
        if count and set(given) - set(self._parts) and is_shuffled(X):
            raise InputError(
                "X comes from a shuffle, a sort or a merge, so its rows have no fixed order. Give "
                "y and the rest as columns of the same dask frame, or persist the frame first."
            )

    def texts(self) -> Iterator[str]:
        if not self._parts:
            yield from checked_texts(self._X)
            return
        for texts, *others in partitions(self._X, *(self._others[at] for at in self._parts)):
            for parts, part in zip(self._parts.values(), others, strict=True):
                parts.append(part)
            yield from checked_texts(texts)

    def others(self) -> list[Any]:
        """What came with the texts. Call it once those have all been read."""
        if not self._parts:
            return list(self._others)
        from pandas import concat

        joined = {at: concat(parts) for at, parts in self._parts.items()}
        return [joined.get(at, each) for at, each in enumerate(self._others)]


def refuse_vectors_in_a_search() -> None:
    """Refuse in `fit`: scikit-learn would take a failure to score for NaN, and go on."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    for fold in (frame.f_locals for frame in frames if frame.f_code.co_name == "_fit_and_score"):
        fits, scores = (
            any(name.endswith("vectors") for name in fold.get(given) or ())
            for given in ("fit_params", "score_params")
        )
        # A scorer of the user's own may find the vectors by itself.
        if fits and not scores and type(fold.get("scorer")).__module__.startswith("sklearn"):
            raise InputError(
                "A search or cross-validation gives vectors to fit alone, so no fold can be "
                "scored. Call sklearn.set_config(enable_metadata_routing=True), give it the "
                "estimator.set_fit_request(vectors=True).set_score_request(vectors=True), and "
                "leave out scoring."
            )


def in_memory(values: Any, name: str = "y") -> Any:
    """A generator's values in a list, and a data frame or its column as NumPy can take it."""
    if isinstance(values, Iterator):
        return list(values)
    found = wrapped(values.compute() if is_partitioned(values) else values)
    if hasattr(found, "collect"):
        raise InputError(f"{name} is lazy, so its rows may not be those of X. Collect the frame.")
    if found is None or not hasattr(found, "is_null"):
        return values if found is None else found
    if name == "y" and len(missing := found.is_null().to_numpy().nonzero()[0]):
        raise InputError(
            f"y has missing labels: {len(missing):,}, the first in row {missing[0]}. Drop those "
            "rows, or give the whole frame to dask_sk.train, which skips them."
        )
    return found.to_numpy()


def _column(y: Any, documents: int, remedy: str = "") -> np.ndarray:
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None. Give the labels.")
    if not documents:
        raise InputError("There are no documents to learn from: X has 0 documents.")
    try:
        shape = y.shape if sparse.issparse(y) else np.asarray(y).shape
    except ValueError:
        raise InputError(
            "y has lists of labels. Turn them into an indicator matrix with scikit-learn's "
            "MultiLabelBinarizer."
        ) from None
    if shape not in ((documents,), (documents, 1)):
        raise InputError(
            f"fit was given {counted(documents, 'document')} and "
            f"{counted(np.prod(shape, dtype=int), 'label')}, of the shape {shape}. "
            f"Give one label for each document.{remedy * (len(shape) == 2)}"
        )
    return column_or_1d(y, warn=True)


def checked_classes(y: Any, documents: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes and each document's class number, for labels of any type."""
    several = " StringKernelSVC and StringKernelRidgeClassifier also take a 0/1 matrix of several."
    labels = _column(y, documents, several)
    is_float = labels.dtype.kind == "f"
    if is_float and (odd := labels[(labels != labels.round()) | np.isinf(labels)]).size:
        raise InputError(
            f"Unknown label type: {odd[0]} is not a class. Give text or whole numbers, not a "
            "continuous target, with none missing."
        )
    if labels.dtype.kind in "iufU":
        check_classification_targets(labels)
    return number_classes(labels)


def checked_labels(y: Any, documents: int) -> tuple[np.ndarray, Split]:
    """Classes, or an indicator matrix of several labels, which a data frame's columns name."""
    shape = getattr(y, "shape", None) or np.asarray(y, object).shape
    if len(shape) != 2 or shape[0] != documents or shape[1] < 2:
        classes, labels = checked_classes(y, documents)
        return classes, Split.whole(labels)
    has = y.toarray() if sparse.issparse(y) else np.asarray(y)
    if not ((has == 0) | (has == 1)).all():
        raise InputError(
            "y has several columns, so it must be an indicator matrix of 0 and 1. "
            "scikit-learn's MultiLabelBinarizer makes one from lists of labels."
        )
    names = list(getattr(y, "columns", range(shape[1])))
    return np.array(names), Split.of_indicators(has == 1)


def checked_numbers(y: Any, documents: int) -> tuple[np.ndarray, Split]:
    return np.array(SIDES), Split.of_numbers(_finite(_column(y, documents), "y"))


def checked_weights(weights: Any, documents: int) -> np.ndarray | None:
    if weights is None:
        return None
    weights = _finite(in_memory(weights, "sample_weight"), "sample_weight")
    weights = weights if weights.ndim else np.full(documents, weights)
    if weights.shape != (documents,):
        raise InputError(
            f"There are {documents:,} documents, and sample_weight has the shape {weights.shape}."
        )
    if weights.min() < 0 or weights.max() > MAX_WEIGHT:
        raise InputError(f"sample_weight must be from 0 to {MAX_WEIGHT:,.0f}, and none negative.")
    return weights


def checked_groups(groups: Any, documents: int) -> list[Any] | None:
    if (groups := in_memory(groups, "groups")) is not None and len(groups) != documents:
        raise InputError(f"There are {documents:,} documents and {len(groups):,} groups.")
    return None if groups is None else list(groups)


def checked_vectors(vectors: Any, documents: int, dimensions: int = 0) -> np.ndarray | None:
    """The user's own vectors, checked and scaled to unit length."""
    if vectors is None:
        return None
    vectors = _finite(in_memory(vectors, "vectors"), "vectors")
    wanted = range(dimensions or 1, (dimensions or _MOST_DIMENSIONS) + 1)
    if vectors.ndim != 2 or len(vectors) != documents or vectors.shape[1] not in wanted:
        each = f"{dimensions:,}" if dimensions else f"up to {_MOST_DIMENSIONS:,}"
        raise InputError(
            f"vectors has the shape {vectors.shape}. Give a row of {each} numbers for each of "
            f"the {documents:,} documents."
        )
    return unit_rows(vectors)


def _finite(values: Any, name: str) -> np.ndarray:
    try:
        numbers = np.array(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a dense array of numbers: {error}.") from None
    if len(odd := np.argwhere(~np.isfinite(np.atleast_1d(numbers)))):
        raise InputError(f"{name} has NaN or infinity in row {odd[0, 0]}. Give every one a number.")
    return numbers
