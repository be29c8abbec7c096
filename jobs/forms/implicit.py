"""The implicit form: ``K v = Φ (Φᵀ v)``, from the index of the whole corpus."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import cast

import numpy as np
from numpy import ndarray

from dask_sk.compute.sums import Sums, add_sums, drain, values_of
from dask_sk.index.forest import Forest
from dask_sk.index.sweeps import collect, empty_lanes, from_lanes, in_lanes, lane_groups, spread
from dask_sk.inference import FeatureMap, Ngrams
from dask_sk.jobs.forms.base import KernelForm, Scaling
from dask_sk.jobs.forms.costs import Costs
from dask_sk.jobs.forms.indexing import ForestIndex
from dask_sk.jobs.forms.passes import StoredOperator
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.learn.splits import Split
from dask_sk.learn.weighting import Weighting, class_totals, scales_of, within
from dask_sk.results import Work
from dask_sk.storage.shards import Shard
from dask_sk.storage.store import Store, StoredKernel

# A self-kernel is summed as a whole part and a fraction, since it may be huge or tiny.
_FRACTION = 2.0**-48
_NONE = np.empty((0, 0))


class ImplicitForm(KernelForm):
    name, title = "implicit", "the implicit form"
    _latest: "ImplicitOperator | None" = None

    @property
    def stored(self) -> Sequence[StoredKernel]:
        return self.index.stored

    @cached_property
    def costs(self) -> Costs:
        return self.whole_job(self.index.costs, self.index.one_pass)

    def prepare(self) -> Work:
        return self.index.build()

    def operator(self, features: FeatureMap, splits: Sequence[Split]) -> "ImplicitOperator":
        self._latest = self.implicit_operator(features, splits)
        return self._latest

    def scaling(self, features: FeatureMap, split: Split) -> Scaling:
        last, self._latest = self._latest, None
        if not last or last.serves != (features, split.digest):
            last = self.implicit_operator(features, [split])
        return last.multiplier.inverse_norms[-1], last.multiplier.weightings[-1]


@dataclass(frozen=True)
class _Features:
    """Scaled and normalised ``Φ``, for each weighting. The last piece is the diagonal's."""

    store: Store
    shards: list[Shard]
    ngrams: Ngrams
    weightings: Sequence[Weighting | None]
    # Both are (weightings, documents).
    inverse_norms: ndarray = field(default_factory=lambda: _NONE)
    unshared: ndarray = field(default_factory=lambda: _NONE)  # the self-kernel that no node holds

    def forest(self, cache: Cache, piece: int) -> Forest:
        return cache.get(piece, partial(self.shards[piece].forest, self.store))

    def scales(self, cache: Cache, piece: int, forest: Forest, split: int) -> ndarray:
        find = partial(scales_of, forest, self.ngrams, self.weightings[split])
        return cache.get((piece, split), find)

    def alone(self, piece: int) -> tuple[ndarray, ndarray]:
        """The holder and the value of each feature that only one document has."""
        found = self.shards[piece].vocabulary(self.store)
        wanted = within(found.levels, self.ngrams) & ~found.is_shared
        return found.holder[wanted], found.total[wanted]

    def __call__(
        self, cache: Cache, pieces: list[int], vectors: ndarray, splits: ndarray, units: ndarray
    ) -> ndarray:
        splits = splits if self.weightings[0] else np.zeros_like(splits)
        groups = lane_groups(len(vectors))
        lanes = [_lanes(vectors[g], self.inverse_norms[splits[g]], units[g]) for g in groups]
        for piece in pieces:
            forest = self.forest(cache, piece) if piece < len(self.shards) else None
            for group, (scaled, out, factors, counts) in zip(groups, lanes, strict=True):
                if forest is None:
                    np.multiply(scaled, in_lanes(self.unshared[splits[group]]), out=out)
                else:
                    ours = splits[group].tolist()
                    ours = ours[:1] if len(set(ours)) == 1 else ours
                    each = [self.scales(cache, piece, forest, split) for split in ours]
                    scales = in_lanes(np.array(each), np.float32) if each[1:] else each[0]
                    spread(forest, collect(forest, scaled), scales, 1, out)
                drain(out.ravel(), factors.ravel(), counts.ravel())
        totals = [from_lanes(each[-1], group) for each, group in zip(lanes, groups, strict=True)]
        return np.ascontiguousarray(np.vstack(totals) if totals[1:] else totals[0])


