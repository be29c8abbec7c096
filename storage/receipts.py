"""Which files of an output folder are done, and from what they were made."""

from typing import Any, NamedTuple

from dask_sk.errors import InputError
from dask_sk.inference.sealed import checksum, seal, unseal
from dask_sk.messages import listed
from dask_sk.storage.faults import if_present, storage_errors
from dask_sk.storage.folder import Folder
from dask_sk.storage.remote import open_filesystem

# Hidden, and with no table's suffix, so that whoever reads the folder passes over them.
_KEY, _MARK = ".dask-sk/{}.done", ".dask-sk/outputs"


def claim(folder: Folder, names: list[str]) -> list[str]:
    """Mark a folder as one of outputs, and give those that it holds beside these.

    It is refused if these would replace files that are no outputs.
    """
    present = set(folder.sizes() if folder.names() else ())
    folder.check_writable(deletes=False)
    if not folder.has(_MARK) and (others := sorted(present.intersection(names))):
        raise InputError(
            f"{folder} holds {listed(others, 3)}, which dask-sk did not write and would replace. "
            "Give another folder."
        )
    folder.write(_MARK, b"")
    folder.remove_abandoned()
    return sorted(name for name in present.difference(names) if _KEY.format(name) in present)


def version_of(filesystem: Any, path: str) -> str:
    """A name that changes whenever a file does."""
    filesystem.invalidate_cache(path)
    return filesystem.ukey(path)


class Receipt(NamedTuple):
    """It holds only while the output is the very file that it was written for."""

    folder: Folder
    name: str
    origin: Any  # whatever the output depends on

    def read(self) -> dict[str, Any] | None:
        data = self.folder.read(_KEY.format(self.name))
        found = None if data is None else unseal(data.tobytes())
        return found["result"] if found and found["of"] == self._digest() else None

    def write(self, result: dict[str, Any]) -> None:
        self.folder.write(_KEY.format(self.name), seal({"of": self._digest(), "result": result}))

    def _digest(self) -> str | None:
        with storage_errors(self.folder), if_present():
            output = version_of(*open_filesystem(self.folder.child(self.name).url))
            return checksum([self.origin, output])
        return None
