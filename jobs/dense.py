"""A kernel computed in this process's memory."""

from functools import partial

import numpy as np
from distributed.system import MEMORY_LIMIT

from dask_sk.core.counting import Columns
from dask_sk.core.features import Shard
from dask_sk.core.index import Index, build_index
from dask_sk.core.settings import Ngrams, each_n
from dask_sk.core.text import decode, pack
from dask_sk.core.tiles import reduce_counts
from dask_sk.errors import PlanError
from dask_sk.jobs.layout import bounds
from dask_sk.jobs.runner import Runner
from dask_sk.units import show_bytes

_TILE_SIZE = 2048

# A partition's place in its corpus, and its index for each n.
_Part = tuple[slice, list[Index]]


def dense_kernel(
    rows: list[str], columns: list[str] | None, kernel: str, ngrams: Ngrams, normalize: bool
) -> np.ndarray:
    """The kernel of prepared texts; without ``columns``, of the rows with themselves."""
    shape = (len(rows), len(rows if columns is None else columns))
    if (need := 8 * shape[0] * shape[1]) > MEMORY_LIMIT:
        raise PlanError(
            f"The kernel needs {show_bytes(need)} of memory, and there are "
            f"{show_bytes(MEMORY_LIMIT)}. Store it with dask_sk.kernel and use open_kernel."
        )
    runner, matrix = Runner(), np.empty(shape, np.float64 if normalize else np.int64)
    down = _parts(runner, rows, kernel, ngrams)
    across = down if columns is None else _parts(runner, columns, kernel, ngrams)
    tasks = [
        partial(_fill, matrix, down[: at + 1] if columns is None else down, part, columns is None)
        for at, part in enumerate(across)
    ]
    runner.stage("tiles", reversed(tasks), len(tasks))
    return matrix


def _parts(runner: Runner, texts: list[str], kernel: str, ngrams: Ngrams) -> list[_Part]:
    spans = [slice(*ends) for ends in bounds(np.array([len(text) for text in texts]), _TILE_SIZE)]
    tasks = (partial(_index, texts[span], kernel, ngrams) for span in spans)
    return list(zip(spans, runner.run("index", tasks), strict=True))


def _index(texts: list[str], kernel: str, ngrams: Ngrams) -> list[Index]:
    documents = decode(pack(texts))
    return [build_index([documents], kernel, Shard(n)) for n in each_n(ngrams)]


def _fill(matrix: np.ndarray, rows: list[_Part], column: _Part, mirror: bool) -> None:
    across, theirs = column
    counters = [Columns(index) for index in theirs]
    for down, ours in rows:
        counts = (counter.count(index) for counter, index in zip(counters, ours, strict=True))
        if matrix.dtype == np.int64:
            matrix[down, across] = sum(each.astype(np.int64) for each in counts)
        else:
            left, top = (np.sum([each.diagonal for each in side], 0) for side in (ours, theirs))
            matrix[down, across] = reduce_counts(counts, left, top, np.float64)
        if mirror and down != across:
            matrix[across, down] = matrix[down, across].T
