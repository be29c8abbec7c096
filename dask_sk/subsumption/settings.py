"""The options that choose features, and the checks on them and on the labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from dask_sk.errors import InputError
from dask_sk.subsumption.hierarchy import MAX_WORDS


@dataclass(frozen=True)
class Settings:
    ngram_range: tuple[int, int]
    delta: float | None
    min_df: int
    top_n: int | None
    stop_words: frozenset[str]

    def __post_init__(self) -> None:
        _check_range(self.ngram_range)
        _check_delta(self.delta)
        check_count("min_df", self.min_df, "documents")
        if self.top_n is not None:
            check_count("top_n", self.top_n, "features")


def check_count(name: str, value: Any, unit: str, least: int = 1) -> None:
    if not _is_whole(value) or value < least:
        raise InputError(f"{name} is {value!r}. Give a whole number of {unit}, {least} or more.")


def number_classes(labels: Any, documents: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the distinct labels, sorted, and each document's position among them."""
    if labels is None or np.shape(labels) != (documents,):
        given = "y is None" if labels is None else f"the labels have the shape {np.shape(labels)}"
        raise InputError(
            f"There are {documents:,} documents, but {given}. "
            "Information gain needs one label for each document."
        )
    try:
        names, classes = np.unique(np.asarray(labels), return_inverse=True)
    except TypeError as error:
        raise InputError(
            "Some labels are missing, or they mix text and numbers. "
            "Give every document a label of the same type."
        ) from error
    _check_classes(names)
    return names, classes


def _check_classes(names: np.ndarray) -> None:
    if len(names) < 2:
        raise InputError(
            f"The labels are {names.tolist()}, and information gain needs two classes or more. "
            "Add documents of another class."
        )
    if names.dtype.kind == "f" and (odd := names[names != names.round()]).size:
        raise InputError(
            f"The label {odd[0]} is not a class. Give text or whole numbers, with none missing."
        )


def _check_range(value: Any) -> None:
    is_pair = isinstance(value, Sequence) and len(value) == 2 and all(map(_is_whole, value))
    if not (is_pair and 1 <= value[0] <= value[1] <= MAX_WORDS):
        raise InputError(
            f"The n-gram range is {value!r}, and word n-grams have 1 to {MAX_WORDS} words. "
            "Give the shortest and the longest length, such as 1 and 2."
        )


def _check_delta(value: Any) -> None:
    if value is not None and not (isinstance(value, Real) and 0 <= float(value) < np.inf):
        raise InputError(
            f"delta is {value!r}. Give an information gain in bits, 0 or more, such as 0.002."
        )


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
