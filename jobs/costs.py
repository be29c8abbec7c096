"""What each form of a kernel costs in disk, files, memory and time."""

from collections.abc import Sequence
from typing import NamedTuple

from dask_sk.core.settings import each_n
from dask_sk.jobs.runner import Resources
from dask_sk.jobs.sample import Sample
from dask_sk.storage.manifest import Manifest, Partition, Request

# An idle worker with its libraries and compiled loops.
WORKER_BYTES = 270_000_000
# dask pauses a worker at 80% of its limit.
USABLE_SHARE = 0.72
SHARD_BYTES_PER_POSTING = 26
_INDEX_BYTES_PER_CHARACTER = 36
_TILE_BYTES_PER_ENTRY = 20
_FILE_BYTES = 4096

# Seconds on one core.
_PER_INDEXED_CHARACTER = 30e-9
_PER_HASHED_CHARACTER = 3e-9
_PER_COUNT = 13e-9
_PER_REDUCED_COUNT = 3e-9
_PER_CACHED_BYTE, _PER_STREAMED_BYTE = 0.15e-9, 0.6e-9
_PER_SWEPT_POSTING = 2.2e-9
_PER_FILE = 2e-3
# Seconds that more workers do not shorten.
_PER_JOB, _PER_PASS, _PER_BASIS_VALUE = 5.0, 0.04, 2e-9


class Costs(NamedTuple):
    """Estimates for a job that starts from nothing. Memory is for each worker."""

    tiles: int
    shards: int
    files: int
    disk: int
    build_memory: int
    solve_memory: int
    swept_bytes: int  # what a pass of the solver reads
    cache_bytes: int  # how much of that a worker may keep
    build_seconds: float
    solve_seconds: float


def room(resources: Resources) -> int:
    """The bytes of a worker that its tasks may use."""
    return int(USABLE_SHARE * resources.memory) - WORKER_BYTES


def tile_task_bytes(documents: int, characters: int) -> int:
    """The memory of the largest task on partitions of up to this size."""
    counting = 22 * characters + _TILE_BYTES_PER_ENTRY * documents**2
    return max(_INDEX_BYTES_PER_CHARACTER * characters, counting)


def expected_passes(documents: int) -> int:
    return round(min(4 + 1.5 * documents**0.4, documents))


def tile_costs(
    manifest: Manifest, requests: Sequence[Request], sample: Sample, resources: Resources
) -> Costs:
    request = requests[0]
    sides = (*manifest.partitions[: request.partitions], *manifest.against)
    characters = sum(side.characters for side in sides)
    tiles, entries = manifest.count_tiles(request), manifest.count_entries(request)
    wanted = {(each.kernel, n) for each in requests for n in each_n(each.ngrams)}
    reduced = [each for each in requests if each.form == "kernel"]
    files = 2 * (len(sides) * (2 + 4 * len(wanted)) + tiles * (len(wanted) + len(reduced)))
    disk = characters + 4.0 * entries * len(reduced) + files // 2 * _FILE_BYTES
    for density in (sample.density(*pair) for pair in wanted):
        disk += density.bytes_per_count * entries + 2 * density.postings(characters)
        disk += sum(12 * density.features(side.characters) for side in sides)
    seconds = len(wanted) * (_PER_INDEXED_CHARACTER * characters + _PER_COUNT * entries)
    seconds += _PER_REDUCED_COUNT * entries * sum(len(each_n(each.ngrams)) for each in reduced)
    largest = max(side.documents for side in sides)
    task = tile_task_bytes(largest, max(side.characters for side in sides))
    solving = _Solving(4 * entries, 12 * largest**2, _PER_CACHED_BYTE * 4 * entries)
    return _costs(resources, sides, (tiles * len(wanted), 0), files, disk, task, seconds, solving)


def implicit_costs(
    manifest: Manifest,
    requests: Sequence[Request],
    sample: Sample,
    resources: Resources,
    shard_bits: int,
) -> Costs:
    partitions = manifest.partitions[: requests[0].partitions]
    characters = sum(partition.characters for partition in partitions)
    documents = partitions[-1].span.stop
    disk, swept, postings, shards = float(characters), 0.0, 0.0, 0
    for request in requests:
        densities = [sample.density(request.kernel, n) for n in each_n(request.ngrams)]
        own = sum(density.postings(characters) for density in densities)
        # About a third of the features are shared, and the rest leave their one posting behind.
        features = sum(density.features(characters) for density in densities)
        size = (own - 0.6 * features) * (2 if documents <= 1 << 16 else 4) + 1.6 * features
        size += 16 * documents * len(request.shards())
        disk, shards = disk + size, shards + len(request.shards())
        swept, postings = max(swept, size), max(postings, own)
    files = 2 * (2 * len(partitions) + 3 * shards)
    seconds = shards * characters * (_PER_HASHED_CHARACTER + _PER_INDEXED_CHARACTER / 2**shard_bits)
    streamed = 1.5 * swept / len(requests[0].shards()) + 200 * documents
    solving = _Solving(int(swept), int(streamed), _PER_SWEPT_POSTING * postings)
    task = shard_task_bytes(partitions, shard_bits)
    return _costs(resources, partitions, (0, shards), files, disk, task, seconds, solving)


def shard_task_bytes(partitions: Sequence[Partition], bits: int) -> int:
    """The memory of a task that indexes one shard."""
    characters = [partition.characters for partition in partitions]
    shard = SHARD_BYTES_PER_POSTING * sum(characters) >> bits
    return shard + 20 * max(characters) + 48 * partitions[-1].span.stop


def model_features(sample: Sample, request: Request, characters: int) -> int:
    ns = each_n(request.ngrams)
    return int(sum(sample.density(request.kernel, n).features(characters) for n in ns))


class _Solving(NamedTuple):
    swept_bytes: int
    task_bytes: int
    pass_seconds: float


def _costs(
    resources: Resources,
    partitions: Sequence[Partition],
    pieces: tuple[int, int],
    files: int,
    disk: float,
    task_bytes: int,
    build_seconds: float,
    solving: _Solving,
) -> Costs:
    working = resources.threads * solving.task_bytes
    cache = max(room(resources) - working, 0)
    kept = min(solving.swept_bytes, cache * resources.workers)
    each_pass = solving.pass_seconds + _PER_STREAMED_BYTE * (solving.swept_bytes - kept)
    documents = sum(partition.documents for partition in partitions)
    passes = expected_passes(documents)
    serial = _PER_PASS + _PER_BASIS_VALUE * documents * passes / 2
    return Costs(
        *pieces,
        files=files,
        disk=int(disk),
        build_memory=WORKER_BYTES + resources.threads * task_bytes,
        solve_memory=WORKER_BYTES + working + kept // resources.workers,
        swept_bytes=solving.swept_bytes,
        cache_bytes=cache,
        build_seconds=_PER_JOB + (build_seconds + _PER_FILE * files) / resources.slots,
        solve_seconds=passes * (each_pass / resources.slots + serial),
    )
