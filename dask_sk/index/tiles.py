"""Reducing count tiles to kernel tiles, and multiplying by those."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy import ndarray

from dask_sk.compute.jit import compiled
from dask_sk.compute.lanes import LANES, load, store, zeros_like
from dask_sk.index.counting import count_type

_ROWS_AT_ONCE = 128


def reduce_counts(
    counts: Iterable[ndarray], rows: ndarray, columns: ndarray, dtype: Any = np.float32
) -> ndarray:
    """Sum a tile's counts over n, then normalise by the summed diagonals of its two sides."""
    total = next(counts := iter(counts))
    if total.dtype.kind != "f":
        total = total.astype(count_type(int(max(rows.max(), columns.max()))), order="C")
    for tile in counts:
        np.add(total, tile, out=total, casting="unsafe")
    kernel = np.empty(total.shape, dtype)
    # A document with no n-gram has only zero counts, so any divisor gives its zero row.
    _normalise(total, np.maximum(rows, 1.0), np.maximum(columns, 1.0), kernel)
    return kernel


@compiled
def _normalise(total: ndarray, rows: ndarray, columns: ndarray, kernel: ndarray) -> None:
    for i in range(len(rows)):
        for j in range(len(columns)):
            kernel[i, j] = total[i, j] / np.sqrt(rows[i] * columns[j])


def multiply_tile(tile: ndarray, by_rows: ndarray, by_columns: ndarray) -> tuple[ndarray, ndarray]:
    """``tile @ by_columns`` and ``tile.T @ by_rows`` in float64, in one sweep of a float32 tile."""
    direct, mirrored = np.empty(by_rows.shape), np.zeros(by_columns.shape)
    if by_rows.shape[1] == 1:
        _multiply_vector(tile, *(each.ravel() for each in (by_rows, by_columns, direct, mirrored)))
        return direct, mirrored
    for start in range(0, len(tile), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        block = tile[rows].astype(np.float64)
        direct[rows] = block @ by_columns
        mirrored += block.T @ by_rows[rows]
    return direct, mirrored


@compiled
def _multiply_vector(
    tile: ndarray, by_rows: ndarray, by_columns: ndarray, direct: ndarray, mirrored: ndarray
) -> None:
    width = tile.shape[1]
    whole, lanes = width - width % LANES, np.empty(LANES)
    for i in range(len(tile)):
        lanes[:] = by_rows[i]
        factor, total = load(lanes, 0), zeros_like(lanes)
        for j in range(0, whole, LANES):
            values = load(tile, i * width + j)
            total = total + values * load(by_columns, j)
            store(mirrored, j, load(mirrored, j) + values * factor)
        store(lanes, 0, total)
        direct[i] = lanes.sum()
        for j in range(whole, width):
            direct[i] += tile[i, j] * by_columns[j]
            mirrored[j] += tile[i, j] * by_rows[i]
