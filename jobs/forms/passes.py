"""An Operator whose products are sums over stored pieces, which the workers share."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
from dask.delayed import Delayed
from numpy import ndarray

from dask_sk.compute.sums import Sums, add_sums, units_for, values_of
from dask_sk.errors import DamagedError
from dask_sk.inference.sealed import checksum
from dask_sk.jobs.forms.base import KernelForm
from dask_sk.jobs.forms.fusion import Fusion
from dask_sk.jobs.forms.solving import Room
from dask_sk.jobs.forms.vectors import CheckpointedVectors, ClusterVectors
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.jobs.runtime.team import ClusterTeam, ThreadTeam
from dask_sk.solvers.iteration import Column, Iteration
from dask_sk.solvers.operator import Operator, Vectors
from dask_sk.storage.embeddings import BLOCK_DIMENSIONS
from dask_sk.storage.store import WORK, Partitions, identity
from dask_sk.storage.work import SOLVES, Checkpoints

# An earlier solution saves passes only if it had at least this share of the documents.
_LEAST_EARLIER = 0.8


class Multiplier(Protocol):
    """What every worker needs to know of a kernel."""

    def __call__(
        self, cache: Cache, pieces: list[int], vectors: ndarray, splits: ndarray, units: ndarray
    ) -> ndarray:
        """What some pieces add to the product of (columns, documents) vectors, in whole units."""


class StoredOperator(Operator):
    """A stored kernel. ``pieces`` has each one's cost, and ``name`` is unique in the store."""

    def __init__(self, form: KernelForm, pieces: Sequence[float], *name: object) -> None:
        super().__init__(form.rows[-1].span.stop)
        self.form, self._pieces, self._name = form, pieces, repr(name)
        self._fusion: Fusion | None = None
        self.threads = form.session.resources.slots
        self._room = Room(form.session.resources, *form.sizes, form.costs.cache_bytes)
        self.basis_bytes, self._vector_bytes = self._room.basis_bytes, 0

    def fuse(self, fusion: Fusion) -> None:
        """Give an embedding its share of the kernel, before any product. Its blocks are pieces."""
        self._fusion = fusion
        self._name = repr((self._name, fusion.embeddings.folder, fusion.share))
        blocks = [BLOCK_DIMENSIONS * self.size] * len(fusion.embeddings.blocks)
        self._pieces = [*self._pieces, *blocks]

    @cached_property
    def team(self) -> ThreadTeam | ClusterTeam:
        spare = self.form.costs.cache_bytes - self._vector_bytes
        return self.form.session.team(self._pieces, spare)

    @property
    @abstractmethod
    def multiplier(self) -> Multiplier: ...

    @cached_property
    def _shared(self) -> list[Any]:
        return [self.team.share("kernel", self.multiplier), self.team.share("fusion", self._fusion)]

    def _for_pass(self, slices: Sequence[Any]) -> list[Any]:
        """What each task of a pass gets: the multiplier, the fusion, and the vectors' slices."""
        return [*self._shared, *slices]

    def map(self, function: Callable, *columns: Sequence) -> list:
        return self.form.session.map(function, *columns)

    def reserve(self, columns: int, shifts: int) -> int:
        width = self._room.width(columns, shifts)
        self._vector_bytes = self._room.vector_bytes(width, shifts)
        return width

    def _new_pass(self, splits: ndarray) -> Callable[..., Sums]:
        self.form.passes += 1
        self.form.session.progress.advance()
        return partial(_multiply, splits, len(self._pieces))

    def note_progress(self, columns: float) -> None:
        left = self.form.forecast.note(columns * self.depth, is_search=self.is_search)
        self.form.session.progress.foresee(left)

    def product(self, vectors: ndarray, splits: ndarray) -> ndarray:
        shared = self._for_pass([self.team.share("vectors", vectors)])
        total = self.team.total("multiply", self._new_pass(splits), shared, add_sums)
        return values_of(slice(None), total)

    def vectors(self, columns: Sequence[Column], iteration: Iteration) -> Vectors:
        session, team, is_named = self.form.session, self.team, bool(self.form.session.named_store)
        if isinstance(team, ThreadTeam) and not is_named:
            return super().vectors(columns, iteration)
        problem = repr((iteration, [column.digest for column in columns]))
        key = session.scratch.reserve(SOLVES, identity(self.form.rows), self.identity, problem)
        solve = self, columns, iteration, Checkpoints(session.store, key), is_named
        if isinstance(team, ThreadTeam):
            return CheckpointedVectors(*solve)

        def multiply(slices: Sequence[Any], splits: ndarray) -> list[Delayed]:
            return team.parts("multiply", self._new_pass(splits), self._for_pass(slices), add_sums)

        # Without checkpoints, dask would repeat every pass to replace a lost worker's rows.
        return ClusterVectors(*solve, team, multiply)

    @property
    def identity(self) -> str:
        return self._name

    def remember(self, name: str, arrays: Sequence[ndarray]) -> None:
        if store := self.form.session.named_store:
            store.write(self._memory(name, self.form.rows), np.array(arrays, np.float32))

    def recall(self, name: str) -> ndarray | None:
        rows, least = self.form.rows, _LEAST_EARLIER * self.size
        for at in range(len(rows) - 1, 0, -1):
            if rows[at].batch != rows[at - 1].batch and rows[at].first >= least:
                with suppress(DamagedError):
                    return self.form.session.store.read(self._memory(name, rows[:at]))
        return None

    def _memory(self, name: str, rows: Partitions) -> str:
        return f"{WORK}/solution-{checksum([identity(rows), self._name, name])}"


def _multiply(
    splits: ndarray,
    count: int,
    cache: Cache,
    pieces: list[int],
    multiplier: Multiplier,
    fusion: Fusion | None,
    *slices: ndarray,
) -> Sums:
    vectors = np.hstack(slices) if slices[1:] else slices[0]
    units = units_for(vectors)
    if fusion is None:
        return Sums(multiplier(cache, pieces, vectors, splits, units), units)
    first = count - len(fusion.embeddings.blocks)
    blocks = [each - first for each in pieces if each >= first]
    counts = fusion.product(cache, blocks, vectors, units)
    if (own := [each for each in pieces if each < first]) and fusion.share < 1:
        counts += multiplier(cache, own, vectors, splits, units / (1 - fusion.share))
    return Sums(counts, units)
