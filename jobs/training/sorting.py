"""Sorting features into a model's parts, since each shard's keys lie all over the range."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dask_sk.inference import Ngrams, Rule, each_n
from dask_sk.inference.sealed import checksum
from dask_sk.inference.weights import SparseRows, component_type
from dask_sk.jobs.forms.indexing import Weighable
from dask_sk.jobs.training.weights import Part
from dask_sk.learn.importance import importance_of, strongest
from dask_sk.learn.weighting import within
from dask_sk.learn.weights import Scaled, Weighed, needed
from dask_sk.storage.bundles import bundle_bytes, bundle_keys, read_pieces, write_bundle
from dask_sk.storage.store import Store

_PART_BYTES = 12 << 20


def part_bits(size: int, ngrams: Ngrams) -> int:
    """The leading bits of a key that choose its part, for weights of so many bytes."""
    return (size // (len(each_n(ngrams)) * _PART_BYTES)).bit_length()


@dataclass(frozen=True)
class Sorter:
    """Each shard writes a piece for each n and ``bits`` leading bits, and a part reads its own."""

    store: Store
    key: str
    ngrams: Ngrams
    bits: int
    rule: Rule
    kind: np.dtype  # of a feature's record
    is_sparse: bool

    def folder(self, shard: Weighable) -> str:
        return f"{self.key}/by-shard/{checksum(shard.name)[:20]}"

    @property
    def _kinds(self) -> dict[str, Any]:
        """The type of each of a shard's bundles."""
        component = component_type(self.rule.components)
        sparse = {"counts": np.uint16, "components": component, "weights": np.float32}
        return {"records": self.kind} | (sparse if self.is_sparse else {})

    def write_shard(self, shard: Weighable, fit: Scaled) -> int:
        """Store a shard's features, and give their bytes."""
        bundles = [f"{self.folder(shard)}/{name}" for name in self._kinds]
        if not self.store.has(*(key for each in bundles for key in bundle_keys(each))):
            for key, pieces in zip(bundles, self._pieces(shard, fit), strict=True):
                write_bundle(self.store, key, *pieces)
        return sum(bundle_bytes(self.store, each) for each in bundles)

    def _pieces(self, shard: Weighable, fit: Scaled) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each bundle's values, and the edges between its pieces."""
        features, levels = shard.weigh(fit, None)
        keys, count = features.records["key"], len(each_n(self.ngrams)) << self.bits
        numbers = (levels.astype(np.int64) - self.ngrams[0]) << self.bits
        numbers += (keys >> np.uint64(1) >> np.uint64(63 - self.bits)).astype(np.int64)
        numbers[~(within(levels, self.ngrams) & needed(features, fit.weighting))] = count
        edges = np.cumsum([0, *np.bincount(numbers, minlength=count)[:count]])
        # NumPy sorts small integers in linear time.
        order = numbers.astype(np.min_scalar_type(count)).argsort(kind="stable")[: edges[-1]]
        records, sparse = features.take(order)
        yield records, edges
        if sparse:
            yield sparse.counts.astype(np.uint16), edges
            yield from ((each, sparse.starts[edges]) for each in sparse[1:])

    def write_part(self, wanted: tuple[Part, list[str]]) -> int:
        """Store one part of the model from its shards' folders, and give its number of features."""
        part, folders = wanted
        fields = "importance", "strongest", "keys", "values", *SparseRows._fields * self.is_sparse
        keys = [part.key(self.key, field) for field in fields]
        if self.store.has(*keys):
            return len(self.store.read(keys[0]))
        features = self._read(part, folders).in_key_order(part.bits)
        importance = importance_of(features, self.rule.components)
        best = strongest(features, importance, self.rule)
        self.store.write_all(keys, [importance, best, *features.table.arrays().values()])
        return len(importance)

    def _read(self, part: Part, folders: list[str]) -> Weighed:
        count = 1 << self.bits - part.bits
        first = ((part.n - self.ngrams[0]) << self.bits) + part.number * count
        pieces = range(first, first + count)
        records, *sparse = (
            read_pieces(self.store, [f"{each}/{name}" for each in folders], pieces, kind)[0]
            for name, kind in self._kinds.items()
        )
        return Weighed(records, SparseRows.counted(*sparse) if sparse else None)
