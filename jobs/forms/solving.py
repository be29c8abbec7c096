"""What solving costs, given what a pass costs and how many columns the job has."""

from collections.abc import Sequence
from typing import NamedTuple

from dask_sk.compute.lanes import LANES
from dask_sk.jobs.forms.costs import Costs
from dask_sk.jobs.forms.vectors import is_checkpoint
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.runtime.workers import WORKER_BYTES, Resources
from dask_sk.learn.learner import widest_block
from dask_sk.solve.operator import KEPT_VECTORS
from dask_sk.solve.rows import row_bytes

# Seconds on one core. Each pair is for threads, and for workers.
_PER_STREAMED_BYTE, _PER_SHIFTED_ROW, _PER_MIXED = 0.6e-9, 15e-9, 0.3e-9
_PER_ROW = (70e-9, 250e-9)
# A pass over all the lanes, in passes over one column.
_FULL_LANES = 2.0
# Seconds that more workers do not shorten.
_PER_JOB, _PER_PASS, _PER_COLUMN = (2.5, 7.0), (0.005, 0.055), (0.25e-3, 0.7e-3)
# How many trials --auto makes, if it has the time.
_TRIALS = 25
_ALWAYS_FITS = 16 << 20


class Solves(NamedTuple):
    """Columns that may share their passes."""

    columns: int = 1
    shifts: int = 1
    effort: float = 1.0  # their passes, over those of KDA by default
    is_lanczos: bool = True
    depth: float = 1.0  # as `Operator.depth`


class Workload(NamedTuple):
    solves: Sequence[Solves] = ()
    components: int = 0  # of a split's projections
    makes_model: bool = False
    search: tuple[float, Solves] | None = None  # the most seconds for --auto, and one trial
    explains: bool = False  # some documents, from the index, without a whole model

    @property
    def weights(self) -> int:
        """Of each feature in the job's model."""
        return self.components * self.makes_model


NO_SOLVES, ONE_SOLVE = Workload(), Workload([Solves()], 1)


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


def with_solving(
    building: Costs, session: Session, workload: Workload, sizes: tuple[int, int], one: Pass
) -> Costs:
    """The costs of building, shared among the workers, and those of solving.

    ``sizes`` are the corpus's documents and characters.
    """
    resources, is_spread, documents = session.resources, not session.is_on_threads, sizes[0]
    room = Room(resources, *sizes, max(resources.spare(one.task_bytes), 0))
    each = [_Block(room, one, solves, is_spread) for solves in workload.solves]
    seconds = sum(block.seconds(workload.components) for block in each)
    if workload.search:
        limit, trial = workload.search
        trial_seconds = _Block(room, one, trial, is_spread).seconds(workload.components)
        seconds += min(limit, _TRIALS * trial_seconds)
    checkpoints = max((block.checkpoint_bytes for block in each), default=0)
    # A named store keeps each block's result until the job ends.
    results = sum(
        8 * (1 + s.is_lanczos) * documents * s.columns * s.shifts for s in workload.solves
    )
    is_named = session.named_store is not None
    # A lone model's solution stays, to start from after an append.
    is_lone = workload.makes_model and any(
        s.is_lanczos and s.columns == workload.components for s in workload.solves[:1]
    )
    return building._replace(
        disk=building.disk + 8 * documents * workload.components * (is_named and is_lone),
        build_seconds=_PER_JOB[is_spread] + building.build_seconds / resources.slots,
        cache_bytes=room.cache,
        solve_memory=max((block.memory for block in each), default=0),
        solve_seconds=seconds,
        checkpoint_bytes=checkpoints * (is_named or is_spread),
        result_bytes=results * is_named,
    )


class _Block:
    """As many of some columns as are solved at once."""

    def __init__(self, room: Room, one: Pass, solves: Solves, is_spread: bool) -> None:
        self._room, self._one, self._solves, self._is_spread = room, one, solves, is_spread
        self._width = room.width(min(solves.columns, widest_block(room.documents)), solves.shifts)
        self._vectors = room.vector_bytes(self._width, solves.shifts)
        self._cached = min(one.read, max(room.cache - self._vectors, 0) * room.resources.workers)

    @property
    def memory(self) -> int:
        workers, threads, _ = self._room.resources
        held = self._vectors + self._cached // workers
        return WORKER_BYTES + threads * self._one.task_bytes + held

    @property
    def checkpoint_bytes(self) -> int:
        """Of the last two, since one is written before the other is deleted."""
        _, shifts, _, is_lanczos, _ = self._solves
        steps = [step for step in range(1, round(self._passes)) if is_checkpoint(step)][-2:]
        bases = (min(step, self._room.kept(self._width)) for step in steps)
        vectors = sum(4 + 6 * shifts + basis if is_lanczos else 7 for basis in bases)
        return 8 * vectors * self._width * self._room.documents

    @property
    def _passes(self) -> float:
        """More documents need more, and so do shorter ones."""
        documents, characters = self._room.documents, max(self._room.characters, 1)
        usual = 4 + 3 * documents**0.4 * (documents / characters) ** 0.1
        return self._solves.effort * min(usual, documents)

    def seconds(self, components: int) -> float:
        (columns, shifts, *_), documents = self._solves, self._room.documents
        passes = self._passes + shifts
        sweeps = 1 if self._width == 1 else _FULL_LANES * -(-self._width // LANES)
        shared = sweeps * self._one.seconds + _PER_STREAMED_BYTE * (self._one.read - self._cached)
        shared += self._width * documents * (_PER_ROW[self._is_spread] + _PER_SHIFTED_ROW * shifts)
        alone = _PER_PASS[self._is_spread] + _PER_COLUMN[self._is_spread] * self._width
        mixing = _PER_MIXED * columns * shifts * components * (documents + components)
        return (
            columns / self._width * passes * (shared / self._room.resources.slots + alone) + mixing
        )
