"""What a store holds: its immutable partitions, and the kernels that were asked of them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from dask_sk.core.features import HASH_VERSION, Shard
from dask_sk.core.settings import Ngrams, each_n
from dask_sk.errors import DamagedError
from dask_sk.storage.sealed import check_version, checksum, seal, unseal

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
_FORMAT = "dask-sk store"


@dataclass(frozen=True)
class Partition:
    """A run of documents. What derives from it is stored under its `name`."""

    position: int
    batch: int  # 0 for the first corpus, and one more for each append
    first: int
    documents: int
    characters: int
    digest: str

    @property
    def name(self) -> str:
        return f"{self.position}-{self.digest[:20]}"

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + self.documents)


class Tile(NamedTuple):
    rows: Partition
    columns: Partition


@dataclass(frozen=True)
class Request:
    """A kernel over a store's first ``partitions`` partitions."""

    kernel: str
    ngrams: Ngrams
    partitions: int
    form: str  # "counts", "kernel" (the counts and their reduction) or "implicit"
    shard_bits: int = 0

    def shards(self) -> list[Shard]:
        numbers = range(1 << self.shard_bits)
        return [Shard(n, self.shard_bits, at) for n in each_n(self.ngrams) for at in numbers]


@dataclass(frozen=True)
class Manifest:
    lowercase: bool
    tile_size: int
    partitions: tuple[Partition, ...]
    against: tuple[Partition, ...] = ()  # the columns of a rectangular kernel
    requests: tuple[Request, ...] = ()

    @property
    def documents(self) -> int:
        return sum(partition.documents for partition in self.partitions)

    @property
    def columns(self) -> tuple[Partition, ...]:
        return self.against or self.partitions

    @property
    def tiled(self) -> list[Request]:
        return [request for request in self.requests if request.form != "implicit"]

    def tile_columns(self, request: Request) -> Iterator[tuple[Partition, Sequence[Partition]]]:
        """Each column partition with the rows of its tiles: the upper triangle, if square."""
        rows = self.partitions[: request.partitions]
        for column in self.against or rows:
            yield column, rows if self.against else rows[: column.position + 1]

    def tiles(self, request: Request) -> Iterator[Tile]:
        return (Tile(row, column) for column, rows in self.tile_columns(request) for row in rows)

    def count_tiles(self, request: Request) -> int:
        return sum(len(rows) for _, rows in self.tile_columns(request))

    def count_entries(self, request: Request) -> int:
        columns = self.tile_columns(request)
        return sum(column.documents * rows[-1].span.stop for column, rows in columns)

    def counted(self, kernel: str) -> set[int]:
        """Each n for which a kernel's count tiles were asked."""
        return {n for each in self.tiled if each.kernel == kernel for n in each_n(each.ngrams)}

    def asking(self, requests: Sequence[Request]) -> "Manifest":
        """With these requests too. Tiles over more partitions include those over fewer."""
        kept: dict[Request, Request] = {}
        for request in (*self.requests, *requests):
            kind = request if request.form == "implicit" else replace(request, partitions=0)
            kept[kind] = max(kept.get(kind, request), request, key=lambda r: r.partitions)
        return replace(self, requests=tuple(kept.values()))

    def to_bytes(self) -> bytes:
        versions = {"format_version": FORMAT_VERSION, "hash_version": HASH_VERSION}
        return seal({"format": _FORMAT, **versions, **asdict(self)})

    @classmethod
    def from_bytes(cls, data: bytes, place: object) -> "Manifest":
        document = unseal(data)
        if document is None or document.get("format") != _FORMAT:
            raise DamagedError(
                f"{place}/{MANIFEST} is damaged, or is not a store's manifest. If this is a store, "
                "delete that file and repeat the commands that made it: finished tiles are reused."
            )
        check_version(document, "format_version", FORMAT_VERSION, place)
        check_version(document, "hash_version", HASH_VERSION, place)
        return cls(
            document["lowercase"],
            document["tile_size"],
            tuple(Partition(**each) for each in document["partitions"]),
            tuple(Partition(**each) for each in document["against"]),
            tuple(Request(**{**r, "ngrams": tuple(r["ngrams"])}) for r in document["requests"]),
        )


def identity(partitions: Sequence[Partition]) -> str:
    """A name for these partitions together."""
    return checksum([partition.digest for partition in partitions])[:20]
