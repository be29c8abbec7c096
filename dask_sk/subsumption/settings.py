"""The options that choose features, and the checks on them and on the labels."""

from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from dask_sk.core import splits
from dask_sk.core.settings import Ngrams, parse_ngrams, whole_number
from dask_sk.errors import InputError
from dask_sk.subsumption.hierarchy import MAX_WORDS
from dask_sk.subsumption.stop_words import stop_list


@dataclass(frozen=True)
class Settings:
    """How features are chosen. ``delta`` and ``top_n`` are None where that step is left out."""

    ngrams: Ngrams
    patterns: bool
    delta: float | None
    min_df: int
    top_n: int | None
    stop_words: frozenset[str]

    @classmethod
    def parse(
        cls, *, ngrams: Any, patterns: Any, delta: Any, min_df: Any, top_n: Any, stop_words: Any
    ) -> "Settings":
        """Check settings as a user gives them."""
        if patterns not in (True, False):
            raise InputError(f"patterns is {patterns!r}, but must be True or False.")
        return cls(
            ngrams=_parse_word_ngrams(ngrams),
            patterns=bool(patterns),
            delta=None if delta is None else _parse_delta(delta),
            min_df=whole_number("min_df", min_df, 1),
            top_n=None if top_n is None else whole_number("top_n", top_n, 1),
            stop_words=stop_list(stop_words),
        )


def _parse_word_ngrams(value: Any) -> Ngrams:
    with suppress(InputError):
        if (ngrams := parse_ngrams(value))[1] <= MAX_WORDS:
            return ngrams
    raise InputError(
        f"The range of word n-grams is {value!r}, but must be one n or a rising pair such as 1-2, "
        f"within 1-{MAX_WORDS}."
    )


def _parse_delta(value: Any) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) < np.inf):
        raise InputError(
            f"delta is {value!r}, but must be an information gain of 0 bits or more, such as 0.002."
        )
    return float(value)


def number_classes(labels: Any, documents: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the distinct labels, sorted, and each document's position among them."""
    if not documents:
        raise InputError("There are no documents. Give texts of two classes or more.")
    if labels is None or np.shape(labels) != (documents,):
        given = "y is None" if labels is None else f"the labels have the shape {np.shape(labels)}"
        raise InputError(
            f"There are {documents:,} documents, but {given}. "
            "Information gain needs one label for each document."
        )
    labels = np.asarray(labels)
    if labels.dtype.kind == "f" and (odd := labels[labels != labels.round()]).size:
        raise InputError(
            f"The label {odd[0]} is not a class. Give text or whole numbers, with none missing."
        )
    try:
        return splits.number_classes(labels)
    except TypeError as error:
        raise InputError(
            "Some labels are missing, or they mix text and numbers. "
            "Give every document a label of the same type."
        ) from error
