"""Naming a file to another process, with no secret, and so that no other file can pass for it."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from dask_sk.errors import without_secrets
from dask_sk.readers.locations import filesystem_of, is_stream
from dask_sk.readers.sources import Source
from dask_sk.storage.remote import is_s3


class PortableFile(NamedTuple):
    source: Source  # without its file system, which may hold credentials
    root: str  # from which the other process makes a file system with its own
    version: tuple[Any, ...]  # the size first

    @property
    def size(self) -> int:
        return self.version[0]

    def found(self) -> Source:
        """The source in this process, if its path leads to the very same file here."""
        source = replace(self.source, filesystem=filesystem_of(self.root)[0])
        source.filesystem.invalidate_cache()
        if _version(source, self.root) != self.version:
            raise FileNotFoundError("it has changed, or is another file on a worker")
        return source


def portable(source: Source) -> PortableFile | None:
    """None unless this is a file on a disk or on S3. One on the web is downloaded already."""
    given = source.given
    if source.frame is not None or is_stream(given) or without_secrets(given) != given:
        return None
    if is_s3(given) or "file" in source.filesystem.protocol:
        root = f"s3://{source.path.partition('/')[0]}" if is_s3(given) else "/"
        # Reading the file will say what is wrong with it, and in its turn.
        with suppress(Exception):
            bare = replace(source, filesystem=None, given="")
            return PortableFile(bare, root, _version(source, root))
    return None


def _version(source: Source, root: str) -> tuple[Any, ...]:
    if is_s3(root):
        about = source.filesystem.info(source.path)
        return about["size"], about["ETag"]
    # A copy can keep the size and the time of modification, but not the other two.
    status = os.stat(source.path)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
