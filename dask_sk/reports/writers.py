"""Writing rows a batch at a time, as CSV, TSV, JSON Lines, Parquet, FASTA or plain lines.

A row is the columns that were kept from an input, and then those that were added.
"""

import base64
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import IO, Any

from dask_sk.errors import InputError
from dask_sk.inference.fasttext import FASTTEXT_PREFIX
from dask_sk.messages import listed
from dask_sk.options.paths import Place
from dask_sk.readers.keeping import Keeper, KeptRow, as_dicts
from dask_sk.reports.files import output_file, row_writer, write_to
from dask_sk.reports.output_formats import PLAIN_FORMATS, OutputFormat

# It takes each row's kept columns, and a list of values for each added column.
Write = Callable[[Sequence[KeptRow], list[list]], None]
# The added columns' names and built-in types. A list is of labels.
Added = Mapping[str, Any]


@contextmanager
def open_rows(
    output: Place | None, how: OutputFormat, keeper: Keeper, added: Added
) -> Iterator[Write]:
    with formatted_file(output, how) as file:
        if how.name == "parquet":
            from dask_sk.reports.parquet import parquet_rows

            with parquet_rows(file, how.compression, keeper, added) as write:
                yield write
            return
        if how.delimiter:
            write = _table(file, how, keeper, added)
        elif how.name == "fasta":
            write = _fasta(file)
        else:
            write = _plain_lines(file) if how.name in PLAIN_FORMATS else _json_lines(file, added)
        yield write if how.compression else _flushing(write, file)


@contextmanager
def formatted_file(output: Place | None, how: OutputFormat) -> Iterator[IO[bytes]]:
    """An `output_file` that compresses what it is given, unless the format does so itself."""
    with output_file(output) as file:
        if how.name == "parquet" and file.isatty():
            raise InputError("Parquet is not for a terminal. Give --output a file.")
        if how.name == "parquet" or not how.compression:
            yield file
            return
        from xopen import xopen

        packed: Any = xopen(file, "wb", threads=0, format=how.compression)
        with packed:
            yield packed


def _flushing(write: Write, file: IO[bytes]) -> Write:
    def flushing(kept: Sequence[KeptRow], columns: list[list]) -> None:
        write(kept, columns)
        file.flush()

    file.flush()
    return flushing


def _json_lines(file: IO[bytes], added: Added) -> Write:
    def write(kept: Sequence[KeptRow], columns: list[list]) -> None:
        ours = (dict(zip(added, row, strict=True)) for row in zip(*columns, strict=True))
        rows = map(dict.__or__, as_dicts(kept), ours) if added else as_dicts(kept)
        write_to(file, "\n".join([*map(as_json, rows), ""]))

    return write


def _plain_lines(file: IO[bytes]) -> Write:
    """Each row's text, after any list of labels as fastText marks them."""

    def line(row: dict[str, Any]) -> str:
        labels = row["label"] if type(row.get("label")) is list else ()
        return "".join([*(f"{FASTTEXT_PREFIX}{label} " for label in labels), row["text"], "\n"])

    return lambda kept, _: write_to(file, "".join(map(line, as_dicts(kept))))


def _fasta(file: IO[bytes]) -> Write:
    def record(row: dict[str, Any]) -> str:
        return f">{row['id']} {row['description']}".rstrip() + f"\n{row['text']}\n"

    return lambda kept, _: write_to(file, "".join(map(record, as_dicts(kept))))


def _table(file: IO[bytes], how: OutputFormat, keeper: Keeper, added: Added) -> Write:
    write_rows, names = row_writer(file, how.delimiter), list(keeper.names)
    write_rows([[*names, *added]] * how.has_header)

    def write(kept: Sequence[KeptRow], columns: list[list]) -> None:
        if late := list(keeper.names)[len(names) :]:
            raise InputError(
                f"Only later rows have the column {listed(late, 5)}, so the header lacks it. Write "
                "JSON Lines or Parquet or, to predict, name the columns with --keep-columns."
            )
        rows = list(as_dicts(kept))
        theirs = ([_cell(row.get(name)) for row in rows] for name in names)
        write_rows(zip(*theirs, *columns, strict=True))

    return write


def _cell(value: Any) -> Any:
    if value is None or type(value) in (str, int, float, Decimal):
        return value
    return as_json(value) if isinstance(value, bool | list | tuple | dict) else _cell(_plain(value))


def _plain(value: Any) -> Any:
    """What JSON has for a value of another type. A number too exact for a float becomes text."""
    if isinstance(value, Decimal) and Decimal(repr(float(value))) == value:
        return float(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if hasattr(value, "tolist"):
        return value.tolist()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


as_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=_plain).encode
