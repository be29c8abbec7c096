"""The index of a whole corpus in a store: prefix trees by segment, and their forests by shard."""

from collections.abc import Hashable, Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from dask_sk.features.prefixes import SEGMENT_DOCUMENTS, bands_of
from dask_sk.index.forest import Forest, Vocabulary
from dask_sk.index.records import SLICES
from dask_sk.inference import FeatureMap
from dask_sk.storage.bundles import bundle_keys
from dask_sk.storage.store import Partition, Partitions, Store, StoredKernel, identity

_VOCABULARY = [f"feature-{name}" for name in Vocabulary._fields]


class Shard(NamedTuple):
    """The trees of one band of n whose roots are in one range of keys."""

    key: str
    band: FeatureMap
    slices: range

    @property
    def arrays(self) -> list[str]:
        return [f"{self.key}/{name}" for name in (*Forest._fields, *_VOCABULARY, "sizes")]

    def write(self, store: Store, forest: Forest, found: Vocabulary) -> None:
        sizes = np.array([sum(each.nbytes for each in forest), len(found.keys)], np.int64)
        store.write_all(self.arrays, [*forest, *found, sizes])

    def forest(self, store: Store) -> Forest:
        return Forest(*(store.read(f"{self.key}/{name}") for name in Forest._fields))

    def vocabulary(self, store: Store) -> Vocabulary:
        return Vocabulary(*(store.read(f"{self.key}/{name}") for name in _VOCABULARY))

    def sizes(self, store: Store) -> list[int]:
        """The bytes of its forest, and the number of its features."""
        return store.read(f"{self.key}/sizes").tolist()


def shard_slices(band: FeatureMap, bits: int) -> list[range]:
    count = min(len(band.ns) << bits, SLICES)
    return [range(*ends) for ends in pairwise(SLICES * at // count for at in range(count + 1))]


def segments_of(partitions: Partitions, bits: int) -> list[Partitions]:
    """Runs of up to ``2 ** bits`` characters. They end with a batch, so an append changes none."""
    runs, characters = list[list[Partition]](), 0
    for each in partitions:
        characters += each.characters
        joins = runs and runs[-1][0].batch == each.batch and characters <= 1 << bits
        if joins and each.span.stop - runs[-1][0].first <= SEGMENT_DOCUMENTS:
            runs[-1].append(each)
        else:
            runs.append([each])
            characters = each.characters
    return list(map(tuple, runs))


class StoredForests(StoredKernel):
    form = title = "implicit"

    @property
    def family(self) -> Hashable:
        return self.form, self.features, len(self.rows)

    def trees(self, band: FeatureMap) -> dict[str, Partitions]:
        """Each segment, by the key of its bundle."""
        segments = segments_of(self.rows, self.segment_bits)
        return {f"trees/{band.key()}/{run[0].position}-{identity(run)}": run for run in segments}

    def shards(self) -> list[Shard]:
        # The segments decide the order of the postings, so they are part of the name.
        place = f"forests/{identity(self.rows)}-{self.segment_bits}"
        return [
            Shard(f"{place}/{band.key()}/{slices.start}-{slices.stop}", band, slices)
            for band in bands_of(self.features)
            for slices in shard_slices(band, self.shard_bits)
        ]

    def arrays(self) -> Iterator[str]:
        for band in bands_of(self.features):
            yield from (key for each in self.trees(band) for key in bundle_keys(each))
        yield from (key for shard in self.shards() for key in shard.arrays)


class StoredLists(StoredKernel):
    """Format 1's index, with flat lists for each n. It is verified, but training indexes anew."""

    form = title = "implicit"

    def arrays(self) -> Iterator[str]:
        place, count = f"shards/{identity(self.rows)}", 1 << self.shard_bits
        keys = map(self.features.key, self.features.ns)
        parts = product(keys, range(count), ("lengths", "postings", "own"))
        return (f"{place}/{key}/{number}-of-{count}/{name}" for key, number, name in parts)
