"""Finding the header among the first rows of a CSV file or a sheet."""

from collections.abc import Iterable
from statistics import multimode

from dask_sk.errors import InputError
from dask_sk.readers.cells import filled
from dask_sk.readers.columns import Columns, choose_columns, known_names, names_text, paired_label
from dask_sk.readers.doubts import Doubt
from dask_sk.readers.records import Request

HEAD_ROWS, _MOST_TITLE_ROWS = 200, 30
_IF_HEADERLESS = (
    "If the file has no header, give its columns by number, as in --text-column 2, or give "
    "--input-format lines. If it has an unusual separator, give --delimiter."
)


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
        if is_better and (not is_whole or found - names >= {"text", "label"}):
            stands_apart = "text" not in found and not any(map(filled, rows[at + 1 : at + 2]))
            is_whole = cells[-1] >= max(last) and names_text(row, request) and not stands_apart
            names, position = found, at
        most_above = max(most_above, len(cells))
    return len(names), position


def find_header(rows: list[list[str]], where: str, request: Request) -> tuple[int, Columns]:
    """The position of the first row of data, and the columns. Some row must be filled."""
    (score, at), options, label = best_header(rows, request), request.options, paired_label(rows)
    is_numbered = not score and all(map(str.isdecimal, options.named_columns))
    if is_numbered and (options.text_columns or label is not None):
        request.report.note(f"{where} has no header, so its first row is a document.")
        numbers = [str(number + 1) for number in range(usual_width(rows))]
        return 0, choose_columns(numbers, where, request, None if options.text_columns else label)
    sizes = [len(filled(row)) for row in rows]
    if not score:
        at = next(at for at, n in enumerate(sizes) if n >= min(2, max(sizes), usual_width(rows)))
    names = [cell.strip() for cell in rows[at][: filled(rows[at])[-1] + 1]]
    try:
        columns = choose_columns(names, where, request)
    except InputError as error:
        raise error if score else InputError(f"{error} {_IF_HEADERLESS}") from None
    # A file that was sorted or shuffled together with its header has documents above it.
    if columns.labels_in(rows[:at]) & columns.labels_in(rows[at + 1 :]):
        raise InputError(f"{where} has labelled rows above its header, row {at + 1}. Move it up.")
    if at and sizes[at - 1] >= sizes[at] > score:
        request.doubts.add(Doubt.HEADER_ABOVE, f"{where} (row {at + 1})")
    request.report.skip("rows above the header", sum(map(bool, sizes[:at])))
    return at + 1, columns
