"""The rows of a CSV file or a sheet that are not documents: titles, headers and a total."""

import re
from collections.abc import Iterable, Iterator
from statistics import multimode

from dask_sk.errors import InputError
from dask_sk.readers.cells import filled, paired_label
from dask_sk.readers.columns import Columns, choose_columns, known_names, name_key, names_text
from dask_sk.readers.records import Request, Row
from dask_sk.readers.worksheets import unguarded

HEAD_ROWS, _MOST_TITLE_ROWS = 200, 30
_IF_HEADERLESS = (
    "If the file has no header, give its columns by number, as in --text-column 2, or give "
    "--input-format lines. If it has an unusual separator, give --delimiter."
)
_TOTAL = "(grand )?(total[es]?|sum|summe|gesamt|итого|合计|合計)"


def usual_width(rows: Iterable[list[str]]) -> int:
    return max(multimode(len(row) for row in rows if filled(row)), default=0)


def best_header(rows: list[list[str]], request: Request) -> tuple[int, int]:
    """How many known names the header has, and its position: the first row that can be one."""
    names, position, is_whole, most_above = set[str](), 0, False, 0
    width, last = usual_width(rows), multimode(filled(row)[-1] for row in rows if filled(row))
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        found, cells = known_names(row, request), filled(row)
        # One known word further down may be a document, unless only titles are above it.
        under_titles = len(cells) > most_above and (not most_above or len(row) == width)
        is_better = len(found) >= max(len(names), 1) + (not under_titles)
        # A title such as `Comment,none` could be a header too, but it names nothing else.
        is_title = len(names) == 1 and names.isdisjoint(map(name_key, request.named_columns))
        ends_title = at == position + 1 or not filled(rows[at - 1])
        if is_better and (not is_whole or (is_title and ends_title and "text" in found - names)):
            stands_apart = "text" not in found and not any(map(filled, rows[at + 1 : at + 2]))
            is_whole = cells[-1] >= max(last) and names_text(row, request) and not stands_apart
            names, position = found, at
        most_above = max(most_above, len(cells))
    return len(names), position


def find_header(rows: list[list[str]], where: str, request: Request) -> tuple[int, Columns]:
    """The position of the first row of data, and the columns. Some row must be filled."""
    (score, at), label, width = best_header(rows, request), paired_label(rows), usual_width(rows)
    are_given = request.options.text_columns or request.remembered.get("width") == width
    is_numbered = not score and all(map(str.isdecimal, request.options.named_columns))
    if is_numbered and (are_given or label is not None):
        request.report.note(f"{where} has no header, so its first row is a document.")
        numbers = [str(number + 1) for number in range(width)]
        columns = choose_columns(numbers, where, request, None if are_given else label)
        request.chosen["width"] = width if are_given else 0
        return 0, columns
    sizes = [len(filled(row)) for row in rows]
    if not score:
        at = next(at for at, n in enumerate(sizes) if n >= min(2, max(sizes), width))
    try:
        columns = choose_columns([cell.strip() for cell in rows[at]], where, request)
    except InputError as error:
        raise error if score else InputError(f"{error} {_IF_HEADERLESS}") from None
    # A file that was sorted or shuffled together with its header has documents above it.
    if columns.labels_in(rows[:at]) & columns.labels_in(rows[at + 1 :]):
        raise InputError(f"{where} has labelled rows above its header, row {at + 1}. Move it up.")
    if at and sizes[at - 1] >= sizes[at] > score and {"text", "label"} - {*map(name_key, rows[at])}:
        raise InputError(
            f"In {where} row {at + 1} could be the header, but so could the row above it. "
            f"Name the columns with --text-column, or give --skip-rows 1-{at}."
        )
    request.report.skip("rows above the header", sum(map(bool, sizes[:at])))
    # Qualtrics follows the names with a row of questions, and one of its own ids.
    below = enumerate(rows[at + 1 : at + 3], 1)
    extra = max((n for n, row in below if '{"ImportId":' in "".join(row)), default=0)
    request.report.skip("rows of Qualtrics' questions and ids", extra)
    return at + 1 + extra, columns


def documents(rows: Iterable, columns: Columns, head: list, request: Request) -> Iterator[Row]:
    """A table's rows, less any repeated header, as where files were joined, and any total."""
    at, keys, total = columns.text[0], list(map(name_key, columns.names)), None
    name = columns.names[at].lower()
    longest = len(name) + 4 if keys[1:] and "width" not in request.chosen else -1
    pick, starts_total = columns.pick, re.compile(rf"\s*($|{_TOTAL})", re.I).match
    pick = request.keeper.adding_cells(columns.names, pick) if request.keeper else pick
    for cells in (list(map(unguarded, row)) for row in rows) if request.is_worksheet else rows:
        if total:
            yield pick(total)
        total = cells if starts_total(cells[0]) and _is_total(cells, head, request) else None
        # After a BOM in the middle of a file, the first name keeps its quotes.
        is_like = len(cells[at]) <= longest and name in cells[at].lower()
        if is_like and all(map(str.__eq__, (name_key(cell).strip('"') for cell in cells), keys)):
            request.report.skip("repeated headers")
        elif not total:
            yield pick(cells)
    request.report.skip("rows with a total", bool(total))


def _is_total(cells: list[str], head: list[list[str]], request: Request) -> bool:
    """Whether a row has a word for a total, and then only numbers that are new to their columns."""
    line = " ".join(cells).strip()
    if request.options.literal_labels or not re.fullmatch(rf"{_TOTAL}[\s\d.,:%-]*", line, re.I):
        return False
    seen = {(at, row[at]) for row in head if row[:1] != cells[:1] for at in filled(row)}
    return any(map(str.isdigit, line)) and seen.isdisjoint(enumerate(cells)) and len(cells) > 1
