"""The memory, disk and time that a job's solves take."""

import math
from collections.abc import Sequence
from time import monotonic
from typing import NamedTuple

from dask_sk.compute.lanes import LANES
from dask_sk.jobs.forms.costs import Costs
from dask_sk.jobs.forms.vectors import is_checkpoint
from dask_sk.jobs.runtime.resources import WORKER_BYTES, Resources
from dask_sk.jobs.runtime.session import Session
from dask_sk.learn.solving import TOLERANCE, widest_block
from dask_sk.options.registry import SOLVERS
from dask_sk.solvers.contract import Solver
from dask_sk.solvers.lanczos_rows import row_bytes
from dask_sk.solvers.operator import KEPT_VECTORS

_PER_ROW = 100e-9  # seconds on one core, for a column's document in a pass
_PER_SCHEDULED_PASS = 0.06  # seconds that dask takes to run a pass on workers
_ALWAYS_FITS = 16 << 20
# Before this share of the work, its pace says little.
_LEAST_SHARE = 0.02
_SPARSE_WIDTH = 4


class Solves(NamedTuple):
    """Columns that may share their passes, where the kernel gives only products."""

    solver: Solver
    columns: int
    shifts: int  # the penalties that each column serves
    depth: float  # as `Operator.depth`


class Workload(NamedTuple):
    solves: Sequence[Solves] = ()
    components: int = 0  # of a split's projections
    makes_model: bool = False
    search_seconds: float = 0.0  # the most that --auto takes
    loss: str = ""
    alpha: float = math.inf  # the least that is solved for in full
    heaviest: float = 1.0  # of the documents' weights
    is_sparse: bool = False
    explains: bool = False  # some documents, from the index, without a whole model

    @property
    def width(self) -> int:
        """The room that a feature's weights take, in 32-bit numbers."""
        sparse = round(_SPARSE_WIDTH * self.components**0.5)
        return min(sparse, self.components) if self.is_sparse else self.components

    @property
    def weights(self) -> int:
        """The `width` of the job's model, if it makes one."""
        return self.width * self.makes_model


NO_SOLVES = Workload()


def solvers_for(has_rows: bool) -> dict[str, Solver]:
    """For each loss, the first that is registered and that such a form can run."""
    able = [kind for kind in SOLVERS.values() if has_rows or not kind.needs_rows]
    return {loss: kind() for kind in reversed(able) for loss in kind.losses}


class Room(NamedTuple):
    """The memory that a solve's vectors may take. The kernel's pieces get whatever they leave."""

    resources: Resources
    documents: int
    characters: int
    cache: int  # of a worker

    @property
    def basis_bytes(self) -> int:
        """The most that is worth reading on every pass, and fits."""
        worth = max(64 << 20, 8 * self.characters)
        return min(worth, max(self.cache * self.resources.workers // 8, _ALWAYS_FITS))

    def width(self, columns: int, shifts: int) -> int:
        return min(columns, max(self.cache // 2 // self._column_bytes(shifts, 0), 1))

    def passes(self, depth: float) -> int:
        """Roughly how many a solve needs: more for more documents, and for shorter ones."""
        usual = 4 + 3 * self.documents**0.4 * (self.documents / max(self.characters, 1)) ** 0.1
        return round(min(usual, self.documents) * min(depth / -math.log(TOLERANCE), 1))

    def kept(self, width: int) -> int:
        return KEPT_VECTORS * (8 * KEPT_VECTORS * width * self.documents <= self.basis_bytes)

    def vector_bytes(self, width: int, shifts: int) -> int:
        return width * self._column_bytes(shifts, self.kept(width))

    def _column_bytes(self, shifts: int, kept: int) -> int:
        """A worker's share of the rows, the products, and what is on its way between workers."""
        workers, threads, _ = self.resources
        each = row_bytes(shifts, kept) // workers + 56 * threads + 120 * (workers > 1)
        return self.documents * each


class Pass(NamedTuple):
    """What multiplying one column takes."""

    read: int  # bytes
    task_bytes: int
    seconds: float  # on one core
    lanes: int = LANES  # the columns that take no longer than one


def with_solving(
    building: Costs, session: Session, workload: Workload, sizes: tuple[int, int], one: Pass
) -> Costs:
    """The costs of building, shared among the workers, and those of solving.

    ``sizes`` are the corpus's documents and characters.
    """
    (workers, threads, _), documents = session.resources, sizes[0]
    room = Room(session.resources, *sizes, max(session.resources.spare(one.task_bytes), 0))
    memory, checkpoints, results, seconds = 0, 0, 0, 0.0
    for solver, columns, shifts, depth in workload.solves:
        width = room.width(min(columns, widest_block(documents)), shifts)
        passes = room.passes(depth)
        vectors = room.vector_bytes(width, shifts)
        cached = min(one.read // workers, max(room.cache - vectors, 0))
        memory = max(memory, WORKER_BYTES + threads * one.task_bytes + vectors + cached)
        # There are two checkpoints, since one is written before the other is deleted.
        steps = [step for step in range(1, passes) if is_checkpoint(step)][-2:]
        kept = sum(solver.state_vectors(shifts, min(step, room.kept(width))) for step in steps)
        checkpoints = max(checkpoints, 8 * kept * width * documents)
        # A named store keeps each block's result, which may be complex, until the job ends.
        results += 8 * (1 + solver.shares_passes) * documents * columns * shifts
        work = -(-columns // one.lanes) * one.seconds + _PER_ROW * columns * documents
        scheduling = 0 if session.is_on_threads else _PER_SCHEDULED_PASS * -(-columns // width)
        seconds += passes * (work / (workers * threads) + scheduling)
    is_named = session.named_store is not None
    # A lone model's solution stays, to start from after an append.
    is_lone = any(each.columns == workload.weights for each in workload.solves[:1])
    return building._replace(
        disk=building.disk + 8 * documents * workload.weights * (is_named and is_lone),
        build_seconds=building.build_seconds / (workers * threads),
        cache_bytes=room.cache,
        solve_memory=memory,
        solve_seconds=seconds + workload.search_seconds,
        checkpoint_bytes=checkpoints * (is_named or not session.is_on_threads),
        result_bytes=results * is_named,
    )


class Forecast:
    """The time that solves have to go, from how fast their residuals have fallen so far."""

    def __init__(self, workload: Workload) -> None:
        self._left = float(sum(each.columns * each.depth for each in workload.solves))
        self._done = self._seconds = self._searched = 0.0
        self._search = workload.search_seconds
        self._last = monotonic()

    def note(self, work: float, is_search: bool) -> float | None:
        """Record a pass that did this much work. Give the seconds that are left, if known."""
        now = monotonic()
        spent, self._last = now - self._last, now
        self._done, self._seconds = self._done + work, self._seconds + spent
        # A search may use all its seconds, and is no part of the solves that are foreseen.
        self._searched += spent * is_search
        self._left = max(self._left - work * (not is_search), 0)
        if self._done <= _LEAST_SHARE * self._left:
            return None
        searching = max(self._search - self._searched, 0) * is_search
        return self._left * self._seconds / self._done + searching
