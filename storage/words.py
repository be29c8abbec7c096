"""The implicit form of a gapped kernel in a store: each segment's words, and its diagonal."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from dask_sk.storage.shards import segments_of
from dask_sk.storage.store import Partitions, StoredKernel, identity


class WordSegment(NamedTuple):
    key: str
    partitions: Partitions

    @property
    def arrays(self) -> list[str]:
        return [f"{self.key}/{name}" for name in ("edges", "entries", "diagonal")]

    @property
    def span(self) -> slice:
        return slice(self.partitions[0].first, self.partitions[-1].span.stop)


class StoredWords(StoredKernel):
    form, title = "words", "implicit"

    @property
    def family(self) -> Hashable:
        return self.form, self.features, len(self.rows)

    def segments(self) -> list[WordSegment]:
        place, runs = f"words/{self.features.name}", segments_of(self.rows, self.segment_bits)
        return [WordSegment(f"{place}/{run[0].position}-{identity(run)}", run) for run in runs]

    def arrays(self) -> Iterator[str]:
        return (key for segment in self.segments() for key in segment.arrays)
