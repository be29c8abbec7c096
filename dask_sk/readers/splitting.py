"""Splitting the lines of a delimited file into cells, where quotes may or may not pair up."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

# Far above any document, yet it stops an unclosed quote from drawing a whole corpus into memory.
_LONGEST_CELL = 1 << 27

# A row's first line number, its cells (None if its quotes cannot be made sense of), its lines.
SplitRow = tuple[int, list[str] | None, int]


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    space_after_delimiter: bool = False

    def split_plainly(self, line: str) -> list[str]:
        cells = line.rstrip("\r\n").split(self.delimiter)
        if self.space_after_delimiter:
            cells[1:] = [cell.lstrip(" ") for cell in cells[1:]]
        return cells

    def split_quoted(self, lines: Iterable[str], escape: str | None = None) -> list[str] | None:
        """The first row of these lines, or None if it breaks the rules of quoting."""
        reader = csv.reader(
            lines,
            delimiter=self.delimiter,
            skipinitialspace=self.space_after_delimiter,
            escapechar=escape,
            strict=True,
        )
        try:
            return next(reader)
        except csv.Error:
            return None


class RowSplitter:
    """Rows by the usual rules of quoting, and as typed where a line plainly does not use them.

    Lenient CSV parsers let a stray quote swallow the rows after it without a word. Here a row
    is parsed strictly, and the lines it took are put back if that fails.
    """

    def __init__(self, lines: Iterable[str], dialect: Dialect) -> None:
        # The limit belongs to the whole process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        self._lines, self._dialect = iter(lines), dialect
        self._put_back: list[str] = []
        # The lines of the latest row with a quote, and whether they were also a valid longer row.
        self.taken: list[str] = []
        self.is_doubtful = False

    def __iter__(self) -> Iterator[SplitRow]:
        number, lines, put_back = 1, self._lines, self._put_back
        split_plainly = self._dialect.split_plainly
        while line := (put_back.pop() if put_back else next(lines, "")):
            if '"' in line:
                cells = self._split_quoted(line)
                yield number, cells, len(self.taken)
                number += len(self.taken)
            else:
                self.is_doubtful = False
                yield number, split_plainly(line), 1
                number += 1

    def _take_from(self, line: str) -> Iterator[str]:
        while line:
            self.taken.append(line)
            yield line
            line = self._put_back.pop() if self._put_back else next(self._lines, "")

    def _split_quoted(self, line: str) -> list[str] | None:
        self.taken = []
        cells = self._dialect.split_quoted(self._take_from(line))
        self.is_doubtful = cells is not None and self._took_tabbed_rows(cells)
        if cells is not None and not self.is_doubtful:
            return cells
        self._put_back += reversed(self.taken[1:])
        del self.taken[1:]
        return self._split_one_line(line)

    def _took_tabbed_rows(self, cells: list[str]) -> bool:
        """Texts seldom hold tabs, so lines that each have a row's tabs are rows."""
        if self._dialect.delimiter != "\t" or len(self.taken) == 1 or len(cells) == 1:
            return False
        return all(line.count("\t") == len(cells) - 1 for line in self.taken if line.strip())

    def _split_one_line(self, line: str) -> list[str] | None:
        dialect = self._dialect
        if '\\"' in line and (cells := dialect.split_quoted([line], escape="\\")):
            return cells
        if cells := dialect.split_quoted([line.rstrip("\r\n ")]):
            return cells
        cells = dialect.split_plainly(line)
        # With commas, an unpaired quote may open a cell that goes on, so nothing is assumed.
        if dialect.delimiter != "\t" and any(_opens_quote(cell) for cell in cells):
            return None
        return [(dialect.split_quoted([cell]) or [cell])[0] for cell in cells]


def has_unpaired_quote(cell: str) -> bool:
    return cell.count('"') % 2 == 1


def _opens_quote(cell: str) -> bool:
    return cell.startswith('"') and has_unpaired_quote(cell)
