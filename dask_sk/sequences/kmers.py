"""A model's weight for every word, as deltaSVM reads them."""

import io
from collections.abc import Iterator

import numpy as np
from numpy import ndarray

from dask_sk.inference import Model
from dask_sk.inference.gapped import GappedMap

_LETTERS, _LINES_AT_ONCE = np.frombuffer(b"ACGT", np.uint8), 1 << 16


def spelled(words: ndarray, length: int) -> ndarray:
    """Each word's letters, as a string of bytes."""
    shifts = 2 * np.arange(length, dtype=np.uint32)[::-1]
    return _LETTERS.take(words[:, None] >> shifts & 3).view(f"S{length}").ravel()


def word_weights(model: Model, direction: ndarray) -> tuple[ndarray, ndarray]:
    """Every word that is a feature, in alphabetical order, and its weight in one direction.

    A word that was pruned weighs 0.
    """
    features = model.header.feature_map
    assert isinstance(features, GappedMap)
    table = model.table.take(model.spans[features.length])
    words, weights = features.every_word(), np.zeros(4**features.length, "f4")
    weights[features.words_in(table.keys)] = table.along(np.arange(len(table.keys)), direction)
    return words, weights[words]


def weight_lines(words: ndarray, weights: ndarray, length: int) -> Iterator[str]:
    """Many lines at a time. Arrow finds a float's shortest digits far sooner than Python does."""
    from pyarrow import csv, table

    how = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    for start in range(0, len(words), _LINES_AT_ONCE):
        some, lines = slice(start, start + _LINES_AT_ONCE), io.BytesIO()
        columns = {"word": spelled(words[some], length), "weight": weights[some]}
        csv.write_csv(table(columns), lines, how)
        yield lines.getvalue().decode()
