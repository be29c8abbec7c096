"""What a store holds: its immutable partitions, and the kernels that were asked of them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass, replace

from dask_sk.errors import DamagedError, InputError, MissingFileError
from dask_sk.inference import FeatureMap
from dask_sk.inference.kernels import HASH_VERSION
from dask_sk.inference.sealed import METADATA, check_version, seal, unseal
from dask_sk.inference.text import Preparation
from dask_sk.options.groups import PAPER
from dask_sk.storage.parses import has_only_parses
from dask_sk.storage.shards import StoredForests, StoredLists
from dask_sk.storage.store import WORK, Partition, Partitions, Store, StoredKernel
from dask_sk.storage.tiles import StoredCounts, StoredTiles
from dask_sk.storage.tries import StoredTries
from dask_sk.storage.words import StoredWords

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
_KINDS: list[type[StoredKernel]] = [
    StoredCounts,
    StoredTiles,
    StoredLists,
    StoredTries,
    StoredWords,
]
STORED_FORMS = {kind.form: kind for kind in _KINDS}
_FORMAT = "dask-sk store"
_SECTIONS = {"partitions", "labels", "index", "counts", "kernels", "parses", WORK}
_SECTIONS |= {"shards", "trees", "forests", "tries", "words", "embeddings"}


@dataclass(frozen=True)
class Manifest:
    preparation: Preparation
    tile_size: int
    partitions: Partitions
    against: Partitions = ()  # the columns of a rectangular kernel
    kernels: tuple[StoredKernel, ...] = ()
    preset: str = PAPER  # of the job that made the store, which later ones start from

    @property
    def documents(self) -> int:
        return self.partitions[-1].span.stop if self.partitions else 0

    @property
    def columns(self) -> Partitions:
        return self.against or self.partitions

    def asking(self, kernels: Sequence[StoredKernel]) -> "Manifest":
        """The manifest with these kernels added."""
        kept: dict[Hashable, StoredKernel] = {}
        for each in (*self.kernels, *kernels):
            if len(each.rows) >= len(kept.get(each.family, each).rows):
                kept[each.family] = each
        return replace(self, kernels=tuple(kept.values()))

    def to_bytes(self) -> bytes:
        versions = {"format_version": FORMAT_VERSION, "hash_version": HASH_VERSION}
        plain = asdict(replace(self, kernels=()))
        del plain["kernels"]
        plain |= plain.pop("preparation")
        requests = [
            each.features.to_plain()
            | {"partitions": len(each.rows), "form": each.form}
            | {"shard_bits": each.shard_bits, "segment_bits": each.segment_bits}
            for each in self.kernels
        ]
        return seal({"format": _FORMAT, **versions, **plain, "requests": requests})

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
        rows = tuple(Partition(**each) for each in document["partitions"])
        against = tuple(Partition(**each) for each in document["against"])
        kernels = []
        for each in document["requests"]:
            kind = STORED_FORMS[each["form"]]
            kind = StoredForests if kind is StoredLists and each.get("segment_bits") else kind
            sides = rows[: each["partitions"]], against
            sizes = each["shard_bits"], each.get("segment_bits", 0)
            kernels.append(kind(FeatureMap.from_plain(document | each), *sides, *sizes))
        preparation, preset = Preparation.from_plain(document), document.get("preset", PAPER)
        return cls(preparation, document["tile_size"], rows, against, tuple(kernels), preset)


def find_manifest(store: Store) -> Manifest | None:
    """The manifest, or None if a new store may start here."""
    names = store.folder.names()
    if MANIFEST in names:
        return read_manifest(store)
    # A search leaves nothing else.
    is_only_work = names == {WORK} and store.folder.has(f"{WORK}/{METADATA}")
    if names and not is_only_work and not ("partitions" in names and names <= _SECTIONS):
        raise InputError(
            f"{store} is not a store, and holds other files, such as {min(names)}. "
            "Give a new or empty folder."
        )
    return None


def read_manifest(store: Store) -> Manifest:
    data = store.folder.read(MANIFEST)
    if data is None:
        if has_only_parses(store):
            raise InputError(f"{store} holds parses, but no kernel. Add one with `dask-sk kernel`.")
        raise MissingFileError(f"There is no store at {store}: it has no {MANIFEST}.")
    return Manifest.from_bytes(data.tobytes(), store)


def change_manifest(store: Store, change: Callable[[Manifest | None], Manifest]) -> None:
    def rewrite(data: bytes | None) -> bytes:
        return change(None if data is None else Manifest.from_bytes(data, store)).to_bytes()

    store.folder.update(MANIFEST, rewrite)
