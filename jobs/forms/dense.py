"""A kernel in this process's memory, with no store."""

from functools import partial
from typing import Any

import numpy as np
from distributed.system import MEMORY_LIMIT

from dask_sk.errors import PlanError
from dask_sk.features.indexing import build_index, tile_counter
from dask_sk.index.tiles import reduce_counts
from dask_sk.inference import FeatureMap
from dask_sk.inference.text import bounds, decode, pack
from dask_sk.jobs.runtime.graph import Graph
from dask_sk.jobs.runtime.session import Session
from dask_sk.messages import show_bytes

_TILE_SIZE = 2048

# A partition's place in its corpus, and its index for each n.
_Part = tuple[slice, dict[int, Any]]


def dense_kernel(features: FeatureMap, sides: list[list[str]], normalize: bool) -> np.ndarray:
    """The whole kernel. ``sides`` has the rows' prepared texts, then any others for the columns."""
    shape = len(sides[0]), len(sides[-1])
    if (size := 8 * shape[0] * shape[1]) > MEMORY_LIMIT:
        raise PlanError(
            f"The kernel needs {show_bytes(size)} of memory, and there are "
            f"{show_bytes(MEMORY_LIMIT)}. Store it with dask_sk.kernel and use open_kernel."
        )
    matrix: np.ndarray = np.empty(shape, np.float64 if normalize else features.count_type)
    with Session() as session:
        threads = session.here()
        parts = [_index(threads.graph(), features, texts) for texts in sides]
        fill = partial(_fill, matrix, features, normalize, parts[0], len(parts) == 1)
        threads.stage("tiles", fill, parts[-1][::-1])
    return matrix


def _index(graph: Graph, features: FeatureMap, texts: list[str]) -> list[_Part]:
    def index(span: slice) -> _Part:
        documents = decode(pack(texts[span]))
        return span, {n: build_index(documents, features, n) for n in features.ns}

    spans = bounds(np.array([len(text) for text in texts]), _TILE_SIZE)
    return list(graph.map("index", index, (slice(*ends) for ends in spans)))


def _fill(
    matrix: np.ndarray,
    features: FeatureMap,
    normalize: bool,
    rows: list[_Part],
    is_square: bool,
    column: _Part,
) -> None:
    (across, theirs), ns = column, features.ns
    counters = {n: tile_counter(theirs[n], features) for n in ns}
    for down, ours in (row for row in rows if not is_square or row[0].start <= across.start):
        counts = (counters[n].count(ours[n]) for n in ns)
        if not normalize:
            matrix[down, across] = sum(each.astype(matrix.dtype) for each in counts)
        else:
            left, top = (np.sum([side[n].diagonal for n in ns], 0) for side in (ours, theirs))
            matrix[down, across] = reduce_counts(counts, left, top, np.float64)
        if is_square and down != across:
            matrix[across, down] = matrix[down, across].T
