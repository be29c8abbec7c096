"""A folder at any fsspec URL, whose files are written whole or not at all."""

import glob
import os
import random
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fsspec
import numpy as np

from dask_sk.errors import InputError, without_secrets
from dask_sk.inference.sealed import METADATA
from dask_sk.options.paths import Place
from dask_sk.storage.faults import if_present, s3_code, storage_errors
from dask_sk.storage.remote import is_s3, open_filesystem
from dask_sk.storage.replacing import locked, replacing
from dask_sk.storage.temporary import partial_name, remove_abandoned

_UPDATE_ATTEMPTS = 20
_LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict")


@dataclass(frozen=True)
class Folder:
    """A folder's URL alone, so that credentials come from the environment of whoever opens it."""

    url: str

    @classmethod
    def at(cls, place: Place) -> "Folder":
        url = os.fspath(place)
        if not url:
            raise InputError("A path is empty. Give a folder or a URL.")
        protocol, path = fsspec.core.split_protocol(url)
        if protocol in (None, "file", "local"):
            return cls(os.path.abspath(os.path.expanduser(path)))
        try:
            fsspec.get_filesystem_class(protocol)
        except (ImportError, ValueError) as error:
            remedy = "Install dask-sk's s3 extra." if protocol == "s3" else f"{error}."
            raise InputError(f"Cannot open {url}. {remedy}") from error
        return cls(url.rstrip("/"))

    def __str__(self) -> str:
        return without_secrets(self.url)

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    def _locate(self, key: str = "") -> tuple[Any, str]:
        options: dict[str, Any] = {} if self.is_local else {"use_listings_cache": False}
        system, root = open_filesystem(self.url, **options)
        return system, f"{root}/{key}" if key else root

    def child(self, key: str) -> "Folder":
        return Folder(f"{self.url}/{key}")

    def holds(self, other: "Folder") -> bool:
        return f"{other.url}/".startswith(f"{self.url}/")

    def _nearest_existing(self) -> Path:
        path = Path(self.url)
        with storage_errors(self):
            return next(each for each in (path, *path.parents) if each.exists())

    def check_writable(self, deletes: bool = True) -> None:
        """Refuse, before any work, a folder that could not be made, filled or cleared."""
        if not self.is_local:
            # Some servers would make a mistyped bucket for a write, but not for a read.
            self.read(probe := partial_name("probe"))
            self.write(probe, b"")
            with suppress(InputError):
                self.remove(probe)
            # s3fs passes over a refusal to delete.
            if deletes and self.has(probe):
                raise InputError(
                    f"Files in {self} can be written but not deleted, so unfinished and replaced "
                    "ones would stay. Allow deletes there, or give another place."
                )
        else:
            nearest = self._nearest_existing()
            if not nearest.is_dir() or not os.access(nearest, os.W_OK):
                raise InputError(f"{nearest} is not a folder that can be written. Give another.")

    def upload(self, file: str) -> None:
        """Copy a local file to this URL."""
        with storage_errors(self):
            system, path = self._locate()
            system.put_file(file, path)

    def has(self, key: str) -> bool:
        """Whether there is such a file."""
        if self.is_local:
            return os.path.isfile(f"{self.url}/{key}")
        with storage_errors(self), if_present():
            system, path = self._locate(key)
            return system.info(path)["type"] == "file"
        return False

    def read(self, key: str) -> np.ndarray | None:
        """A file's bytes, or None if there is no such file."""
        with storage_errors(self), if_present():
            if self.is_local:
                return np.fromfile(f"{self.url}/{key}", np.uint8)
            system, path = self._locate(key)
            return np.frombuffer(system.cat_file(path), np.uint8).copy()
        return None

    def read_into(self, key: str, start: int, target: np.ndarray) -> bool:
        """Fill ``target`` with a file's bytes from ``start``, and say whether it had so many."""
        if not len(target):
            return True
        with storage_errors(self), if_present():
            if self.is_local:
                with open(f"{self.url}/{key}", "rb") as file:
                    file.seek(start)
                    return file.readinto(target.data) == len(target)
            system, path = self._locate(key)
            data = system.cat_file(path, start=start, end=start + len(target))
            target[: len(data)] = np.frombuffer(data, np.uint8)
            return len(data) == len(target)
        return False

    def write(self, key: str, data: Any, durable: bool = False) -> None:
        """Replace a file atomically. A ``durable`` one also outlasts a power cut.

        A tuple of ``data`` is written piece after piece.
        """
        pieces = data if isinstance(data, tuple) else (data,)
        with storage_errors(self):
            if not self.is_local:
                system, path = self._locate(key)
                if not is_s3(self.url):
                    system.makedirs(path.rpartition("/")[0], exist_ok=True)
                system.pipe_file(path, b"".join(pieces))
                return
            with replacing(Path(self.url, key)) as partial, partial.open("wb") as file:
                file.writelines(pieces)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())

    def update(self, key: str, change: Callable[[bytes | None], bytes]) -> None:
        """Replace a file with a function of its bytes, losing no other process's update."""
        with storage_errors(self):
            system, path = self._locate(key)
            if is_s3(self.url):
                _update_object(system, path, change)
            elif self.is_local:
                os.makedirs(self.url, exist_ok=True)
                with locked(self.url):
                    self._rewrite(key, change)
            else:
                self._rewrite(key, change)

    def _rewrite(self, key: str, change: Callable[[bytes | None], bytes]) -> None:
        old = self.read(key)
        self.write(key, change(None if old is None else old.tobytes()), durable=True)

    def names(self) -> set[str]:
        """What lies directly in the folder, but for hidden files and its own Zarr metadata.

        Some servers go on listing a subfolder for a while after its files have gone.
        """
        with storage_errors(self), if_present():
            system, path = self._locate()
            found = {entry.rstrip("/") for entry in system.ls(path, detail=False)}
            if path in found and system.isfile(path):
                raise InputError(f"{self} is a file, where a folder is needed.")
            names = {entry.rpartition("/")[2] for entry in found - {path}}
            return {name for name in names if not name.startswith(".")} - {METADATA}
        return set()

    def sizes(self) -> dict[str, int]:
        """The bytes of every file below the folder, by key."""
        with storage_errors(self):
            system, path = self._locate()
            found = system.find(path, detail=True)
        return {name[len(path) + 1 :]: entry["size"] for name, entry in found.items()}

    def remove(self, key: str = "") -> None:
        """Delete a file or a folder, if it is there."""
        with storage_errors(self), if_present():
            system, path = self._locate(key)
            if self.is_local and os.path.isdir(path):
                shutil.rmtree(path, ignore_errors=True)
            elif self.is_local:
                os.remove(path)
            elif glob.has_magic(path):
                # rm would take the name as a pattern, and could match another folder.
                for name in system.find(path):
                    system.rm_file(name)
            else:
                system.rm(path, recursive=True)

    def remove_abandoned(self) -> None:
        """Delete what dead processes left half written. A service's files are whole or absent."""
        if self.is_local:
            remove_abandoned(self.url, deep=True)

    def free_bytes(self) -> int | None:
        """The room on the folder's disk; None for a service."""
        return shutil.disk_usage(self._nearest_existing()).free if self.is_local else None


def _update_object(system: Any, path: str, change: Callable[[bytes | None], bytes]) -> None:
    """Update an S3 object by a conditional write, again if another job changed it meanwhile."""

    def tag() -> str | None:
        with suppress(FileNotFoundError):
            return system.info(path, refresh=True)["ETag"]
        return None

    for attempt in range(1, _UPDATE_ATTEMPTS + 1):
        seen = tag()
        new = change(system.cat_file(path) if seen else None)
        try:
            system.pipe_file(path, new, **({"IfMatch": seen} if seen else {"mode": "create"}))
            return
        except OSError as error:
            if s3_code(error) not in _LOST_RACE:
                raise
        time.sleep(random.uniform(0, 0.05 * attempt))
    raise OSError(f"other jobs changed {path} during each of {_UPDATE_ATTEMPTS} attempts")
