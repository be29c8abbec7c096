"""Adding up the weights of documents' n-grams, in a compiled loop."""

from typing import Any

import numpy as np

from dask_sk.compute.jit import compiled
from dask_sk.compute.lanes import prefetch
from dask_sk.compute.lookup import directory, find
from dask_sk.features.ngrams import Valuation, document_features, make_buffers, valuation
from dask_sk.inference import Model
from dask_sk.inference.text import CodePoints
from dask_sk.inference.weights import SparseRows

_FEW_COMPONENTS = 4
_NO_ROWS = SparseRows.of(np.empty((0, 1), np.float32))


class Adder:
    """A model's weights, laid out for the loop."""

    def __init__(self, model: Model) -> None:
        self._features, self._weights = model.header.feature_map, {}
        for n in self._features.ns:
            (keys, values, sparse), span = model.table, model.spans[n]
            sparse = sparse._replace(starts=sparse.starts[span.start :]) if sparse else _NO_ROWS
            places = directory(keys[span])
            self._weights[n] = keys[span], values[span], sparse, places, model.header.unseen_scale

    def add_features(self, documents: CodePoints, totals: tuple[np.ndarray, ...]) -> None:
        """What `Model.add_features` does."""
        kernel = valuation(self._features, documents)
        for n, weights in self._weights.items():
            _add(documents, kernel, n, weights, totals)


@compiled
def _add(documents: CodePoints, kernel: Valuation, n: int, weights: Any, totals: Any) -> None:
    (codes, starts), (keys, values, sparse, places, unseen_scale) = documents, weights
    (sums, squares, tallies), buffers = totals, make_buffers(starts)
    wanted, counts = buffers[:2]
    which, where = np.empty(len(wanted), np.uint32), np.empty(len(wanted), np.uint32)
    is_sparse = len(sparse.starts) > 1
    components, width = 0 if is_sparse else sums.shape[1], values.shape[1]
    for document in range(len(starts) - 1):
        text = codes[starts[document] : starts[document + 1] - 1]
        features, distinct = document_features(text, kernel, n, buffers)
        found = find(wanted[:features], keys, places, which, where)
        known = found
        while known and which[known - 1] >= distinct:
            known -= 1
        tallies[0, document] += known
        tallies[1, document] += distinct
        unseen = seen = 0.0
        for i in range(features):
            unseen += np.float64(counts[i]) ** 2
        for i in range(found if is_sparse else 0):
            count, out = np.float64(counts[which[i]]), sums[document]
            for entry in range(sparse.starts[where[i]], sparse.starts[where[i] + 1]):
                out[sparse.components[entry]] += count * sparse.weights[entry]
        for i in range(found if components > _FEW_COMPONENTS else 0):
            prefetch(values, where[min(i + 8, found - 1)] * width)
            count, row, out = np.float64(counts[which[i]]), values[where[i]], sums[document]
            for component in range(components):
                out[component] += count * row[component]
        for component in range(components if components <= _FEW_COMPONENTS else 0):
            total = 0.0
            for i in range(found):
                prefetch(values, where[min(i + 32, found - 1)] * width)
                total += np.float64(counts[which[i]]) * values[where[i], component]
            sums[document, component] += total
        for i in range(found if width > components else 0):
            square = np.float64(counts[which[i]]) ** 2
            seen += square * np.float64(values[where[i], components]) ** 2
            unseen -= square
        squares[document] += seen + unseen * unseen_scale**2
