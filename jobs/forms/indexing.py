"""Indexing a whole corpus in linear time.

For n-grams, each segment's text is read once, into prefix trees in the order of their roots' keys.
Each shard then merges one range of keys from every segment.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from dask_sk.compute.lookup import directory, join
from dask_sk.features.prefixes import bands_of, prefix_trees
from dask_sk.index.forest import merge
from dask_sk.index.records import SLICE_BITS
from dask_sk.inference import FeatureMap
from dask_sk.inference.text import decode
from dask_sk.jobs.forms import costs
from dask_sk.jobs.forms.costs import Band, Costs, Density, Sample
from dask_sk.jobs.forms.solving import Pass
from dask_sk.jobs.runtime.session import Session
from dask_sk.learn.weights import Scaled, Weighed, feature_weights
from dask_sk.options.groups import KernelOptions
from dask_sk.results import Work
from dask_sk.storage.bundles import bundle_keys, read_pieces, write_bundle
from dask_sk.storage.manifest import Manifest
from dask_sk.storage.shards import Shard, StoredForests, segments_of, shard_slices
from dask_sk.storage.store import Partitions, Store, StoredKernel

_SEGMENT_BITS = range(22, 15, -1)
# A shard's sums stay in the processor's cache up to the larger size.
_SHARD_CHARACTERS, _SHARDS_WANTED = (1_500_000, 9_000_000), 10
# Every shard costs a pass some work for each document.
_LEAST_CHARACTERS_A_DOCUMENT = 6
# Seconds on one core, for each character and band.
_PER_INDEXED, _PER_PASS = 130e-9, 1.8e-9
_PER_COUNT = 16e-9  # and for one entry of a tile


class Weighable(NamedTuple):
    """A shard, from which a task finds some of a model's features."""

    name: str
    ns: range
    features: int  # at most
    # From a fit and any sorted keys to keep to, it gives the features and each one's n.
    weigh: Callable[[Scaled, np.ndarray | None], tuple[Weighed, np.ndarray]]


@dataclass
class CorpusIndex(ABC):
    """The index of a job's kernels, and what they cost. A model's weights come from it."""

    session: Session
    options: KernelOptions
    manifest: Manifest
    rows: Partitions
    sample: Sample
    components: int

    @property
    @abstractmethod
    def stored(self) -> Sequence[StoredKernel]: ...

    @abstractmethod
    def build(self) -> Work:
        """Compute whatever is missing or damaged."""

    @abstractmethod
    def weighable(self, features: FeatureMap) -> list[Weighable]: ...

    @property
    @abstractmethod
    def costs(self) -> Costs:
        """What building the index costs, on one core."""

    @property
    @abstractmethod
    def one_pass(self) -> Pass: ...

    @abstractmethod
    def features(self, features: FeatureMap) -> float:
        """About how many a model will have."""

    @abstractmethod
    def density(self, features: FeatureMap, n: int) -> Density:
        """What tiles would store in its place."""

    @property
    @abstractmethod
    def count_seconds(self) -> float:
        """What one of their entries would take, for one n on one core."""


