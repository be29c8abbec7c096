"""Output files: written whole or not at all, with users' text kept as text."""

import csv
import io
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from dask_sk.errors import InputError
from dask_sk.messages import printable, show_number
from dask_sk.options.paths import Place
from dask_sk.reports.destinations import is_standard_output
from dask_sk.storage.faults import storage_errors
from dask_sk.storage.folder import Folder
from dask_sk.storage.replacing import replacing
from dask_sk.storage.temporary import remove_abandoned, temporary_prefix

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NOT_DELIMITED = (".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".gz", ".zip", ".zst")

WriteRows = Callable[[Iterable[Iterable[Any]]], None]


@contextmanager
def output_file(output: Place | None) -> Iterator[IO[bytes]]:
    """A file that appears once the block has ended well; or standard output."""
    if output is None or is_standard_output(output):
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    place = Folder.at(output)
    path = Path(place.url)
    with storage_errors(place, only=OSError):
        if not place.is_local:
            with tempfile.NamedTemporaryFile(prefix=temporary_prefix()) as file:
                yield file
                file.flush()
                place.upload(file.name)
        elif path.exists() and not path.is_file():
            with path.open("wb") as device:
                yield device
        else:
            remove_abandoned(path.resolve().parent)
            with replacing(path.resolve()) as partial, partial.open("wb") as whole:
                yield whole


def check_table_name(output: Place | None, flag: str = "--output") -> None:
    if output is not None and Path(output).suffix.lower() in _NOT_DELIMITED:
        raise InputError(f"{flag} is {output}, but the table is text. End it in .csv or .tsv.")


@contextmanager
def table_file(output: Place | None) -> Iterator[WriteRows]:
    """A function that adds rows to a CSV file, or to a TSV file if it is named so."""
    check_table_name(output)
    suffix = "" if output is None else Path(output).suffix.lower()
    with output_file(output) as file:
        yield row_writer(file, "\t" if suffix == ".tsv" else ",")


def row_writer(file: IO[bytes], delimiter: str) -> WriteRows:
    shown = _for_people if file.isatty() else as_text

    def write_rows(rows: Iterable[Iterable[Any]]) -> None:
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows(map(shown, row) for row in rows)
        write_to(file, text.getvalue())

    return write_rows


def write_csv(folder: Folder, name: str, header: Sequence[str], rows: Iterable[Any]) -> None:
    """Write a table. A row that is a mapping gives the values that the header names."""
    with table_file(folder.child(f"{name}.csv").url) as write_rows:
        cells = (map(row.get, header) if isinstance(row, dict) else row for row in rows)
        write_rows([header, *cells])


def write_text(output: Place, text: str) -> None:
    with output_file(output) as file:
        write_to(file, text)


def write_to(file: IO[bytes], text: str) -> None:
    """Write text as UTF-8, and to a terminal without the escape codes that it would obey."""
    if file.isatty():
        text = printable(text.replace("\r\n", "\n"), but="\t")
    left = memoryview(text.encode("utf-8", "backslashreplace"))
    # With PYTHONUNBUFFERED, standard output may take only a part at a time.
    while left:
        left = left[file.write(left) :]


def _for_people(cell: Any) -> Any:
    return show_number(cell) if isinstance(cell, float) else as_text(cell)


def as_text(cell: Any) -> Any:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
