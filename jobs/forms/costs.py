"""What a kernel costs in disk, files, memory and time, whatever its form."""

from typing import NamedTuple

from dask_sk.jobs.runtime.workers import WORKER_BYTES, Resources
from dask_sk.ngrams.features import MAX_SHARD_BITS
from dask_sk.ngrams.text import PARTITION_CHARACTERS
from dask_sk.storage.store import Partitions

_SHARD_BYTES_PER_POSTING = 26
# Larger shards hash the text fewer times, but their buckets leave the processor's cache.
_SHARD_CHARACTERS = 48_000_000

# Seconds on one core.
PER_INDEXED_CHARACTER = 30e-9
_PER_STREAMED_BYTE, _PER_FILE = 0.6e-9, 2e-3
# Seconds that more workers do not shorten.
_PER_JOB, _PER_PASS, _PER_BASIS_VALUE = 5.0, 0.04, 2e-9


class Costs(NamedTuple):
    """Estimates for a job that starts from nothing. Memory is for each worker."""

    task_bytes: int  # of the largest task that prepares the kernel
    pass_bytes: int  # what a pass of the solver reads
    files: int = 0
    disk: int = 0
    tiles: int = 0
    shards: int = 0
    build_seconds: float = 0.0
    cache_bytes: int = 0  # how much of what a pass reads a worker may keep
    solve_memory: int = 0
    solve_seconds: float = 0.0

    def on(self, resources: Resources, documents: int, task: int, seconds: float) -> "Costs":
        """Shared among workers, given a pass's bytes for one task and seconds on one core."""
        cache = max(resources.spare(task), 0)
        kept = min(self.pass_bytes, cache * resources.workers)
        each_pass = seconds + _PER_STREAMED_BYTE * (self.pass_bytes - kept)
        passes = round(min(4 + 1.5 * documents**0.4, documents))
        serial = _PER_PASS + _PER_BASIS_VALUE * documents * passes / 2
        building = self.build_seconds + _PER_FILE * self.files
        return self._replace(
            build_seconds=_PER_JOB + building / resources.slots,
            cache_bytes=cache,
            solve_memory=WORKER_BYTES + resources.threads * task + kept // resources.workers,
            solve_seconds=passes * (each_pass / resources.slots + serial),
        )


def characters(partitions: Partitions) -> int:
    return sum(partition.characters for partition in partitions)


def shard_task_bytes(partitions: Partitions, bits: int) -> int:
    """The memory of a task that indexes one shard."""
    shard = _SHARD_BYTES_PER_POSTING * characters(partitions) >> bits
    return shard + 20 * max(each.characters for each in partitions) + 48 * partitions[-1].span.stop


def shards_fit(partitions: Partitions, bits: int, components: int, resources: Resources) -> bool:
    # With many classes the weights outgrow the index that they come from.
    weights = (2 * components * characters(partitions)) >> bits
    return resources.spare(shard_task_bytes(partitions, bits) + weights) >= 0


def shard_bits(partitions: Partitions, ns: int, components: int, resources: Resources) -> int:
    """The fewest shards that fit a worker and, on a large corpus, keep every thread busy."""
    size = characters(partitions)
    busy = min(resources.slots, size // PARTITION_CHARACTERS)
    for bits in range(MAX_SHARD_BITS):
        is_enough = ns << bits >= busy and size >> bits <= _SHARD_CHARACTERS
        if is_enough and shards_fit(partitions, bits, components, resources):
            return bits
    return MAX_SHARD_BITS
