"""Adding up the weights of documents' n-grams, in compiled loops.

A table for each n gives a feature's word, of two float32. The second is minus its scale, so that
no word is 0. The first is its weight, where it has one and all features are worth 1; otherwise it
has the bits of its row's number.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.buckets import look_up, make_table
from dask_sk.compute.jit import compiled, inlined
from dask_sk.compute.lanes import LANES, in_every_lane, load, prefetch, store, zeros_like
from dask_sk.features.ngrams import (
    Valuation,
    counts_ngrams,
    distinct_ngrams,
    document_features,
    make_buffers,
    valuation,
)
from dask_sk.inference import Model
from dask_sk.inference.text import CodePoints
from dask_sk.inference.weights import SparseRows
from dask_sk.learn.model import LOOK_UP_BYTES

# Documents are looked up together until they have this many keys, so that fetches overlap.
_RUN = 4096
_AHEAD = 16


class _Totals(NamedTuple):
    sums: ndarray
    squares: ndarray  # of the features that the model has
    unseen: ndarray  # the squares of the others, before their scale
    known: ndarray
    ngrams: ndarray


def ngram_adder(model: Model) -> "Adder | None":
    """It serves only the kernels that count n-grams, and no other substrings."""
    return Adder(model, LOOK_UP_BYTES) if counts_ngrams(model.header.feature_map) else None


class Adder:
    """A model's weights, in tables of ``feature_bytes`` for each feature."""

    def __init__(self, model: Model, feature_bytes: int) -> None:
        self._header, (keys, values, sparse) = model.header, model.table
        features = self._header.feature_map
        self._needs_counts = features.kernel != "presence"
        has_values = self._needs_counts and not features.definition.by_minimum
        needs_rows = has_values or self._header.rule.components > 1
        self._rows = np.ascontiguousarray(values) if needs_rows and not sparse else None, sparse
        self._tables = {}
        for n in features.ns:
            span = model.spans[n]
            words = self._words(values[span], span)
            self._tables[n] = make_table(keys[span], words, feature_bytes * len(words))

    def _words(self, values: ndarray, span: slice) -> ndarray:
        pairs = np.empty((len(values), 2), np.float32)
        if all(rows is None for rows in self._rows):
            pairs[:, 0] = values[:, 0]
        else:
            pairs.view(np.uint32)[:, 0] = np.arange(span.start, span.stop, dtype=np.uint32)
        scales = values[:, -1] if self._header.feature_map.is_weighted else np.float32(1)
        np.copysign(scales, -1, out=pairs[:, 1])
        return pairs.view(uint64).ravel()

    def add_features(self, documents: CodePoints, totals: tuple[ndarray, ...]) -> None:
        """What `Model.add_features` does."""
        kernel = valuation(self._header.feature_map, documents) if self._needs_counts else None
        sums, squares, (known, ngrams) = totals
        ours = _Totals(sums, squares, np.zeros_like(squares), known, ngrams)
        for n, table in self._tables.items():
            _add(documents, n, kernel, table, *self._rows, ours)
        squares += ours.unseen * self._header.unseen_scale**2


@compiled
def _add(
    documents: CodePoints,
    n: int,
    kernel: Valuation | None,
    table: ndarray,
    dense: ndarray | None,
    sparse: SparseRows | None,
    totals: _Totals,
) -> None:
    """Add the features of one n. numba compiles no branch for an argument that is None."""
    (codes, starts), count = documents, len(totals.sums)
    keys, values, places = make_buffers(starts, _RUN)
    ends, distinct = np.empty(count, np.int64), np.empty(count, np.int64)
    words = np.empty_like(keys)
    values[:] = 1
    first = size = 0
    for d in range(count):
        text = codes[starts[d] : starts[d + 1] - 1]
        if kernel is None:
            features = distinct[d] = distinct_ngrams(text, n, keys[size:], words, places)
        else:
            buffers = keys[size:], values[size:], places
            features, distinct[d] = document_features(text, kernel, n, buffers)
        size = ends[d] = size + features
        if size >= _RUN or d == count - 1:
            look_up(table, keys[:size], words)
            _add_run(range(first, d + 1), ends, distinct, words, values, dense, sparse, totals)
            first, size = d + 1, 0


