"""CSV, TSV and other delimited tables."""

import io
import re
from collections.abc import Iterator
from itertools import islice

from dask_sk.errors import InputError
from dask_sk.readers import header as headers
from dask_sk.readers.header import HEAD_ROWS, Header, best_header, filled, usual_width
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import Source, open_text, read_head
from dask_sk.readers.splitting import Dialect, RowSplitter, has_unpaired_quote

_DELIMITERS = "\t,;|"
# The first rows are kept only to find the header and the labels, and each may hold a novel.
_HEAD_CELL_CHARACTERS = 1000
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*[\r\n]', re.IGNORECASE)


def read_delimited(source: Source, request: Request) -> Iterator[Row]:
    encoding = request.options.encoding
    head = read_head(source, encoding)
    dialect = _find_dialect(head, request, "\t" if source.format == "tsv" else ",")
    declared = 1 if _SEPARATOR_LINE.match(head) else 0
    with open_text(source, encoding) as stream:
        first = islice(RowSplitter(stream, dialect), declared, HEAD_ROWS)
        rows = [[cell[:_HEAD_CELL_CHARACTERS] for cell in cells or ()] for _, cells, _ in first]
    if not any(map(filled, rows)):
        return
    header = headers.find_header(rows, source.name, request)
    table = _Table(source.name, header, dialect, rows[header.start :], request)
    with open_text(source, encoding) as stream:
        yield from table.rows(RowSplitter(stream, dialect), declared + header.start)


def is_table(head: str, request: Request) -> bool:
    """Whether a file whose name says nothing is a table, and not a document on each line."""
    if request.options.delimiter is not None or _SEPARATOR_LINE.match(head):
        return True
    dialect = _find_dialect(head, request, "\t")
    rows = _head_rows(head, dialect)
    score, at = best_header(rows, request)
    width, share = usual_width(rows[at:])
    if score and at == 0 and (score > 1 or [cell.strip().lower() for cell in rows[0]] == ["text"]):
        return True
    if width > 1 and share > 0.9 and (score or request.options.text_columns):
        return True
    return dialect.delimiter == "\t" and headers.headerless_label(rows) is not None


def _head_rows(head: str, dialect: Dialect) -> list[list[str]]:
    rows = RowSplitter(io.StringIO(head, newline=""), dialect)
    return [cells or [] for _, cells, _ in islice(rows, HEAD_ROWS)]


def _find_dialect(head: str, request: Request, expected: str) -> Dialect:
    """The delimiter that shows a header, or else the one that gives even rows."""

    def merit(delimiter: str) -> tuple[int, float, bool]:
        rows = _head_rows(head, Dialect(delimiter))
        score, at = best_header(rows, request)
        width, share = usual_width(rows[at:])
        splits = len(rows[at]) > 1 if score else width > 1
        return score, share if splits else 0.0, delimiter == expected

    declared = _SEPARATOR_LINE.match(head)
    delimiter = request.options.separator or (declared and declared[1])
    delimiter = delimiter or max(_DELIMITERS, key=merit)
    rows = _head_rows(head, Dialect(delimiter))
    later_names = rows[best_header(rows, request)[1]][1:] if rows else []
    spaced = bool(later_names) and all(name.startswith(" ") for name in later_names)
    return Dialect(delimiter, spaced)


class _Table:
    """The rows under a header, each checked against it."""

    def __init__(
        self, name: str, header: Header, dialect: Dialect, head: list[list[str]], request: Request
    ) -> None:
        self._name, self._header, self._dialect, self._request = name, header, dialect, request
        self._width = len(header.names)
        # Some programs end every row with a delimiter. In one row alone it is a sign of a shift.
        self._padded_width = usual_width(head)[0]
        label = header.columns.label
        sure = (row for row in head if not any(map(has_unpaired_quote, row)))
        self._labels = {row[label] for row in sure if label is not None and label < len(row)}

    def rows(self, splitter: RowSplitter, start: int) -> Iterator[Row]:
        header, width, text = self._header, self._width, self._header.columns.text[0]
        pick, position = header.columns.pick, self._request.position
        position.unit = "line"
        for number, cells, lines in islice(splitter, start, None):
            if cells is None:
                raise self._unpaired_quote(number)
            if lines > 1 and self._are_rows(splitter.taken):
                raise self._unpaired_quote(number)
            if splitter.is_doubtful and not self._has_known_label(cells):
                raise self._unpaired_quote(number)
            if len(cells) != width or not cells[text].strip():
                cells = self._irregular(cells, number)
                if cells is None:
                    continue
            if header.is_repeated_by(cells):
                self._request.report.skip("repeated headers")
            else:
                position.number = number
                yield pick(cells)

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether the lines of a quoted cell are labelled rows between two stray quotes."""
        rows = (self._dialect.split_plainly(line) for line in lines if line.strip())
        return self._header.columns.label is not None and all(map(self._has_known_label, rows))

    def _has_known_label(self, cells: list[str]) -> bool:
        label = self._header.columns.label
        return len(cells) == self._width and (label is None or cells[label] in self._labels)

    def _irregular(self, cells: list[str], number: int) -> list[str] | None:
        """The cells of a row that is blank or of another width, or None if it is no document."""
        if not filled(cells):
            is_row = len(cells) > 1 or self._width == 1
            if is_row and self._request.labels == "ignored":
                return cells if len(cells) == self._width else [""] * self._width
            self._request.report.skip("empty rows")
            return None
        if len(cells) == self._width:
            return cells
        if len(cells) == self._padded_width > self._width and not filled(cells[self._width :]):
            return cells
        if self._width == 1 and self._header.is_in_file:
            return [self._dialect.delimiter.join(cells)]
        raise self._ragged(cells, number)

    def _ragged(self, cells: list[str], number: int) -> InputError:
        delimiter = self._dialect.delimiter
        cause = f"holds {delimiter!r}" if len(cells) > self._width else "holds a line break"
        return InputError(
            f"{self._name}, line {number}, has {len(cells)} cell{'s' * (len(cells) != 1)} "
            f"separated by {delimiter!r}, but the table has {self._width} columns. Put double "
            f"quotes around a text that {cause}, mend or delete the line, or give the right "
            "separator with --delimiter."
        )

    def _unpaired_quote(self, number: int) -> InputError:
        return InputError(
            f'{self._name}, line {number}, has an unpaired quote ("), so it is not clear where '
            "the row ends. Put the whole text in double quotes and double the quotes inside it."
        )


CSV, TSV = Format(read_delimited, (".csv",)), Format(read_delimited, (".tsv", ".tab"))
