"""Output files: written whole or not at all, with users' text kept as text."""

import csv
import io
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from dask_sk.errors import InputError
from dask_sk.paths import Place
from dask_sk.storage.folder import Folder, replacing, storage_errors

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NOT_DELIMITED = (".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".gz", ".zip")


def check_output(output: Place | None, sources: Sequence[Place]) -> None:
    """Refuse, before any work, an output file that is a folder or would replace a source."""
    if output is None or os.fspath(output) == "-":
        return
    if not (place := Folder.at(output)).is_local:
        _check_remote_output(place, sources)
        return
    path = Path(Folder.at(output).url).resolve()
    if path.is_dir():
        raise InputError(f"--output is the folder {output}. Give the name of a file.")
    for source in (Path(each).expanduser().resolve() for each in sources):
        if path == source or (path.exists() and source in path.parents):
            raise InputError(f"--output would replace {output}, which is an input. Give another.")
    if not path.exists():
        Folder(str(path.parent)).check_writable()


def _check_remote_output(place: Folder, sources: Sequence[Place]) -> None:
    url, _, name = place.url.rpartition("/")
    if "://" not in url:
        raise InputError(f"--output is the folder {place}. Give the name of a file.")
    parent = Folder(url)
    inside = any(Folder(os.fspath(source).rstrip("/")).holds(place) for source in sources)
    if inside and name in parent.names():
        raise InputError(f"--output would replace {place}, which is an input. Give another.")
    parent.check_writable()


def output_folder(output: Place, store: Place | None) -> Folder:
    """The folder for a report's files, checked before any work."""
    folder = Folder.at(output)
    if store is not None and Folder.at(store).holds(folder):
        raise InputError("--output is inside --store. Give the report a folder of its own.")
    folder.check_writable()
    return folder


@contextmanager
def output_file(output: Place | None) -> Iterator[IO[bytes]]:
    """A file that appears once the block has ended well; or standard output."""
    if output is None or os.fspath(output) == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    place = Folder.at(output)
    path = Path(place.url)
    with storage_errors(place, only=OSError):
        if not place.is_local:
            with tempfile.NamedTemporaryFile() as file:
                yield file
                file.flush()
                place.upload(file.name)
        elif path.exists() and not path.is_file():
            with path.open("wb") as device:
                yield device
        else:
            with replacing(path.resolve()) as partial, partial.open("wb") as whole:
                yield whole


@contextmanager
def table_file(output: Place | None) -> Iterator[Callable[[Iterable[Iterable[Any]]], None]]:
    """A function that adds rows to a CSV file, or to a TSV file if it is named so."""
    suffix = "" if output is None else Path(output).suffix.lower()
    if suffix in _NOT_DELIMITED:
        raise InputError(f"--output is {output}, but the table is text. End it in .csv or .tsv.")
    with output_file(output) as file:

        def write_rows(rows: Iterable[Iterable[Any]]) -> None:
            text = io.StringIO()
            writer = csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",")
            writer.writerows(map(as_text, row) for row in rows)
            file.write(encoded(text.getvalue()))

        yield write_rows


def write_csv(folder: Folder, name: str, header: Sequence[str], rows: Iterable[Any]) -> None:
    """A row that is a mapping gives the values that the header names."""
    with table_file(folder.child(f"{name}.csv").url) as write_rows:
        cells = (map(row.get, header) if isinstance(row, dict) else row for row in rows)
        write_rows([header, *cells])


def write_text(output: Place, text: str) -> None:
    with output_file(output) as file:
        file.write(encoded(text))


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def as_text(cell: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running a cell as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