@compiled
def _add_run(
    run: range,
    ends: ndarray,
    distinct: ndarray,
    words: ndarray,
    values: ndarray,
    dense: ndarray | None,
    sparse: SparseRows | None,
    totals: _Totals,
) -> None:
    """Add up the words of consecutive documents, in which their distinct n-grams come first."""
    (sums, squares, unseen, known, ngrams), lanes = totals, np.empty(2 * LANES)
    for d in run:
        start = ends[d - 1] if d > run.start else 0
        ours, factors = words[start : ends[d]], values[start : ends[d]]
        found = _count_found(ours[: distinct[d]])
        known[d] += found
        ngrams[d] += distinct[d]
        if dense is None and sparse is None:
            weight, square = _sum_pairs(ours.view(np.float32), lanes)
            sums[d, 0] += weight
            missing = len(ours) - found - _count_found(ours[distinct[d] :])
        else:
            found, square, missing = _keep_rows(ours, factors)
        squares[d] += square
        unseen[d] += missing
        if dense is not None:
            _add_dense(dense, ours[:found], factors, sums[d])
        if sparse is not None:
            _add_sparse(sparse, ours[:found], factors, sums[d])


@inlined
def _count_found(words: ndarray) -> int:
    found = 0
    for i in range(len(words)):
        found += words[i] != 0
    return found


@inlined
def _sum_pairs(pairs: ndarray, lanes: ndarray) -> tuple[float, float]:
    """The sum of the weights, and that of the squared scales."""
    plain = squared = zeros_like(pairs)
    whole = len(pairs) - len(pairs) % LANES
    for at in range(0, whole, LANES):
        some = load(pairs, at)
        plain, squared = plain + some, squared + some * some
    store(lanes, 0, plain)
    store(lanes, LANES, squared)
    weight = square = 0.0
    for at in range(0, LANES, 2):
        weight, square = weight + lanes[at], square + lanes[LANES + at + 1]
    for at in range(whole, len(pairs), 2):
        weight, square = weight + pairs[at], square + np.float64(pairs[at + 1]) ** 2
    return weight, square


@inlined
def _keep_rows(words: ndarray, values: ndarray) -> tuple[int, float, float]:
    """Move the found features' rows and values to the front.

    It returns how many they are, their squared norm, and the others' before it is scaled.
    """
    scales, found, square, missing = words.view(np.float32)[1::2], 0, 0.0, 0.0
    for i in range(len(words)):
        word, value = words[i], np.float64(values[i])
        square += (value * scales[i]) ** 2
        missing += value**2 * (word == 0)
        words[uint64(found)], values[uint64(found)] = np.uint32(word), values[i]
        found += word != 0
    return found, square, missing


@inlined
def _add_dense(dense: ndarray, rows: ndarray, factors: ndarray, sums: ndarray) -> None:
    width = uint64(dense.shape[1])
    for i in range(len(rows)):
        prefetch(dense, rows[min(i + _AHEAD, len(rows) - 1)] * width)
        _add_row(dense, rows[i] * width, np.float64(factors[i]), sums)


@inlined
def _add_sparse(sparse: SparseRows, rows: ndarray, factors: ndarray, sums: ndarray) -> None:
    starts, components, weights = sparse
    for row in rows:
        prefetch(starts, row)
    for i in range(len(rows)):
        later = starts[rows[min(i + _AHEAD, len(rows) - 1)]]
        prefetch(weights, later)
        prefetch(components, later)
        start, stop = uint64(starts[rows[i]]), uint64(starts[rows[i] + uint64(1)])
        factor = np.float64(factors[i])
        if stop - start == uint64(len(sums)):
            _add_row(weights, start, factor, sums)
        else:
            for entry in range(start, stop):
                sums[components[entry]] += factor * weights[entry]


@inlined
def _add_row(weights: ndarray, start: uint64, factor: float, sums: ndarray) -> None:
    """Add a multiple of a full row, which is at an offset in a contiguous array."""
    whole = uint64(len(sums) - len(sums) % LANES)
    for at in range(uint64(0), whole, uint64(LANES)):
        store(sums, at, load(sums, at) + in_every_lane(factor) * load(weights, start + at))
    for at in range(whole, uint64(len(sums))):
        sums[at] += factor * weights.flat[start + at]
