"""CSV, TSV and other delimited tables."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from dask_sk.errors import InputError
from dask_sk.readers.cells import filled
from dask_sk.readers.columns import paired_label
from dask_sk.readers.doubts import Doubt
from dask_sk.readers.header import HEAD_ROWS, best_header, find_header, usual_width
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import MAX_LINE, Source, open_lines, read_head

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*[\r\n]', re.IGNORECASE)
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def read_delimited(source: Source, request: Request) -> Iterator[Row]:
    name, encoding, position = source.name, request.options.encoding, request.position
    head = read_head(source, encoding)
    dialect, _ = find_dialect(head, request, "\t" if source.format == "tsv" else ",")
    delimiter, declared = dialect["delimiter"], int(bool(_SEPARATOR_LINE.match(head)))
    with open_lines(source, encoding) as lines:
        rows = _first_rows(lines, dialect)[declared:]
    if not any(map(filled, rows)):
        return
    start, columns = find_header(rows, name, request)
    labels, width, position.unit = columns.labels_in(rows[start:]), len(columns.names), "line"
    # Some programs end every row with a delimiter. In one row alone it is a sign of a shift.
    padded = max(width, usual_width(rows[start:]))
    whole = len(rows[start - 1]) if start else width  # with the unnamed columns

    def are_rows(lines: list[str], cells: int, number: int) -> bool:
        """Whether a quoted cell's lines are rows between two stray quotes, as TSV may have."""
        split = [line.split(delimiter) for line in lines if line.strip()]
        if cells == 1 or {len(row) for row in split} != {cells}:
            return False
        known = sum(bool(columns.labels_in([row]) & labels) for row in split) > 1
        if labels and known != (delimiter == "\t"):
            request.doubts.add(Doubt.QUOTED_ROWS, f"{name}, line {number}")
        return delimiter == "\t" and (known or not labels)

    with open_lines(source, encoding) as lines:
        found = islice(_rows(lines, dialect, are_rows), declared + start, None)
        for position.number, cells in found:
            if cells is None:
                raise InputError(
                    f'{name}, {position}, has an unpaired quote ("), so it is not clear where the '
                    "row ends. Put the whole text in double quotes and double those inside it."
                )
            if not (cells and cells[0].strip()) and not filled(cells):
                if request.labels != "ignored" or len(cells) <= 1 < width:
                    request.report.skip("empty rows")
                    continue
                cells = cells if len(cells) == width else [""] * width
            elif len(cells) == whole > width and filled(cells[width:]):
                request.doubts.add(Doubt.UNNAMED_TEXT, f"{name}, {position}")
            elif len(cells) != width and (
                len(cells) not in (whole, padded) or filled(cells[width:])
            ):
                if width > 1 or not start:
                    raise InputError(
                        f"{name}, {position}, has {len(cells)} cell{'s' * (len(cells) > 1)} parted "
                        f"by {delimiter!r}, but the table has {whole} columns. Put double quotes "
                        "around a text that holds that or a line break, or give --delimiter."
                    )
                cells = [delimiter.join(cells)]
            if start and columns.are_named_by(cells):
                request.report.skip("repeated headers")
            else:
                yield columns.pick(cells)


def find_dialect(head: str, request: Request, expected: str) -> tuple[dict, bool]:
    """The one that shows a header, or else gives even rows, and whether this is plainly a table."""
    given = request.options.separator or ((line := _SEPARATOR_LINE.match(head)) and line[1])
    tried = {}
    for delimiter in reversed(given or "\t,;|"):
        dialect: dict = {"delimiter": delimiter}
        rows = _first_rows(io.StringIO(head, newline=""), dialect) or [[]]
        if {name[0] for name in rows[best_header(rows, request)[1]][1:] if name} == {" "}:
            dialect["skipinitialspace"] = True
            rows = _first_rows(io.StringIO(head, newline=""), dialect)
        score, at = best_header(rows, request)
        widths, width = [len(row) for row in rows[at:] if filled(row)], usual_width(rows[at:])
        even = widths.count(width) / len(widths) if (len(rows[at]) if score else width) > 1 else 0
        is_table = (
            (at == 0 and (score > 1 or [cell.strip().lower() for cell in rows[0]] == ["text"]))
            or (width > 1 and even > 0.9 and (score or request.options.text_columns))
            or (delimiter == "\t" and paired_label(rows) is not None)
        )
        tried[score, even, delimiter == expected] = dialect, bool(given or is_table)
    return tried[max(tried)]


def _first_rows(lines: Iterator[str], dialect: dict) -> list[list[str]]:
    """With their cells cut short, since each may hold a novel."""
    rows = islice(_rows(lines, dialect, lambda *_: False), HEAD_ROWS)
    return [[cell[:1000] for cell in cells or ()] for _, cells in rows]


def _rows(lines: Iterator[str], dialect: dict, are_rows: Callable) -> Iterator[tuple]:
    """Each row's line and cells. A lenient parser would let a stray quote swallow other rows."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))  # it is the whole process's
    number, taken, put_back = 1, list[str](), list[str]()

    def take() -> Iterator[str]:
        while line := put_back.pop() if put_back else next(lines, ""):
            taken.append(line)
            yield line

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
    cells = next(csv.reader([line], quoting=csv.QUOTE_NONE, **dialect))
    if dialect["delimiter"] != "\t" and any(c[:1] == '"' and c.count('"') % 2 for c in cells):
        return None
    return [m[1].replace('""', '"') if (m := _QUOTED.fullmatch(cell)) else cell for cell in cells]


CSV, TSV = Format(read_delimited, (".csv",)), Format(read_delimited, (".tsv", ".tab"))
