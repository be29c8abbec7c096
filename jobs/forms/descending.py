"""The operator of stored rows. A descent runs as a chain of tasks, with a checkpoint after each."""

import hashlib
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.compute.lanes import LANES
from dask_sk.errors import DamagedError
from dask_sk.index.rows import gather
from dask_sk.index.sweeps import from_lanes, in_lanes, lane_groups
from dask_sk.inference import FeatureMap
from dask_sk.jobs.forms.blocks import Blocks, BlockWriter
from dask_sk.jobs.forms.fusion import Fusion
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.learn.splits import Split
from dask_sk.solvers.descent import RowOperator
from dask_sk.solvers.descent_epochs import advance
from dask_sk.solvers.descent_state import Features, Problem, Scaling, State
from dask_sk.storage.store import Store, identity
from dask_sk.storage.work import SOLVES, Checkpoints

if TYPE_CHECKING:
    from dask_sk.jobs.forms.rows import RowForm

# A task goes on to the end of an epoch after this long, and as long again for so many bytes of
# state, which has to be sent and stored between tasks.
TASK_SECONDS, _BYTES_A_TURN = 5.0, 100_000_000
# Beyond a problem for each thread, as many are under way as have this much state between them.
_STATE_BYTES = 256 << 20


class _Source(NamedTuple):
    """Where a task finds one split's features."""

    blocks: Blocks
    split: int
    inverse_norms: ndarray
    labels: ndarray
    fusion: Fusion | None

    def features(self, cache: Cache) -> Features:
        squares, factors = self.blocks.squares(cache, self.split), self.inverse_norms
        vectors = np.empty((len(factors), 0), np.float32)
        if self.fusion:
            vectors, share = cache.once("vectors", self.fusion.vectors), self.fusion.share
            squares = np.append(squares, np.full(vectors.shape[1], share, np.float32))
            factors = factors * np.sqrt(1 - share)
        scaling = Scaling(squares, factors, vectors)
        return Features(
            self.blocks.deal.blocks, partial(self.blocks.rows, cache), scaling, self.labels
        )


@dataclass
class _Descent:
    problem: Problem
    checkpoints: Checkpoints | None
    state: State | None = None
    epochs: int = 0  # in this run

    def resume(self) -> "_Descent":
        while not self.state and self.checkpoints and (found := self.checkpoints.latest()):
            with suppress(DamagedError):
                packed = found[0].read_rows(slice(0, found[0].edges[-1]), 0)[0]
                self.state = State.unpacked(packed, found[1], self.problem)
        return self

    def reach(self, state: State) -> None:
        self.epochs += len(state.excess) - (len(self.state.excess) if self.state else 0)
        self.state = state
        if self.checkpoints:
            packed = state.packed()
            checkpoint = self.checkpoints.after(state.excess, [0, len(packed)])
            checkpoint.write_rows(0, [packed[None]])
            self.checkpoints.record(checkpoint, state.excess)


