"""What a kernel costs in disk, files, memory and time, as a few of its documents foretell."""

import math
from typing import NamedTuple

import numpy as np

from dask_sk.compute.counting import TileCounter
from dask_sk.jobs.runtime.workers import WORKER_BYTES, Resources
from dask_sk.ngrams.features import MAX_SHARD_BITS, Shard
from dask_sk.ngrams.index import build_index
from dask_sk.ngrams.text import PARTITION_CHARACTERS, decode, pack
from dask_sk.storage.arrays import encode
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.store import Partitions
from dask_sk.units import Ngrams, each_n

_SHARD_BYTES_PER_POSTING = 26
# Larger shards hash the text fewer times, but their buckets leave the processor's cache.
_SHARD_CHARACTERS = 48_000_000

# Seconds on one core.
PER_INDEXED_CHARACTER = 30e-9
_PER_STREAMED_BYTE, _PER_FILE = 0.6e-9, 2e-3
# Seconds that more workers do not shorten.
_PER_JOB, _PER_PASS, _PER_BASIS_VALUE = 5.0, 0.04, 2e-9
_DOCUMENTS = 384
_CHARACTERS = 400_000
_LONGEST = 20_000
# Heaps' exponent falls by about this share each time that a corpus grows e-fold.
_HEAPS_DECAY = 0.035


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


class Density(NamedTuple):
    """One kernel and n, as the sample has it."""

    characters: int
    sampled_features: int
    heaps_exponent: float
    postings_per_character: float
    bytes_per_count: float  # compressed

    def postings(self, characters: int) -> float:
        return self.postings_per_character * characters

    def features(self, characters: int) -> float:
        growth = math.log(max(characters, 1) / self.characters)
        exponent = self.heaps_exponent / (1 + _HEAPS_DECAY * max(growth, 0))
        return self.sampled_features * math.exp(exponent * growth)


class Sample:
    """Documents spread evenly over a corpus, in two halves."""

    def __init__(self, corpus: Corpus) -> None:
        mean = max(float(np.minimum(corpus.lengths, _LONGEST).mean()), 1)
        count = max(min(_DOCUMENTS, len(corpus), int(_CHARACTERS / mean)), 2)
        chosen = np.linspace(0, len(corpus) - 1, count).astype(int)
        texts = [corpus.text(document)[:_LONGEST] for document in chosen]
        self._halves = [decode(pack(texts[half::2])) for half in (0, 1)]
        self._characters = max(sum(map(len, texts)), 1)
        self._densities: dict[tuple[str, int], Density] = {}

    def density(self, kernel: str, n: int) -> Density:
        if (kernel, n) not in self._densities:
            self._densities[kernel, n] = self._measure(kernel, n)
        return self._densities[kernel, n]

    def densities(self, kernel: str, ngrams: Ngrams) -> list[Density]:
        return [self.density(kernel, n) for n in each_n(ngrams)]

    def _measure(self, kernel: str, n: int) -> Density:
        first, second = (build_index([half], kernel, Shard(n)) for half in self._halves)
        both = len(first.keys) + len(second.keys)
        features = both - int(np.isin(first.keys, second.keys, assume_unique=True).sum())
        counts = TileCounter(second).count(first)
        chunk = encode(counts, compress=True)["c.0.0"]
        return Density(
            self._characters,
            features,
            math.log2(2 * features / both) if both else 1.0,
            (len(first.postings) + len(second.postings)) / self._characters,
            min(len(chunk) / counts.size, counts.itemsize),
        )
