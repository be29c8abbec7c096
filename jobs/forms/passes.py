"""An Operator whose products are sums over stored pieces, which the workers share."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
from dask.delayed import Delayed
from numpy import ndarray

from dask_sk.compute.sums import Sums, add_sums, units_for, values_of
from dask_sk.errors import DamagedError
from dask_sk.jobs.forms.base import StoredForm
from dask_sk.jobs.forms.fusion import Fusion
from dask_sk.jobs.forms.solving import Room
from dask_sk.jobs.forms.vectors import SpreadVectors
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.jobs.runtime.team import ANYWHERE, Team
from dask_sk.solve.iteration import Column, Iteration
from dask_sk.solve.operator import Operator, Vectors
from dask_sk.storage.checkpoints import SOLVES, Checkpoints
from dask_sk.storage.embeddings import BLOCK_DIMENSIONS
from dask_sk.storage.sealed import checksum
from dask_sk.storage.store import WORK, Partitions, identity

# An earlier solution saves passes only if it had at least this share of the documents.
_LEAST_EARLIER = 0.8


class Multiplier(Protocol):
    """What every worker needs to know of a kernel."""

    def __call__(
        self, cache: Cache, pieces: list[int], vectors: ndarray, splits: ndarray, units: ndarray
    ) -> ndarray:
        """What some pieces add to the product of (columns, documents) vectors, in whole units."""


class StoredOperator(Operator):
    """``pieces`` has the cost of each, and ``name`` tells this kernel from the store's others."""

    def __init__(self, form: StoredForm, pieces: Sequence[float], *name: object) -> None:
        super().__init__(form.rows[-1].span.stop)
        self.form, self._pieces, self._name = form, pieces, repr(name)
        self._fusion: Fusion | None = None
        self._room = Room(form.session.resources, *form.sizes, form.costs.cache_bytes)
        self.basis_bytes, self._vector_bytes = self._room.basis_bytes, 0

    def fuse(self, fusion: Fusion) -> None:
        """Give an embedding its share of the kernel, before any product. Its blocks are pieces."""
        self._fusion, self._name = (
            fusion,
            repr((self._name, fusion.embeddings.folder, fusion.share)),
        )
        blocks = [BLOCK_DIMENSIONS * self.size] * len(fusion.embeddings.blocks)
        self._pieces = [*self._pieces, *blocks]

    @cached_property
    def team(self) -> Team:
        graph = self.form.session.graph(self.form.costs.cache_bytes - self._vector_bytes)
        return Team(graph, self._pieces)

    @property
    @abstractmethod
    def multiplier(self) -> Any:
        """A `Multiplier`, as `Graph.start` gives it."""

    @cached_property
    def _shared_fusion(self) -> Any:
        return self._fusion and self.team.graph.share("fusion", self._fusion)

    def reserve(self, columns: int, shifts: int) -> int:
        width = self._room.width(columns, shifts)
        self._vector_bytes = self._room.vector_bytes(width, shifts)
        return width

    def multiply(self, slices: Sequence[Any], splits: ndarray) -> list[Delayed]:
        """A pass over vectors in slices of rows. The tasks' `Sums` add up to the product."""
        after = [self.multiplier, self._shared_fusion, *slices]
        task = partial(_multiply, splits, len(self._pieces))
        self.form.passes += 1
        self.form.session.progress.advance()
        # Each slice's owner fetches every part, which beyond two costs more than adding them first.
        return self.team.on_pieces("multiply", task, after, add_sums, most=2)

    def note_progress(self, columns: float) -> None:
        left = self.form.forecast.note(columns * self.depth, is_search=self.deadline < math.inf)
        self.form.session.progress.foresee(left)

    def product(self, vectors: ndarray, splits: ndarray) -> ndarray:
        self.team.muster()
        graph = self.team.graph
        parts = self.multiply([graph.share("vectors", vectors)], splits)
        (total,) = graph.compute(
            [self.team.task("total", ANYWHERE, values_of, slice(None), after=parts)]
        )
        return total

    def vectors(self, columns: Sequence[Column], iteration: Iteration) -> Vectors:
        session, checkpoints = self.form.session, None
        # Without a checkpoint, dask would repeat every pass to replace a lost worker's rows.
        if session.named_store or session.client:
            problem = repr((iteration, [c.digest for c in columns]))
            key = session.scratch.reserve(SOLVES, identity(self.form.rows), self.identity, problem)
            checkpoints = Checkpoints(session.store, key)
        lasts = session.named_store is not None
        return SpreadVectors(self, columns, iteration, self.team, self.multiply, checkpoints, lasts)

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
    counts = fusion.product(
        cache, [each - first for each in pieces if each >= first], vectors, units
    )
    if (own := [each for each in pieces if each < first]) and fusion.share < 1:
        counts += multiplier(cache, own, vectors, splits, units / (1 - fusion.share))
    return Sums(counts, units)