@dataclass
class ForestIndex(CorpusIndex):
    count_seconds = _PER_COUNT

    # Once it is built, each shard's bytes in a pass, and its features.
    sizes: dict[Shard, list[int]] = field(default_factory=dict)

    @cached_property
    def stored(self) -> list[StoredForests]:
        sizes = self._shard_bits, self._segment_bits
        return [StoredForests(each, self.rows, (), *sizes) for each in self._maps]

    @property
    def _maps(self) -> list[FeatureMap]:
        return [each.unweighted for each in self.options.feature_maps]

    def shards(self, features: FeatureMap) -> list[Shard]:
        """The shards that have any n in its range."""
        shards = self.stored[self.options.kernels.index(features.kernel)].shards()
        return [each for each in shards if set(each.band.ns) & set(features.ns)]

    def weighable(self, features: FeatureMap) -> list[Weighable]:
        weigh, shards = partial(partial, _weigh, self.session.store), self.shards(features)
        return [Weighable(s.key, s.band.ns, self.sizes[s][1], weigh(s)) for s in shards]

    def features(self, features: FeatureMap) -> float:
        characters = costs.characters(self.rows)
        return sum(each.features(characters) for each in self.sample.densities(features))

    def density(self, features: FeatureMap, n: int) -> Density:
        return self.sample.density(features, n)

    def build(self) -> Work:
        store, spare = self.session.store, self.session.resources.spare(self.costs.task_bytes)
        segments, shards = list[tuple](), list[tuple]()
        for each in self.stored:
            trees = {band: each.trees(band) for band in bands_of(each.features)}
            for band, some in trees.items():
                segments += [(key, part, band) for key, part in some.items()]
            firsts = np.array([0, *(part[-1].span.stop for part in some.values())])
            keys = {band: list(some) for band, some in trees.items()}
            shards += [(shard, keys[shard.band], firsts) for shard in each.shards()]
        grown = sum(self.session.stage("segments", partial(_grow, store), segments, spare))
        results = self.session.stage("shards", partial(_merge, store), shards, spare)
        self.sizes = {one[0]: sizes for one, (_, sizes) in zip(shards, results, strict=True)}
        merged = sum(is_new for is_new, _ in results)
        return {
            "segments_computed": grown,
            "segments_reused": len(segments) - grown,
            "shards_computed": merged,
            "shards_reused": len(shards) - merged,
        }

    @cached_property
    def costs(self) -> Costs:
        characters, bands = costs.characters(self.rows), self._bands
        segments = len(segments_of(self.rows, self._segment_bits)) * len(bands)
        shards = sum(len(shard_slices(band.feature_map, self._shard_bits)) for band in bands)
        passes = [band.forest_bytes(characters, self.rows[-1].span.stop) for band in bands]
        disk = sum(passes) + sum(band.vocabulary_bytes(characters) for band in bands)
        for size in map(costs.characters, segments_of(self.rows, self._segment_bits)):
            disk += sum(band.tree_bytes(size) + (16 << SLICE_BITS) for band in bands)
        tasks = self._segment_task(self._segment_bits), self._shard_task(self._shard_bits)
        return Costs(
            task_bytes=max(tasks),
            pass_bytes=int(sum(passes) / len(self.options.kernels)),
            files=5 * segments + 25 * shards + 3 * len(bands) + 4,
            disk=int(disk),
            shards=shards,
            build_seconds=_PER_INDEXED * characters * len(bands),
        )

    @property
    def one_pass(self) -> Pass:
        # A shard that is not kept, and its sums in every lane.
        task = 4 * self.costs.pass_bytes * len(self.options.kernels) // self.costs.shards
        seconds = _PER_PASS * costs.characters(self.rows) * len(bands_of(self._maps[0]))
        return Pass(self.costs.pass_bytes, task, seconds)

    @cached_property
    def _bands(self) -> list[Band]:
        return [self.sample.band(band) for each in self._maps for band in bands_of(each)]

    @cached_property
    def _earlier(self) -> list[StoredForests]:
        found = (each for each in self.manifest.kernels if isinstance(each, StoredForests))
        return [each for each in found if each.features.ngrams == self.options.span][::-1]

    @cached_property
    def _segment_bits(self) -> int:
        """The size of a segment: as in the store, or else the largest that fits a worker."""
        tried = [*(each.segment_bits for each in self._earlier), *_SEGMENT_BITS]
        return next((bits for bits in tried if self._fits(self._segment_task(bits))), tried[-1])

    @cached_property
    def _shard_bits(self) -> int:
        """How finely to shard: as in the store, or by the corpus's size, or finer if need be."""
        characters, (least, most) = costs.characters(self.rows), _SHARD_CHARACTERS
        size = min(max(characters // _SHARDS_WANTED, least), most)
        size = max(size, _LEAST_CHARACTERS_A_DOCUMENT * self.rows[-1].span.stop)
        levels = len(self._bands[0].feature_map.ns)
        wanted = min((characters // (size * levels)).bit_length(), SLICE_BITS)
        tried = [each.shard_bits for each in self._earlier if each.rows == self.rows]
        tried += range(wanted, SLICE_BITS + 1)
        return next((bits for bits in tried if self._fits(self._shard_task(bits))), tried[-1])

    def _fits(self, task_bytes: int) -> bool:
        return self.session.resources.spare(task_bytes) >= 0

    def _segment_task(self, bits: int) -> int:
        characters = max(map(costs.characters, segments_of(self.rows, bits)))
        return int(max(band.growing_bytes(characters) for band in self._bands))

    def _shard_task(self, bits: int) -> int:
        """The bytes that it takes to merge the largest shard, or to weigh its features."""
        sizes = list(map(costs.characters, segments_of(self.rows, self._segment_bits)))
        documents, most = self.rows[-1].span.stop, 0.0
        for band in self._bands:
            held = band.forest_bytes(sum(sizes), documents) + band.vocabulary_bytes(sum(sizes))
            merging = len(sizes) * band.tree_bytes(sum(sizes) / len(sizes))
            weighing = band.features(sum(sizes)) * (90 + 8 * self.components)
            share = band.largest_share(shard_slices(band.feature_map, bits))
            most = max(most, share * (1.5 * held + max(merging, weighing)))
        return int(most) + (32 + 16 * self.components) * documents


def _grow(store: Store, wanted: tuple[str, Partitions, FeatureMap]) -> bool:
    key, segment, band = wanted
    if is_missing := not store.has(*bundle_keys(key)):
        text = decode(b"".join(map(store.text, segment)))
        write_bundle(store, key, *prefix_trees(text, band))
    return is_missing


def _merge(store: Store, wanted: tuple[Shard, list[str], np.ndarray]) -> tuple[bool, list[int]]:
    shard, trees, firsts = wanted
    if is_missing := not store.has(*shard.arrays):
        shard.write(store, *merge(*read_pieces(store, trees, shard.slices, np.uint32), firsts))
    return is_missing, shard.sizes(store)


def _weigh(
    store: Store, shard: Shard, fit: Scaled, keys: np.ndarray | None
) -> tuple[Weighed, np.ndarray]:
    found = shard.vocabulary(store)
    among = None if keys is None else join(found.keys, keys, directory(keys))[0]
    features = feature_weights(shard.forest(store), found, fit, among)
    return features, found.levels if among is None else found.levels[among]
