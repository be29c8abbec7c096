"""Local files and folders that take another's place whole, and the lock for doing so in turn."""

import logging
import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from dask_sk.storage.temporary import partial_name, remove_abandoned

# A holder on another machine is taken for dead once it has not renewed its lease for so long.
_LEASE_SECONDS = 30
# One that lives fills its lease at once. A kill or a full disk leaves it empty.
_EMPTY_SECONDS, _POLL_SECONDS = 6, 3


@contextmanager
def locked(folder: str | Path) -> Iterator[None]:
    """Hold a folder's lease, which needs only that files can be created exclusively.

    Lustre and Cray DVS often lack flock, or grant it on each node apart.
    """
    from filelock import SoftFileLease

    path, seen, since = Path(folder, ".lease"), None, None
    lease = SoftFileLease(path, lease_duration=_LEASE_SECONDS, poll_interval=0.01)
    while not _acquire(lease):
        if since is None:
            logging.getLogger("dask_sk").warning(
                f"Waiting for another job to release {path}. If it has died, the lease is taken "
                f"over within {_LEASE_SECONDS} seconds."
            )
        # filelock never takes over a lease that it cannot read as one, such as an empty file.
        now = (status := _status(path)) and (status.st_ino, status.st_mtime_ns, status.st_size)
        if since is None or now != seen:
            seen, since = now, time.monotonic() - _POLL_SECONDS
        elif now and time.monotonic() - since >= (_LEASE_SECONDS if now[2] else _EMPTY_SECONDS):
            path.unlink(missing_ok=True)
    try:
        yield
    finally:
        lease.release()


def _acquire(lease: Any) -> bool:
    from filelock import LeaseSettingsMismatch, Timeout

    try:
        return bool(lease.acquire(timeout=_POLL_SECONDS))
    except LeaseSettingsMismatch:
        time.sleep(_POLL_SECONDS)
    except Timeout:
        pass
    return False


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty file that takes the place and the rights of ``path`` if the block ends well."""
    partial = path.with_name(partial_name(path.name))
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        partial.touch(0o600 if (old := _status(path)) else 0o666)
        yield partial
        _give_rights(partial, old)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path, header: str, section: str, is_shared: bool) -> Iterator[Path]:
    """A folder whose files take the place of those in ``path`` if the block ends well.

    The ``header`` comes last, and what was not replaced in the subfolder ``section`` then goes.
    With ``is_shared``, equal names mean equal contents, so the old header holds until then.
    """
    # Inside one that exists, since that may be a mount point or lie in a folder that is read-only.
    parent = path if path.exists() else path.parent
    remove_abandoned(path.parent)
    remove_abandoned(path, deep=True)
    staging = parent / partial_name(path.name)
    try:
        staging.mkdir(parents=True)
        yield staging
        if parent != path:
            # This fails if another process has made the folder meanwhile.
            with suppress(OSError):
                os.rename(staging, path)
                return
        with locked(path):
            _move_in(staging, path, header, section, is_shared)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _move_in(staging: Path, path: Path, header: str, section: str, is_shared: bool) -> None:
    old, names = _status(path / header), {p.relative_to(staging) for p in staging.rglob("*")}
    if not is_shared:
        (path / header).unlink(missing_ok=True)
    for name in sorted(names, key=lambda name: (name == Path(header), name)):
        if (staging / name).is_dir():
            (path / name).mkdir(exist_ok=True)
        else:
            _give_rights(staging / name, old)
            os.replace(staging / name, path / name)
    for each in sorted((path / section).rglob("*"), reverse=True):
        # NFS keeps a hidden file, and so its folder, while another process has it open.
        with suppress(OSError):
            if each.relative_to(path) not in names:
                each.rmdir() if each.is_dir() else each.unlink()


def _status(path: Path) -> os.stat_result | None:
    with suppress(FileNotFoundError):
        return path.stat()
    return None


def _give_rights(file: Path, old: os.stat_result | None) -> None:
    if old is None:
        return
    mode = stat.S_IMODE(old.st_mode)
    if file.stat().st_gid != old.st_gid:
        try:
            os.chown(file, -1, old.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG  # those were another group's
    # Some file systems have no modes.
    with suppress(OSError):
        file.chmod(mode)
