"""The implicit form's stage: index the whole corpus, one range of keys at a time."""

from collections.abc import Sequence
from functools import partial

from dask_sk.core.features import Shard
from dask_sk.core.implicit import lay_out
from dask_sk.core.index import Index, build_index
from dask_sk.core.text import decode
from dask_sk.jobs.runner import Runner
from dask_sk.storage.manifest import Manifest, Partition, Request, identity
from dask_sk.storage.store import Store, shard_keys


def compute_shards(
    runner: Runner, store: Store, manifest: Manifest, requests: Sequence[Request]
) -> dict[str, int]:
    """Compute the shards that are missing or damaged."""
    tasks = [
        partial(_store_shard, store, manifest.partitions[: each.partitions], each.kernel, shard)
        for each in requests
        for shard in each.shards()
    ]
    computed = sum(runner.stage("shards", tasks, len(tasks)))
    return {"shards_computed": computed, "shards_reused": len(tasks) - computed}


def index_shard(store: Store, partitions: Sequence[Partition], kernel: str, shard: Shard) -> Index:
    """Hashing all the text again for each shard costs less than shuffling its keys would."""
    return build_index((decode(store.text(each)) for each in partitions), kernel, shard)


def _store_shard(store: Store, partitions: Sequence[Partition], kernel: str, shard: Shard) -> bool:
    keys = shard_keys(identity(partitions), kernel, shard)
    if store.has(*keys):
        return False
    store.write_all(keys, lay_out(index_shard(store, partitions, kernel, shard)))
    return True
