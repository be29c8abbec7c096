"""Temporary files and folders, named after their process so that a later one can remove them."""

import hashlib
import os
import re
import shutil
import socket
import tempfile
import time
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

_OWNER = r"(?P<host>[0-9a-f]{8})-(?P<pid>\d{1,9})-"
_TEMPORARY = re.compile(rf"dask-sk-{_OWNER}[\w.]+")
# A store of format 1 may hold leftovers whose names have no host.
_PARTIAL = re.compile(rf"\..+\.(?:{_OWNER}[0-9a-f]{{8}}|[0-9a-f]{{12}}|\d{{1,7}})\.partial")
# Nothing tells whether a process on another machine is alive, so its files get this long.
_IDLE_SECONDS = 7 * 24 * 3600


def partial_name(name: str) -> str:
    """A hidden name for what is not whole yet, or is not meant to last."""
    return f".{name[:40]}.{_host()}-{os.getpid()}-{uuid.uuid4().hex[:8]}.partial"


def temporary_prefix() -> str:
    """A prefix for `tempfile`, in whose folder it first removes what dead processes left."""
    remove_abandoned(tempfile.gettempdir())
    return f"dask-sk-{_host()}-{os.getpid()}-"


def remove_abandoned(folder: str | Path, deep: bool = False) -> None:
    """Delete what dead processes left in a folder or, if ``deep``, anywhere below it."""
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            # It may be another user's, or another process may be removing it.
            with suppress(OSError):
                if name.startswith((".", "dask-sk-")) and _is_abandoned(path := Path(parent, name)):
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
        if not deep:
            return


def _is_abandoned(path: Path) -> bool:
    if not (named := _PARTIAL.fullmatch(path.name) or _TEMPORARY.fullmatch(path.name)):
        return False
    if named["host"] == _host():
        return not _is_alive(int(named["pid"]))
    idle = time.time() - _IDLE_SECONDS
    return path.stat().st_mtime < idle and all(p.stat().st_mtime < idle for p in path.rglob("*"))


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)


@cache
def _host() -> str:
    """A name for this machine, or container: those may share a host name, but not their pids."""
    numbering = Path("/proc/self/ns/pid")
    identity = socket.gethostname(), numbering.exists() and numbering.stat().st_ino
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:8]
