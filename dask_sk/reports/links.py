"""Tables of two ids and a number, which may have far more rows than there are documents.

Each id is quoted once, and Arrow then puts the rows together, so that no Python runs for a row.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import pyarrow
import pyarrow.compute
import pyarrow.parquet
from numpy import ndarray

from dask_sk.options.paths import Place
from dask_sk.reports.files import as_text, write_to
from dask_sk.reports.output_formats import OutputFormat
from dask_sk.reports.writers import as_json, formatted_file
from dask_sk.storage.strings import Strings

_TEXT = pyarrow.large_string()
_BATCH_ROWS, _NUMBER_BYTES = 1 << 18, 18
# The positions of the first ids, those of the second, and the numbers.
Links = tuple[ndarray, ndarray, ndarray]


def id_cells(ids: Strings, count: int, how: OutputFormat) -> Any:
    """An Arrow array of ids, as this format spells them."""

    def cell(text: str) -> bytes:
        if how.name == "jsonl":
            text = as_json(text)
        elif how.delimiter and not text.isalnum():
            text = _quoted(as_text(text), how.delimiter)
        return text.encode("utf-8", "backslashreplace")

    return pyarrow.array((cell(ids[at]) for at in range(count)), _TEXT, size=count)


def _quoted(text: str, delimiter: str) -> str:
    return '"{}"'.format(text.replace('"', '""')) if {*text} & {*'"\r\n', delimiter} else text


class LinkTable:
    """``columns`` gives the three names and their types, and ``ids`` the first two's `id_cells`."""

    def __init__(self, how: OutputFormat, columns: dict[str, type], ids: Sequence[Any]) -> None:
        self._how, self._ids = how, ids
        self._schema = pyarrow.schema({k: pyarrow.scalar(v()).type for k, v in columns.items()})
        # What stands before each cell of a line, and after the last.
        self._marks = ["", how.delimiter, how.delimiter, "\r\n"]
        if how.name == "jsonl":
            first, *others = map(as_json, columns)
            self._marks = [f"{{{first}: ", *(f", {name}: " for name in others), "}\n"]

    @property
    def row_bytes(self) -> float:
        """About the size of a row, before any compression."""
        ids = (pyarrow.compute.mean(pyarrow.compute.binary_length(each)) for each in self._ids)
        return sum(each.as_py() for each in ids) + _NUMBER_BYTES + len("".join(self._marks))

    def write(self, output: Place | None, batches: Iterable[Links]) -> int:
        """Write the rows, and give their number."""
        opened, written = self._parquet if self._how.name == "parquet" else self._lines, 0
        with formatted_file(output, self._how) as file, opened(file) as write:
            for batch in batches:
                for start in range(0, len(batch[0]), _BATCH_ROWS):
                    left, right, numbers = (each[start : start + _BATCH_ROWS] for each in batch)
                    write(self._ids[0].take(left), self._ids[1].take(right), numbers)
                written += len(batch[0])
        return written

    @contextmanager
    def _parquet(self, file: IO[bytes]) -> Iterator[Callable]:
        with pyarrow.parquet.ParquetWriter(file, self._schema) as out:
            yield lambda *columns: out.write(pyarrow.table([*columns], schema=self._schema))

    @contextmanager
    def _lines(self, file: IO[bytes]) -> Iterator[Callable]:
        a, b, c, end, nothing = (pyarrow.scalar(mark, _TEXT) for mark in (*self._marks, ""))

        def write(left: Any, right: Any, numbers: ndarray) -> None:
            shown = _number_cells(numbers.round(4) if file.isatty() else numbers)
            lines = pyarrow.compute.binary_join_element_wise(
                a, left, b, right, c, shown, end, nothing
            )
            whole = pyarrow.LargeListArray.from_arrays([0, len(lines)], lines)
            write_to(file, pyarrow.compute.binary_join(whole, nothing)[0].as_py())

        if self._how.delimiter:
            write_to(file, self._how.delimiter.join(self._schema.names) + "\r\n")
        yield write


def _number_cells(numbers: ndarray) -> Any:
    cells = pyarrow.array(numbers).cast(_TEXT)
    # Arrow leaves out the point, and a reader would take a column of ones for integers.
    is_one = (numbers == 1) & (numbers.dtype.kind == "f")
    return pyarrow.compute.if_else(is_one, pyarrow.scalar("1.0", _TEXT), cells)
