"""From the paths, URLs and patterns that were given to the files and folders that exist."""

import glob
import os
import shutil
import sys
import tempfile
import weakref
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from dask_sk.errors import InputError, MissingFileError
from dask_sk.leftovers import temporary_prefix
from dask_sk.readers.formats import in_order
from dask_sk.readers.messages import first_line
from dask_sk.readers.sources import Source, is_hidden, is_web, outage, reading_errors
from dask_sk.remote import is_outage, is_s3, open_filesystem
from dask_sk.showing import without_secrets

STANDARD_INPUT = "-"
_WAIT = 60  # seconds, for a web server that says nothing


@dataclass(frozen=True)
class Location:
    """A file or a folder that exists."""

    source: Source
    is_folder: bool


def locate(given: str) -> list[Location]:
    """What a path names, or else what it matches as a pattern, in sorted order."""
    filesystem, path = _filesystem(given)
    # A filesystem outlives a call, and would go on giving the listings that it has seen.
    filesystem.invalidate_cache()
    with reading_errors(given):
        if is_web(path) and "*" not in path.partition("?")[0]:
            return [_on_the_web(filesystem, path)]
        if filesystem.exists(path):
            return [_location(filesystem, path, without_secrets(given))]
        matches = in_order(filesystem.glob(path)) if glob.has_magic(given) else []
        # As in a shell, a wildcard does not match hidden files.
        typed = set(path.split("/"))
        matches = [m for m in matches if not any(map(is_hidden, set(m.split("/")) - typed))]
        if matches:
            return [_location(filesystem, match, _shown(filesystem, match)) for match in matches]
        if is_s3(given):
            # Of a bucket, s3fs takes any failure for absence.
            with suppress(FileNotFoundError):
                filesystem.info(path)
    problem = "matches no file" if glob.has_magic(given) else "does not exist"
    raise MissingFileError(f"{given} {problem}. Check the path.")


def _on_the_web(filesystem: Any, url: str) -> Location:
    """Only a final slash marks a folder, since any page may hold links."""
    try:
        filesystem.fs.info(url)
    except FileNotFoundError as error:
        # fsspec gives this error for every refusal and fault, with the real one as its cause.
        if error.__cause__ and getattr(error.__cause__, "status", None) not in (404, 410):
            raise error.__cause__ from None
        raise MissingFileError(f"{url} does not exist. Check the address.") from None
    return Location(Source(filesystem, url.rstrip("/"), without_secrets(url)), url.endswith("/"))


def _location(filesystem: Any, path: str, name: str) -> Location:
    return Location(Source(filesystem, path.rstrip("/") or "/", name), filesystem.isdir(path))


def _shown(filesystem: Any, path: str) -> str:
    return without_secrets(filesystem.unstrip_protocol(path).removeprefix("file://"))


def _filesystem(given: str) -> tuple[Any, str]:
    import fsspec

    if "://" not in given:
        # Not through url_to_fs, which reads "::" in a file's name as a chain of protocols.
        return fsspec.filesystem("file"), os.path.abspath(os.path.expanduser(given))
    if is_web(given):
        from aiohttp import ClientTimeout

        # Reading seeks, which many servers do not allow, so a file is kept in a temporary folder.
        web = fsspec.filesystem("http", timeout=ClientTimeout(connect=_WAIT, sock_read=_WAIT))
        kept = tempfile.mkdtemp(prefix=temporary_prefix())
        cached = fsspec.filesystem(
            "simplecache", fs=web, cache_storage=kept, skip_instance_cache=True
        )
        weakref.finalize(cached, shutil.rmtree, kept, ignore_errors=True)
        return cached, given
    try:
        return open_filesystem(given)
    except ImportError as error:
        remedy = "pip install s3fs" if given.startswith("s3") else first_line(error)
        raise InputError(f"{given} needs a package that is not installed: {remedy}.") from error
    except (ValueError, OSError) as error:
        if is_outage(error):
            raise outage(given, error) from error
        raise InputError(f"{given} cannot be opened: {first_line(error)}. Check it.") from error


def is_stream(given: str) -> bool:
    """Whether this can be read only once: standard input, or a pipe such as `<(command)`."""
    is_special = os.path.exists(given) and not (os.path.isfile(given) or os.path.isdir(given))
    return given == STANDARD_INPUT or is_special


class SpooledStream:
    """A stream kept in a temporary file, because finding its format needs a second look."""

    def __init__(self, given: str) -> None:
        self._file = tempfile.NamedTemporaryFile(prefix=temporary_prefix(), suffix=".txt")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        is_input = given == STANDARD_INPUT
        name = "standard input" if is_input else given
        with reading_errors(name), ExitStack() as stack:
            stream = sys.stdin.buffer if is_input else stack.enter_context(open(given, "rb"))
            shutil.copyfileobj(stream, self._file)
            self._file.flush()
        self.location = _location(*_filesystem(self._file.name), name)
