"""Adding up the weights of sequences' words, in a compiled loop."""

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled
from dask_sk.compute.lanes import prefetch
from dask_sk.inference import Model
from dask_sk.inference.gapped import GappedMap
from dask_sk.inference.text import CodePoints
from dask_sk.sequences.squares import squares_of
from dask_sk.sequences.words import Words

_AHEAD = 16


class WordAdder:
    """A model's weights, and a table that has every word's row of them, or -1."""

    def __init__(self, model: Model) -> None:
        features = model.header.feature_map
        assert isinstance(features, GappedMap)
        table = model.table.take(model.spans[features.length]).dense(model.header.rule.components)
        self._features, self._weights = features, np.ascontiguousarray(table.values)
        self._rows = np.full(4**features.length, -1, np.int32)
        for words in features.both_strands(features.words_in(table.keys)):
            self._rows[words] = np.arange(len(words))

    def add_features(self, documents: CodePoints, totals: tuple[ndarray, ...]) -> None:
        """What `Model.add_features` does."""
        (sums, squares, (known, positions)), length = totals, self._features.length
        found = Words.of(documents, length)
        _add(found.starts, self._rows.take(found.words), self._weights, sums, known)
        squares += squares_of(found, self._features)
        positions += (documents.lengths - length + 1).clip(0)


@compiled
def _add(starts: ndarray, rows: ndarray, weights: ndarray, sums: ndarray, known: ndarray) -> None:
    width = weights.shape[1]
    for sequence in range(len(sums)):
        for i in range(starts[sequence], starts[sequence + 1]):
            prefetch(weights, width * rows[uint64(min(i + _AHEAD, len(rows) - 1))])
            if rows[i] >= 0:
                known[sequence] += 1
                for component in range(width):
                    sums[sequence, component] += weights[uint64(rows[i]), component]
