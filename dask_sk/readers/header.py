"""Finding the header among the first rows of a CSV file or a sheet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dask_sk.errors import InputError
from dask_sk.readers.columns import LABEL_NAMES, TEXT_NAMES, Columns, choose_columns, name_key
from dask_sk.readers.messages import quoted
from dask_sk.readers.records import Request

HEAD_ROWS = 200
_MOST_TITLE_ROWS = 30
_LONGEST_NAME = 100

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    """A table's column names, and the position of its first row of data."""

    names: list[str]
    start: int
    columns: Columns
    is_in_file: bool = True

    def is_repeated_by(self, cells: Sequence[str]) -> bool:
        """Whether this row is the header again, as where files were joined end to end."""
        at = self.columns.text[0]
        if not self.is_in_file or len(cells[at]) > len(self.names[at]) + 4:
            return False
        if cells[at].strip(' \ufeff"').lower() != self.names[at].lower():
            return False
        # After a BOM in the middle of a file, the first name keeps its quotes.
        keys = [name_key(cell).strip('"') for cell in cells[: len(self.names)]]
        return len(keys) > 1 and keys == [name_key(name) for name in self.names]


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def usual_width(rows: Rows) -> tuple[int, float]:
    """The commonest number of cells in a row, and the share of rows that have it."""
    widths = Counter(len(row) for row in rows if filled(row))
    if not widths:
        return 0, 0.0
    width = max(widths, key=lambda width: (widths[width], width))
    return width, widths[width] / widths.total()


def best_header(rows: Rows, request: Request) -> tuple[int, int]:
    """How many known names the likeliest header has (0 if there is none), and its position."""
    named = {name_key(name) for name in request.options.named_columns if not name.isdecimal()}
    known = named | {*TEXT_NAMES, *LABEL_NAMES, "id"}
    best, position, widest_above = 0, 0, 0
    width, _ = usual_width(rows)
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        score = len({name_key(cell) for cell in row if len(cell) <= _LONGEST_NAME} & known)
        # One known word further down may be a document, unless only titles are above it.
        under_titles = filled(row) > widest_above and (not widest_above or len(row) == width)
        if score > max(best, 1) or (under_titles and score >= max(best, 1)):
            best, position = score, at
        widest_above = max(widest_above, filled(row))
    return best, position


def headerless_label(rows: Rows) -> int | None:
    """The label's position, if the rows are pairs of a text and a label with no header."""
    pairs = [row for row in rows if filled(row)]
    if len(pairs) < 2 or any(len(row) < 2 or filled(row[2:]) for row in pairs):
        return None
    found = [at for at in (0, 1) if _are_labels([row[at].strip() for row in pairs])]
    return found[0] if len(found) == 1 else None


def _are_labels(values: list[str]) -> bool:
    # A header's name would not come again among the values below it.
    repeats = values[0] in values[1:] and len(set(values)) <= max(2, len(values) // 2)
    return repeats and max(map(len, values)) <= _LONGEST_NAME


def find_header(rows: Rows, where: str, request: Request) -> Header:
    """Decide from a table's first rows, of which one at least is not empty, how to read it."""
    score, at = best_header(rows, request)
    if not score:
        if header := _without_header(rows, where, request):
            return header
        at = _first_full_row(rows)
    names = [cell.strip() for cell in rows[at]]
    while not names[-1]:
        names.pop()
    try:
        columns = choose_columns(names, where, request)
    except InputError as error:
        if score:
            raise
        raise InputError(f"{error} {_advice_without_header(len(names))}") from None
    _refuse_documents_above(rows, at, columns.label, where)
    request.report.skip("rows above the header", sum(1 for row in rows[:at] if filled(row)))
    return Header(names, at + 1, columns)


def _refuse_documents_above(rows: Rows, at: int, label: int | None, where: str) -> None:
    """A file that was sorted or shuffled together with its header has documents above it."""
    if label is None:
        return
    above, below = (
        {row[label].strip() for row in part if label < len(row) and filled(row) > 1}
        for part in (rows[:at], rows[at + 1 :])
    )
    if (above & below) - {""}:
        raise InputError(
            f"{where} has labelled rows above its header, which is row {at + 1}. "
            "Move the header to the top."
        )


def _first_full_row(rows: Rows) -> int:
    """The first row that is not empty or a title."""
    least = min(2, max(map(filled, rows)), usual_width(rows)[0])
    return next(at for at, row in enumerate(rows) if filled(row) >= least)


def _advice_without_header(width: int) -> str:
    if width == 1:
        return (
            "If the file has no header and a document on each line, give --input-format lines. "
            "If it has an unusual separator, give --delimiter."
        )
    return "If the file has no header, give the columns by number, as in --text-column 2."


def _without_header(rows: Rows, where: str, request: Request) -> Header | None:
    options = request.options
    if not all(name.isdecimal() for name in options.named_columns):
        return None
    if not options.text_columns:
        label = headerless_label(rows)
        if label is None:
            return None
        label_column = options.label_column or (None if options.rating_column else str(label + 1))
        options = replace(options, text_column=str(2 - label), label_column=label_column)
    names = [str(at + 1) for at in range(usual_width(rows)[0])]
    columns = choose_columns(names, where, replace(request, options=options))
    first = next(row for row in rows if filled(row))
    request.report.note(
        f"{where} has no header: the text is column {columns.text[0] + 1}, "
        f"and the row that starts {quoted(first[0])} is a document."
    )
    return Header(names, 0, columns, is_in_file=False)
