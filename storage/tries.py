"""The tries of a whole corpus in a store, one for each share of its n-grams."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from dask_sk.features.windows import Share, shares_of
from dask_sk.index.trie import Entries, Trie
from dask_sk.inference import show_ngrams
from dask_sk.storage.store import Store, StoredKernel, identity


class TrieShard(NamedTuple):
    key: str
    share: Share

    @property
    def arrays(self) -> list[str]:
        return [f"{self.key}/{name}" for name in (*Trie._fields, *Entries._fields, "size")]

    def write(self, store: Store, trie: Trie, entries: Entries) -> None:
        store.write_all(self.arrays, [*trie, *entries, np.array([len(entries.keys)], np.int64)])

    def trie(self, store: Store) -> Trie:
        return Trie(*(self.read(store, name) for name in Trie._fields))

    def entries(self, store: Store) -> Entries:
        return Entries(*(self.read(store, name) for name in Entries._fields))

    def read(self, store: Store, name: str) -> np.ndarray:
        return store.read(f"{self.key}/{name}")


class StoredTries(StoredKernel):
    """Its features' ``min_df`` is how often an n-gram must occur to be in a trie."""

    form = title = "rows"

    @property
    def family(self) -> Hashable:
        return self.form, self.features, len(self.rows)

    def shards(self) -> list[TrieShard]:
        place = f"tries/{identity(self.rows)}-{self.features.min_df}"
        return [
            TrieShard(f"{place}/{show_ngrams(one.ngrams)}/{one.number}-of-{1 << one.bits}", one)
            for one in shares_of(self.features.ngrams, self.shard_bits)
        ]

    def arrays(self) -> Iterator[str]:
        return (key for shard in self.shards() for key in shard.arrays)
