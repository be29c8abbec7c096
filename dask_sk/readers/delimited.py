"""CSV, TSV and other delimited tables."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, filterfalse, islice

from dask_sk.errors import InputError
from dask_sk.readers.cells import filled
from dask_sk.readers.columns import Columns, name_key
from dask_sk.readers.header import HEAD_ROWS, best_header, documents, find_header, usual_width
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import MAX_LINE, Source, open_lines, read_head

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*[\r\n]', re.IGNORECASE)
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def read_delimited(source: Source, request: Request) -> Iterator[Row]:
    head = read_head(source, encoding := request.options.encoding)
    dialect = dialect_of(source, head, request)
    declared, request.position.unit = int(bool(_SEPARATOR_LINE.match(head))), "line"
    with open_lines(source.arrived, encoding) as lines:
        first = _first_rows(lines, dialect, request, declared)
    if not any(map(filled, first)):
        return
    start, columns = find_header(first, source.name, request)
    table = _Table(source.name, dialect["delimiter"], columns, first[start:], request)
    with open_lines(source, encoding) as lines:
        numbered = enumerate(islice(_rows(lines, dialect, table.are_rows), declared, None), 1)
        checked = table.checked(request.unskipped(islice(numbered, start, None)))
        yield from documents(checked, columns, first[start:], request)


class _Table:
    """What a table's first rows show of the others, by which a misplaced mark is found."""

    def __init__(self, name: str, delimiter: str, columns: Columns, head: list, request: Request):
        self._name, self._delimiter, self._request = name, delimiter, request
        self._columns, self._named = columns, max(filled(columns.names)[-1], *columns.used) + 1
        self._labels = columns.labels_in(row for row in head if not filled(row[self._named :]))
        # Some programs end every row with a delimiter. In one row alone it is a sign of a shift.
        self._widths = {self._named, len(columns.names), max(self._named, usual_width(head))}

    def are_rows(self, lines: list[str], cells: int, number: int) -> bool:
        """Whether a quoted cell's lines are rows between two stray quotes, as TSV may have."""
        split = [line.split(self._delimiter) for line in lines if line.strip()]
        if cells == 1 or {len(row) for row in split} != {cells} or self._request.options.quoting:
            return False
        known = sum(bool(self._columns.labels_in([row]) & self._labels) for row in split) > 1
        if self._labels and known != (self._delimiter == "\t"):
            raise InputError(
                f"{self._name}, line {number}, starts a quoted cell whose lines could each be a "
                "row. If it is one cell, give --quoting standard, and otherwise --quoting none."
            )
        return self._delimiter == "\t"

    def checked(self, rows: Iterator[tuple[int, tuple]]) -> Iterator[list[str]]:
        request, position, width = self._request, self._request.position, self._named
        for position.row, (position.number, cells) in rows:
            if cells is None:
                raise self._refusal(
                    'an unpaired quote ("), so it is not clear where the row ends. Put the whole '
                    "text in double quotes and double those inside it, or give --quoting none."
                )
            if not (cells and cells[0].strip()) and not filled(cells):
                if request.labels != "ignored" or len(cells) <= 1 < width:
                    request.report.skip("empty rows")
                    continue
                cells = [""] * width
            yield cells if len(cells) == width else self._uneven(cells)

    def _uneven(self, cells: list[str]) -> list[str]:
        columns, spills = self._columns, filled(cells[self._named :])
        if self._named == 1 and "width" not in self._request.chosen:
            return [self._delimiter.join(cells) if spills else cells[0]]
        if len(cells) not in self._widths or (spills and len(cells) != len(columns.names)):
            raise self._refusal(
                f"{len(cells)} cell{'s' * (len(cells) > 1)} separated by {self._delimiter!r}, but "
                f"the table has {len(columns.names)} columns. Put double quotes around a text that "
                "holds that or a line break, or give --delimiter."
            )
        # A known label after the text shows that no bare delimiter has cut it.
        is_whole = columns.labels_in([cells]) & self._labels and columns.labels > columns.text
        is_settled = any(map(str.isdecimal, self._request.options.text_columns))
        if spills and not is_whole and not is_settled:
            raise self._refusal(
                "text in unnamed columns. Give the text's columns by number: --text-column "
                f"{columns.text[0] + 1} alone, or with --text-column {self._named + 1} and so on."
            )
        return cells

    def _refusal(self, problem: str) -> InputError:
        position = self._request.position
        return InputError(f"{self._name}, {position}, has {problem} {position.remedy}")


