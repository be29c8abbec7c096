"""A folder at any fsspec URL, whose files are written whole or not at all."""

import errno
import glob
import os
import random
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fsspec
import locket
import numpy as np

from dask_sk.errors import DaskSKError, InputError, InterruptedJobError, MissingFileError
from dask_sk.paths import Place, without_secrets

PARTIAL = ".partial"
RESUME = "run the same command again: a job with a store continues where it stopped."
_NOT_A_PLACE = (PermissionError, NotADirectoryError, IsADirectoryError, FileExistsError)
_UPDATE_ATTEMPTS = 20
_LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict")
_NO_CREDENTIALS = ("NoCredentialsError", "PartialCredentialsError", "ProfileNotFound")


@contextmanager
def storage_errors(place: object, only: type[Exception] = Exception) -> Iterator[None]:
    """Turn a failure of the disk or the service into a message. An outage is never 'missing'."""
    try:
        yield
    except (DaskSKError, MemoryError):
        raise
    # Each file system raises the errors of its own client library.
    except (*_NOT_A_PLACE, FileNotFoundError, only) as error:
        raise _explained(error, without_secrets(str(place))) from error


def _explained(error: Exception, place: str) -> DaskSKError:
    code, cause = _s3_code(error), str(error).rstrip(".")
    if code == "NoSuchBucket":
        return MissingFileError(
            f"The bucket of {place} does not exist. Create it, or check its name and "
            "AWS_ENDPOINT_URL."
        )
    if (code and isinstance(error, PermissionError)) or type(error).__name__ in _NO_CREDENTIALS:
        return InputError(
            f"Cannot use {place}: {cause}. Check the credentials (AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE) and their rights."
        )
    if isinstance(error, (*_NOT_A_PLACE, FileNotFoundError)) or _is_bad_name(error):
        kind = MissingFileError if isinstance(error, FileNotFoundError) else InputError
        cause = "its name is not valid on S3" if _is_bad_name(error) else cause
        return kind(f"Cannot use {place}: {cause}. Check the path and its rights.")
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        remedy = f"Free some space and {RESUME}"
        return InterruptedJobError(f"The disk or quota of {place} is full. {remedy}")
    return InterruptedJobError(f"The storage at {place} failed: {cause}. When it works, {RESUME}")


def _s3_code(error: BaseException) -> str | None:
    """The server's name for an error, which s3fs hides behind a built-in one."""
    response = getattr(error.__cause__ or error.__context__, "response", None)
    return response.get("Error", {}).get("Code") if isinstance(response, dict) else None


def _is_bad_name(error: Exception) -> bool:
    return _s3_code(error) == "InvalidBucketName" or type(error).__name__ == "ParamValidationError"


@contextmanager
def _if_present() -> Iterator[None]:
    """Pass over a missing file. A missing bucket is a mistake, not an empty folder."""
    try:
        yield
    except FileNotFoundError as error:
        if _s3_code(error) == "NoSuchBucket":
            raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of ``path`` if the block ends well."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:12]}{PARTIAL}")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield partial
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


@dataclass(frozen=True)
class Folder:
    """It holds only its URL, so credentials come from the environment of whoever opens it."""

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

    @property
    def _is_s3(self) -> bool:
        return self.url.startswith(("s3://", "s3a://"))

    def _locate(self, key: str = "") -> tuple[Any, str]:
        options: dict[str, Any] = {} if self.is_local else {"use_listings_cache": False}
        if self._is_s3:
            # Otherwise s3fs asks for a file's size before each read, and may read it in pieces.
            options["max_concurrency"] = 1
        system, root = fsspec.core.url_to_fs(self.url, **options)
        return system, f"{root}/{key}" if key else root

    def child(self, key: str) -> "Folder":
        return Folder(f"{self.url}/{key}")

    def holds(self, other: "Folder") -> bool:
        return f"{other.url}/".startswith(f"{self.url}/")

    def _nearest_existing(self) -> Path:
        path = Path(self.url)
        with storage_errors(self):
            return next(each for each in (path, *path.parents) if each.exists())

    def check_writable(self) -> None:
        """Refuse, before any work, a folder that could not be made or filled."""
        if self._is_s3:
            probe = f".probe-{uuid.uuid4().hex}"
            self.write(probe, b"")
            self.remove(probe)
        elif self.is_local:
            nearest = self._nearest_existing()
            if not nearest.is_dir() or not os.access(nearest, os.W_OK):
                raise InputError(f"{nearest} is not a folder that can be written. Give another.")

    def upload(self, file: str) -> None:
        """Copy a local file to this URL."""
        with storage_errors(self):
            system, path = self._locate()
            system.put_file(file, path)

    def read(self, key: str) -> np.ndarray | None:
        """A file's bytes, or None if there is no such file."""
        with storage_errors(self), _if_present():
            if self.is_local:
                return np.fromfile(f"{self.url}/{key}", np.uint8)
            system, path = self._locate(key)
            return np.frombuffer(system.cat_file(path), np.uint8).copy()
        return None

    def read_into(self, key: str, start: int, target: np.ndarray) -> bool:
        """Fill ``target`` with a file's bytes from ``start``, and say whether it had so many."""
        if not len(target):
            return True
        with storage_errors(self), _if_present():
            if self.is_local:
                with open(f"{self.url}/{key}", "rb") as file:
                    file.seek(start)
                    return file.readinto(target.data) == len(target)
            system, path = self._locate(key)
            data = np.frombuffer(
                system.cat_file(path, start=start, end=start + len(target)), np.uint8
            )
            target[: len(data)] = data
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
                if not self._is_s3:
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
            if self._is_s3:
                _update_object(system, path, change)
            elif self.is_local:
                os.makedirs(self.url, exist_ok=True)
                # The operating system drops this lock with its process, even after kill -9.
                with locket.lock_file(f"{self.url}/.lock"):
                    self._rewrite(key, change)
            else:
                self._rewrite(key, change)

    def _rewrite(self, key: str, change: Callable[[bytes | None], bytes]) -> None:
        old = self.read(key)
        self.write(key, change(None if old is None else old.tobytes()), durable=True)

    def names(self) -> set[str]:
        """What lies directly in the folder, hidden files aside."""
        with storage_errors(self), _if_present():
            system, path = self._locate()
            found = {entry.rstrip("/") for entry in system.ls(path, detail=False)}
            if path in found and system.isfile(path):
                raise InputError(f"{self} is a file, where a folder is needed.")
            names = {entry.rpartition("/")[2] for entry in found - {path}}
            return {name for name in names if not name.startswith(".")}
        return set()

    def sizes(self) -> dict[str, int]:
        """The bytes of every file below the folder, by key."""
        with storage_errors(self):
            system, path = self._locate()
            found = system.find(path, detail=True)
        return {name[len(path) + 1 :]: entry["size"] for name, entry in found.items()}

    def remove(self, key: str = "") -> None:
        """Delete a file or a folder, if it is there."""
        with storage_errors(self), _if_present():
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

    def free_bytes(self) -> int | None:
        """The room on the folder's disk; None for a service."""
        return shutil.disk_usage(self._nearest_existing()).free if self.is_local else None


def _update_object(system: Any, path: str, change: Callable[[bytes | None], bytes]) -> None:
    """S3 refuses a conditional write if the object has changed since it was read."""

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
            if _s3_code(error) not in _LOST_RACE:
                raise
        time.sleep(random.uniform(0, 0.05 * attempt))
    raise OSError(f"other jobs changed {path} during each of {_UPDATE_ATTEMPTS} attempts")
