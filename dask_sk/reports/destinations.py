"""Where an output may go, checked before any work: never in place of what the job reads."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from fsspec.core import strip_protocol

from dask_sk.errors import InputError
from dask_sk.options.paths import Input, Place, is_place
from dask_sk.readers.locations import is_stream, locate
from dask_sk.readers.sources import STANDARD_INPUT
from dask_sk.storage.folder import Folder
from dask_sk.storage.remote import is_web


def is_standard_output(output: Place | None) -> bool:
    return output is None or os.fspath(output) == "-"


def is_folder(output: Place | None) -> bool:
    """Whether an output is a folder, ends as one does, or is new and has no suffix."""
    if output is None or is_standard_output(output):
        return False
    place = Folder.at(output)
    if os.fspath(output).endswith("/"):
        return True
    if place.is_local and os.path.exists(place.url):
        return os.path.isdir(place.url)
    return not Path(place.url).suffix


def room_for(output: Place | None) -> int | None:
    """The free bytes of an output's disk. None for a stream, a device or a service."""
    if output is None or is_standard_output(output):
        return None
    place = Folder.at(output)
    return None if is_stream(place.url) else place.free_bytes()


def check_output_folder(
    output: Folder, names: Sequence[str], inputs: Sequence[Input], *folders: Place | None
) -> None:
    """Refuse a folder whose files, of these ``names``, would replace or join the inputs."""
    _check_outside(output, *folders, flag="--output")
    read = [url for each in inputs if is_place(each) for url in _resolved(os.fspath(each))]
    for each in (each for each in read if is_inside(output, each) or is_inside(each, output)):
        raise InputError(
            f"--output overlaps {each}, which is an input. Give a folder apart from it."
        )
    models = [Folder.at(each) for each in folders if each is not None]
    theirs = {status[1:3] for status in _statuses([*read, *models], ())}
    for file in (file for file in map(output.child, names) if identity_of(file.url) in theirs):
        raise InputError(f"--output would replace {file}, which is an input. Give another.")


def check_output(
    output: Place | None, inputs: Sequence[Input], *folders: Place | None, flag: str = "--output"
) -> None:
    """Refuse an output that cannot be written, or would spoil the inputs or these ``folders``."""
    if output is None or is_standard_output(output):
        return
    place = Folder.at(output)
    url, _, name = place.url.rpartition("/")
    is_one = os.path.isdir(place.url) if place.is_local else "://" not in url
    if is_one or os.path.basename(os.fspath(output)) in ("", ".", ".."):
        raise InputError(f"{flag} is the folder {output}. Give the name of a file.")
    if exists := os.path.exists(place.url) if place.is_local else Folder(url).has(name):
        check_is_unread(place, inputs, *folders, flag=flag)
    _check_outside(place, *folders, flag=flag)
    if exists and place.is_local:
        return
    parent = os.path.dirname(os.path.realpath(place.url)) if place.is_local else url
    Folder(parent).check_writable(deletes=False)


def _check_outside(place: Folder, *folders: Place | None, flag: str) -> None:
    """Refuse a place inside a model or a store, which would then no longer be taken for one."""
    for folder in (Folder.at(each) for each in folders if each is not None):
        if is_inside(place, folder):
            raise InputError(f"{flag} is inside {folder}, which is an input. Give another.")


def identity_of(output: Place) -> object:
    """A value that is the same for every name of one file."""
    if not (place := Folder.at(output)).is_local:
        return strip_protocol(place.url)
    return os.stat(place.url)[1:3] if os.path.exists(place.url) else os.path.realpath(place.url)


def check_is_unread(
    file: Folder, given: Sequence[Input], *folders: Place | None, flag: str = "--output"
) -> None:
    """Refuse an existing file that, by any name, is among these or lies in one of them."""
    inputs = list(filter(is_place, given))
    read = [url for each in inputs for url in _resolved(os.fspath(each))]
    holders = [*read, *(Folder.at(each) for each in folders if each is not None)]
    if any(is_inside(file, each) for each in holders) or _is_linked(file, read, inputs):
        raise InputError(f"{flag} would replace {file}, which is an input. Give another.")


def is_inside(place: Folder, holder: Folder) -> bool:
    """Whether a place lies in the holder, or is the holder itself."""
    if place.is_local != holder.is_local:
        return False
    plain = os.path.realpath if place.is_local else strip_protocol
    return Folder(plain(holder.url)).holds(Folder(plain(place.url)))


def _resolved(given: str) -> list[Folder]:
    # The last link of a chain, such as zip://a.csv::all.zip, is the file that is read.
    given = given.rpartition("::")[2] if "://" in given else given
    if is_stream(given) or is_web(given):
        return []
    return [Folder.at(each.filesystem.unstrip_protocol(each.path)) for each in locate(given)]


def _is_linked(file: Folder, read: list[Folder], inputs: Sequence[Place]) -> bool:
    """Whether a link in a folder, or standard input, leads to it."""
    if not file.is_local or not os.path.isfile(file.url):
        return False
    ours = os.stat(file.url)
    return any(os.path.samestat(ours, each) for each in _statuses(read, inputs))


def _statuses(read: list[Folder], inputs: Sequence[Place]) -> Iterator[os.stat_result]:
    if STANDARD_INPUT in inputs:
        with suppress(OSError, ValueError):
            yield os.fstat(sys.stdin.fileno())
    for path in (Path(each.url) for each in read if each.is_local):
        yield from (each.stat() for each in (path, *path.rglob("*")) if each.exists())