class StoredRows(RowOperator):
    """Making one learns each split's weighting, and writes the blocks."""

    _fusion: Fusion | None = None

    def __init__(self, form: "RowForm", features: FeatureMap, splits: Sequence[Split]) -> None:
        super().__init__(form.sizes[0])
        self.features, self.digests = features, [split.digest for split in splits]
        self._form, self._labels = form, splits[0].labels
        session, target = form.session, Store(form.passing.folder.child(uuid.uuid4().hex))
        writer = BlockWriter(session.store, target, features, form.shards(features), form.deal)
        graph = session.graph(form.spare)
        self.weightings = writer.weightings(graph, splits)
        self._blocks = writer.write(graph, self.weightings)
        self._graph, self._forecast = session.graph(form.costs.cache_bytes), form.forecast

    def discard(self) -> None:
        self._blocks.store.folder.remove()

    def fuse(self, fusion: Fusion) -> None:
        self._fusion = fusion

    @cached_property
    def inverse_norms(self) -> ndarray:
        """For each weighting, one over each document's norm. It is 0 where there is none."""
        squares, blocks = np.empty((max(len(self.weightings), 1), self.size)), self._blocks
        task = partial(_squared_norms, self._graph.cache, blocks, len(squares))
        for documents, found in self._graph.map("norms", task, range(blocks.deal.blocks)):
            squares[:, documents] = found
        return 1 / np.sqrt(np.where(squares > 0, squares, np.inf))

    def _source(self, split: int) -> _Source:
        split = split if self.weightings else 0
        return _Source(self._blocks, split, self.inverse_norms[split], self._labels, self._fusion)

    def product(self, vectors: ndarray, splits: ndarray) -> ndarray:
        each = (np.flatnonzero(splits == split) for split in np.unique(splits))
        groups = [some[group] for some in each for group in lane_groups(len(some))]
        wanted = ((self._source(splits[some[0]]), in_lanes(vectors[some])) for some in groups)
        found = self._graph.map("multiply", partial(_multiply, self._graph.cache), wanted, 1)
        products = np.empty(vectors.shape)
        for some, lanes in zip(groups, found, strict=True):
            products[some] = from_lanes(lanes, slice(0, len(some)))
        self._count_passes(self._form.passes + 1)
        return products

    def descend(self, problems: Iterable[Problem]) -> Iterator[State]:
        problems, passes = iter(problems), self._form.passes
        at_once = max(self._graph.slots, _STATE_BYTES // self._state_bytes(LANES))
        while some := list(islice(problems, at_once)):
            descents = [_Descent(each, self._checkpoints(each)).resume() for each in some]
            while going := [each for each in descents if not (each.state and each.state.has_ended)]:
                self._advance(going)
                # Problems that are solved together count as the slowest one's epochs.
                self._count_passes(passes + max(each.epochs for each in going))
            yield from (each.state for each in descents if each.state)

    def _state_bytes(self, lanes: int) -> int:
        return 4 * lanes * (int(self._blocks.firsts[-1]) + 8 * self.size)

    def _advance(self, descents: list[_Descent]) -> None:
        wanted = ((self._source(d.problem.split), d.problem, d.state) for d in descents)
        turns = 1 + self._state_bytes(descents[0].problem.targets[0].size) / _BYTES_A_TURN
        task = partial(_advance, self._graph.cache, TASK_SECONDS * turns)
        for descent, state in zip(descents, self._graph.map("solve", task, wanted), strict=True):
            gained = state.progress - (descent.state.progress if descent.state else 0)
            descent.reach(state)
            left = self._forecast.note(gained * state.intercepts.size * self.depth, self.is_search)
            self._form.session.progress.foresee(left)

    def _count_passes(self, total: int) -> None:
        self._form.session.progress.advance(max(total - self._form.passes, 0))
        self._form.passes = max(total, self._form.passes)

    def _checkpoints(self, problem: Problem) -> Checkpoints | None:
        """Only a named store needs them: a state that is on its way is never lost with a worker."""
        if not (session := self._form.session).named_store:
            return None
        fused = self._fusion and (self._fusion.embeddings.folder, self._fusion.share)
        digest = hashlib.sha256(problem.targets.tobytes() + problem.penalties.tobytes())
        name = self.features, self.digests, fused, problem.split, problem.goal, problem.is_hinge
        key = session.scratch.reserve(
            SOLVES, identity(self._form.rows), repr(name), digest.hexdigest()
        )
        return Checkpoints(session.store, key)


def _squared_norms(
    cache: Cache, blocks: Blocks, splits: int, block: int
) -> tuple[ndarray, ndarray]:
    rows = blocks.rows(cache, block)
    squares, own = np.empty((splits, len(rows.documents))), np.arange(len(rows.documents))
    for split, each in enumerate(squares):
        gather(rows._replace(documents=own), blocks.squares(cache, split), each)
    return rows.documents, squares


def _multiply(cache: Cache, wanted: tuple[_Source, ndarray]) -> ndarray:
    return wanted[0].features(cache).multiply(wanted[1])


def _advance(cache: Cache, seconds: float, wanted: tuple[_Source, Problem, State | None]) -> State:
    source, problem, state = wanted
    features = source.features(cache)
    likeness = cache.get(("likeness", source.split), features.likeness)
    return advance(problem, features, likeness, state, seconds)
