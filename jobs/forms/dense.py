"""The dense form: a kernel in this process's memory, with no store."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from distributed.system import MEMORY_LIMIT

from dask_sk.compute.counting import TileCounter
from dask_sk.compute.postings import Index
from dask_sk.compute.tiles import reduce_counts
from dask_sk.jobs.forms.base import KernelForm
from dask_sk.jobs.forms.costs import Costs
from dask_sk.jobs.runtime.graph import Graph
from dask_sk.jobs.runtime.session import Session
from dask_sk.ngrams.index import build_index
from dask_sk.ngrams.text import bounds, decode, pack
from dask_sk.options.groups import KernelOptions
from dask_sk.results import Work
from dask_sk.solve.operator import MatrixOperator
from dask_sk.splits import Split
from dask_sk.units import Ngrams, each_n, show_bytes

_TILE_SIZE = 2048

# A partition's place in its corpus, and its index for each n.
_Part = tuple[slice, dict[int, Index]]


@dataclass
class DenseForm(KernelForm):
    """``sides`` has the prepared texts of the rows, then any other ones for the columns."""

    name = "dense"

    session: Session
    options: KernelOptions
    sides: list[list[str]]
    _parts: dict[str, list[list[_Part]]] = field(default_factory=dict)

    @property
    def costs(self) -> Costs:
        size = 8 * len(self.sides[0]) * len(self.sides[-1])
        return Costs(task_bytes=size, pass_bytes=size)

    def refusal(self) -> str | None:
        if self.costs.task_bytes <= MEMORY_LIMIT:
            return None
        return (
            f"The kernel needs {show_bytes(self.costs.task_bytes)} of memory, and there are "
            f"{show_bytes(MEMORY_LIMIT)}. Store it with dask_sk.kernel and use open_kernel."
        )

    def prepare(self) -> Work:
        graph = self.session.here().graph()
        for kernel in self.options.kernels:
            if kernel not in self._parts:
                self._parts[kernel] = [self._index(graph, kernel, side) for side in self.sides]
        return {}

    def _index(self, graph: Graph, kernel: str, texts: list[str]) -> list[_Part]:
        def index(span: slice) -> _Part:
            documents, ns = decode(pack(texts[span])), each_n(self.options.span)
            return span, {n: build_index(documents, kernel, n) for n in ns}

        spans = bounds(np.array([len(text) for text in texts]), _TILE_SIZE)
        return list(graph.map("index", index, (slice(*ends) for ends in spans)))

    def matrix(self, kernel: str, ngrams: Ngrams, normalize: bool = True) -> np.ndarray:
        shape = len(self.sides[0]), len(self.sides[-1])
        matrix, parts = np.empty(shape, np.float64 if normalize else np.int64), self._parts[kernel]
        fill = partial(_fill, matrix, each_n(ngrams), parts[0], len(parts) == 1)
        self.session.here().stage("tiles", fill, parts[-1][::-1])
        return matrix

    def operator(self, kernel: str, ngrams: Ngrams, splits: Sequence[Split]) -> MatrixOperator:
        return MatrixOperator(self.matrix(kernel, ngrams))


def _fill(matrix: np.ndarray, ns: range, rows: list[_Part], is_square: bool, column: _Part) -> None:
    across, theirs = column
    counters = {n: TileCounter(theirs[n]) for n in ns}
    for down, ours in (row for row in rows if not is_square or row[0].start <= across.start):
        counts = (counters[n].count(ours[n]) for n in ns)
        if matrix.dtype == np.int64:
            matrix[down, across] = sum(each.astype(np.int64) for each in counts)
        else:
            left, top = (np.sum([side[n].diagonal for n in ns], 0) for side in (ours, theirs))
            matrix[down, across] = reduce_counts(counts, left, top, np.float64)
        if is_square and down != across:
            matrix[across, down] = matrix[down, across].T