def _lanes(vectors: ndarray, inverse_norms: ndarray, units: ndarray) -> tuple[ndarray, ...]:
    """A sweep's input and output, what turns the output into counts, and the counts."""
    out, counts = (empty_lanes(vectors.shape[1], len(units) > 1, k) for k in (float, np.int64))
    return in_lanes(vectors * inverse_norms), out, in_lanes(inverse_norms / units[:, None]), counts


class ImplicitOperator(StoredOperator):
    def __init__(self, form: KernelForm, features: FeatureMap, splits: Sequence[Split]) -> None:
        index = cast(ForestIndex, form.index)
        self._features, self._splits = features, list(splits)
        self._shards, self.serves = index.shards(features), (features, splits[-1].digest)
        pieces = [*(index.sizes[shard][0] for shard in self._shards), 0]
        super().__init__(form, pieces, ImplicitForm.name, features)

    @property
    def identity(self) -> str:
        return repr((super().identity, [split.digest for split in self._splits]))

    @cached_property
    def multiplier(self) -> _Features:
        """Learn any weighting for each split, and then the documents' norms under each."""
        matrix = _Features(self.form.session.store, self._shards, self._features.ngrams, [None])
        if self._features.is_weighted:
            shared = [self.team.share("splits", (matrix, self._features, self._splits))]
            totals = self.team.total("weighting", _class_totals, shared, _add)
            fitted = map(partial(Weighting.fit, self._features), self._splits, totals)
            matrix = replace(matrix, weightings=list(fitted))
        shared = [self.team.share("features", matrix)]
        diagonals = self.team.total("norms", partial(_diagonals, self.size), shared, add_sums)
        return _normalise(matrix, values_of(slice(None), diagonals))


def _add(*totals: ndarray) -> ndarray:
    return np.sum(totals, axis=0)


def _class_totals(
    cache: Cache, pieces: list[int], given: tuple[_Features, FeatureMap, list[Split]]
) -> ndarray:
    matrix, features, splits = given
    totals = np.zeros((len(splits), splits[0].classes + 2))
    for piece in (each for each in pieces if each < len(matrix.shards)):
        forest, alone = matrix.forest(cache, piece), matrix.alone(piece)[0]
        totals += class_totals(forest, alone, features, splits)
    return totals


def _diagonals(size: int, cache: Cache, pieces: list[int], features: _Features) -> Sums:
    """The unshared features' squares; then for each weighting, the two parts of the others'."""
    count = len(features.weightings)
    counts = np.zeros((1 + 2 * count, size), np.int64)
    for piece in (each for each in pieces if each < len(features.shards)):
        forest, (holders, values) = features.forest(cache, piece), features.alone(piece)
        counts[0] += np.bincount(holders, np.square(values, dtype=float), size).astype(np.int64)
        for split in range(count):
            scales, squares = features.scales(cache, piece, forest, split), np.zeros(size)
            spread(forest, np.ones(len(scales)), scales, 2, squares)
            whole = squares.astype(np.int64)
            counts[1 + 2 * split] += whole
            counts[2 + 2 * split] += ((squares - whole) / _FRACTION).astype(np.int64)
    return Sums(counts, np.array([1, *[1, _FRACTION] * count]))


def _normalise(features: _Features, sums: ndarray) -> _Features:
    scales = [by.unshared_scales**2 if by else 1.0 for by in features.weightings]
    unshared = np.array([sums[0] * each for each in scales])
    squares = sums[1::2] + sums[2::2] + unshared
    inverse_norms = 1 / np.sqrt(np.where(squares > 0, squares, np.inf))
    return replace(features, inverse_norms=inverse_norms, unshared=unshared)
