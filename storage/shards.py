"""The implicit form's part of a store: the index of the whole corpus, in shards."""

from collections.abc import Iterator

from dask_sk.ngrams.features import Shard, shards_of
from dask_sk.storage.store import StoredKernel, identity


def shard_keys(corpus: str, kernel: str, shard: Shard) -> list[str]:
    """The keys of the fields of its `ShardLists`."""
    place = f"shards/{corpus}/{kernel}/{shard.n}/{shard.number}-of-{1 << shard.bits}"
    return [f"{place}/{name}" for name in ("lengths", "postings", "own")]


class StoredShards(StoredKernel):
    form = title = "implicit"

    def arrays(self) -> Iterator[str]:
        corpus, shards = identity(self.rows), shards_of(self.ngrams, self.shard_bits)
        return (key for shard in shards for key in shard_keys(corpus, self.kernel, shard))