def dialect_of(source: Source, head: str, request: Request) -> dict:
    return find_dialect(head, request, "\t" if source.format == "tsv" else ",")[0]


def find_dialect(head: str, request: Request, expected: str) -> tuple[dict, bool]:
    """The dialect that shows a header, or else even rows, and whether this is plainly a table."""
    given = request.options.separator or ((line := _SEPARATOR_LINE.match(head)) and line[1])
    tried = {}
    for delimiter in reversed(given or "\t,;|"):
        quoting = csv.QUOTE_NONE if request.options.quoting == "none" else csv.QUOTE_MINIMAL
        dialect: dict = {"delimiter": delimiter, "quoting": quoting}
        rows = _first_rows(io.StringIO(head, newline=""), dialect, request)
        if {name[0] for name in rows[best_header(rows, request)[1]][1:] if name} == {" "}:
            dialect["skipinitialspace"] = True
            rows = _first_rows(io.StringIO(head, newline=""), dialect, request)
        score, at = best_header(rows, request)
        widths, width = [len(row) for row in rows[at:] if filled(row)], usual_width(rows[at:])
        even = widths.count(width) / len(widths) if (len(rows[at]) if score else width) > 1 else 0
        is_named = not any(rows[:at]) and (score > 1 or [*map(name_key, rows[at])] == ["text"])
        is_even = width > 1 and even > 0.9 and (score or request.options.text_columns)
        tried[score, even, delimiter == expected] = dialect, bool(given or is_named or is_even)
    return tried[max(tried)]


def _first_rows(lines: Iterator[str], dialect: dict, request: Request, start: int = 0) -> list:
    """A table's first rows, with long cells cut short and skipped rows left empty."""
    rows = enumerate(islice(_rows(lines, dialect, lambda *_: False), start, HEAD_ROWS), 1)
    return [request.blanked(n, [cell[:1000] for cell in row or ()]) for n, (_, row) in rows] or [[]]


def _rows(lines: Iterator[str], dialect: dict, are_rows: Callable) -> Iterator[tuple]:
    """Each row's line and cells. A lenient parser would let a stray quote swallow other rows."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))  # it is the whole process's
    number, taken, put_back = 1, list[str](), list[str]()

    def take() -> Iterator[str]:
        again = (put_back.pop() for _ in range(len(put_back)))
        # `append` returns None, so every line passes, and no Python runs for it.
        return filterfalse(taken.append, chain(again, lines))

    while True:
        with suppress(csv.Error):
            for cells in csv.reader(take(), strict=True, **dialect):
                if len(taken) > 1 and are_rows(taken, len(cells), number):
                    break
                yield number, cells
                number += len(taken)
                taken.clear()
        if not taken:
            return
        yield number, _as_typed(taken[0], dialect)
        put_back += reversed(taken[1:])
        number, taken = number + 1, []


def _as_typed(line: str, dialect: dict) -> list[str] | None:
    """A line that breaks the rules of quoting, or None if a quoted cell may go on after it."""
    with suppress(csv.Error):
        escape = "\\" if '\\"' in line else None
        return next(csv.reader([line.rstrip("\r\n ")], strict=True, escapechar=escape, **dialect))
    unquoted: dict = dialect | {"quoting": csv.QUOTE_NONE}
    cells = next(csv.reader([line], **unquoted))
    if dialect["delimiter"] != "\t" and any(c[:1] == '"' and c.count('"') % 2 for c in cells):
        return None
    return [m[1].replace('""', '"') if (m := _QUOTED.fullmatch(cell)) else cell for cell in cells]


CSV, TSV = Format(read_delimited, (".csv",)), Format(read_delimited, (".tsv", ".tab"))
