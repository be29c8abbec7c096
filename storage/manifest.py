"""What a store holds: its immutable partitions, and the kernels that were asked of them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass, replace

from dask_sk.errors import DamagedError, InputError, MissingFileError
from dask_sk.ngrams.features import HASH_VERSION
from dask_sk.storage.parses import has_only_parses
from dask_sk.storage.sealed import check_version, seal, unseal
from dask_sk.storage.shards import StoredForests, StoredLists
from dask_sk.storage.store import WORK, Partition, Partitions, Store, StoredKernel
from dask_sk.storage.tiles import StoredCounts, StoredTiles

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
_KINDS: list[type[StoredKernel]] = [StoredCounts, StoredTiles, StoredLists]
STORED_FORMS = {kind.form: kind for kind in _KINDS}
_FORMAT = "dask-sk store"
_SECTIONS = {"partitions", "labels", "index", "counts", "kernels", "parses", WORK}
_SECTIONS |= {"shards", "trees", "forests", "embeddings"}


@dataclass(frozen=True)
class Manifest:
    lowercase: bool
    tile_size: int
    partitions: Partitions
    against: Partitions = ()  # the columns of a rectangular kernel
    kernels: tuple[StoredKernel, ...] = ()
    fold: bool = False

    @property
    def documents(self) -> int:
        return self.partitions[-1].span.stop if self.partitions else 0

    @property
    def columns(self) -> Partitions:
        return self.against or self.partitions

    def asking(self, kernels: Sequence[StoredKernel]) -> "Manifest":
        """With these kernels too."""
        kept: dict[Hashable, StoredKernel] = {}
        for each in (*self.kernels, *kernels):
            kept[each.slot] = max(each, kept.get(each.slot, each), key=lambda one: len(one.rows))
        return replace(self, kernels=tuple(kept.values()))

    def to_bytes(self) -> bytes:
        # A store of unfolded tiles alone stays open to the releases that know only those.
        version = max([2 if self.fold else 1, *(each.format_version for each in self.kernels)])
        versions = {"format_version": version, "hash_version": HASH_VERSION}
        fields = {k: v for k, v in asdict(replace(self, kernels=())).items() if k != "kernels"}
        if not self.fold:
            del fields["fold"]
        requests = [
            {"kernel": each.kernel, "ngrams": each.ngrams, "partitions": len(each.rows)}
            | {"form": each.form, "shard_bits": each.shard_bits}
            | ({"segment_bits": each.segment_bits} if each.segment_bits else {})
            for each in self.kernels
        ]
        return seal({"format": _FORMAT, **versions, **fields, "requests": requests})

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
            kind = StoredForests if "segment_bits" in each else STORED_FORMS[each["form"]]
            sides = rows[: each["partitions"]], against
            sizes = each["shard_bits"], each.get("segment_bits", 0)
            kernels.append(kind(each["kernel"], tuple(each["ngrams"]), *sides, *sizes))
        lowercase, fold = document["lowercase"], document.get("fold", False)
        return cls(lowercase, document["tile_size"], rows, against, tuple(kernels), fold)


def find_manifest(store: Store) -> Manifest | None:
    """The manifest, or None if a new store may start here."""
    names = store.folder.names()
    if MANIFEST in names:
        return read_manifest(store)
    if names and not ("partitions" in names and names <= _SECTIONS):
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
