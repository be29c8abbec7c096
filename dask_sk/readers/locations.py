"""From the paths, URLs and patterns that were given to the files and folders that exist."""

import glob
import os
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from dask_sk.errors import InputError, MissingFileError, without_secrets
from dask_sk.messages import first_line
from dask_sk.options.paths import is_place
from dask_sk.readers.formats import in_order
from dask_sk.readers.sources import STANDARD_INPUT, Source, is_hidden, outage, reading_errors
from dask_sk.storage.remote import is_outage, is_s3, is_web, open_filesystem, web_filesystem
from dask_sk.storage.temporary import temporary_prefix

_BLOCK_BYTES = 1 << 18


def locate(given: str) -> list[Source]:
    """What a path names, or else what it matches as a pattern, in sorted order."""
    filesystem, path = filesystem_of(given)
    # A filesystem outlives a call, and would go on giving the listings that it has seen.
    filesystem.invalidate_cache()
    with reading_errors(given):
        if is_web(path) and "*" not in path.partition("?")[0]:
            return [_on_the_web(filesystem, path)]
        if filesystem.exists(path):
            return [_location(filesystem, path, without_secrets(given), given)]
        matches = in_order(filesystem.glob(path)) if glob.has_magic(given) else []
        # As in a shell, a wildcard does not match hidden files.
        typed = set(path.split("/"))
        matches = [m for m in matches if not any(map(is_hidden, set(m.split("/")) - typed))]
        if matches:
            return [_location(filesystem, m, _shown(filesystem, m), given) for m in matches]
        if is_s3(given):
            # Of a bucket, s3fs takes any failure for absence.
            with suppress(FileNotFoundError):
                filesystem.info(path)
    problem = "matches no file" if glob.has_magic(given) else "does not exist"
    raise MissingFileError(f"{given} {problem}. Check the path.")


def _on_the_web(filesystem: Any, url: str) -> Source:
    """The source at a URL. Only a final slash marks a folder, since any page may hold links."""
    try:
        filesystem.fs.info(url)
    except FileNotFoundError as error:
        # fsspec gives this error for every refusal and fault, with the real one as its cause.
        if error.__cause__ and getattr(error.__cause__, "status", None) not in (404, 410):
            raise error.__cause__ from None
        raise MissingFileError(f"{url} does not exist. Check the address.") from None
    name = without_secrets(url)
    return Source(filesystem, url.rstrip("/"), name, is_folder=url.endswith("/"), given=url)


def _location(filesystem: Any, path: str, name: str, given: str) -> Source:
    is_folder = filesystem.isdir(path)
    return Source(filesystem, path.rstrip("/") or "/", name, is_folder=is_folder, given=given)


def _shown(filesystem: Any, path: str) -> str:
    return without_secrets(filesystem.unstrip_protocol(path).removeprefix("file://"))


def filesystem_of(given: str) -> tuple[Any, str]:
    import fsspec

    if "://" not in given:
        # Not through url_to_fs, which reads "::" in a file's name as a chain of protocols.
        return fsspec.filesystem("file"), os.path.abspath(os.path.expanduser(given))
    if is_web(given):
        return web_filesystem(), given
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


def blocks_of(given: str) -> Iterator[bytes]:
    """A stream's bytes, as they come."""
    with reading_errors(_stream_name(given)), ExitStack() as stack:
        is_input = given == STANDARD_INPUT
        stream: Any = sys.stdin.buffer if is_input else stack.enter_context(open(given, "rb"))
        yield from iter(partial(stream.read1, _BLOCK_BYTES), b"")


def spooled(given: str, blocks: Iterable[bytes]) -> Source:
    """A stream kept in a temporary file, because finding its format needs a second look."""
    file = tempfile.NamedTemporaryFile(prefix=temporary_prefix(), suffix=".txt")  # noqa: SIM115
    with reading_errors(name := _stream_name(given)):
        file.writelines(blocks)
        file.flush()
    location = _location(*filesystem_of(file.name), name, given)
    weakref.finalize(location, file.close)
    return location


def spooled_if_stream(given: Any) -> Any:
    is_one = is_place(given) and is_stream(os.fspath(given))
    return spooled(os.fspath(given), blocks_of(os.fspath(given))) if is_one else given


def _stream_name(given: str) -> str:
    return "standard input" if given == STANDARD_INPUT else given
