"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from dask_sk.errors import DaskSKError, InputError
from dask_sk.readers.cells import cell_text
from dask_sk.readers.header import HEAD_ROWS, Header, best_header, filled, find_header
from dask_sk.readers.messages import first_line, listed, quoted
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import Source, open_bytes


def read_xlsx(source: Source, request: Request) -> Iterator[Row]:
    import openpyxl

    with open_bytes(source) as stream, _workbook_errors(source):
        with warnings.catch_warnings():
            # openpyxl warns about styles and extensions, which have no bearing on the cells.
            warnings.simplefilter("ignore")
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheet = _choose_sheet(workbook, source, request)
        if sheet is not None:
            where = f"{source.name}, sheet {quoted(sheet.title)},"
            yield from _rows(sheet, find_header(_head(sheet), where, request), where, request)


@contextmanager
def _workbook_errors(source: Source) -> Iterator[None]:
    try:
        yield
    except DaskSKError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise InputError(
            f"{source.name} is not a whole xlsx workbook ({first_line(error)}). "
            "Save it again, or give its real format with --input-format."
        ) from error


def _texts(row: tuple[Any, ...]) -> list[str]:
    from openpyxl.utils.escape import unescape

    texts = (cell_text(cell.value, "A cell") for cell in row)
    # Excel stores control characters, such as a carriage return, as _x000D_.
    return [unescape(text) if "_x00" in text else text for text in texts]


def _head(sheet: Any) -> list[list[str]]:
    # Some programs record a wrong size, which would hide rows.
    sheet.reset_dimensions()
    rows = [_texts(row) for row in islice(sheet.iter_rows(), HEAD_ROWS)]
    width = max(map(len, rows), default=0)
    return [row + [""] * (width - len(row)) for row in rows]


def _choose_sheet(workbook: Any, source: Source, request: Request) -> Any:
    """The sheet with the likeliest header, or None if all are empty."""
    heads = {s.title: _head(s) for s in workbook.worksheets if s.sheet_state == "visible"}
    scores = {t: best_header(r, request)[0] for t, r in heads.items() if any(map(filled, r))}
    if not scores:
        return None
    best = [title for title, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and scores[best[0]]:
        raise InputError(
            f"{source.name} has several sheets that could be the corpus: {listed(best)}. "
            "Hide the others, or save the one to read as a file of its own."
        )
    if len(scores) > 1:
        request.report.note(f"Of the sheets in {source.name}, {quoted(best[0])} was read.")
    return workbook[best[0]]


def _rows(sheet: Any, header: Header, where: str, request: Request) -> Iterator[Row]:
    width, empty_rows = len(header.names), 0
    rows = enumerate(islice(sheet.iter_rows(), header.start, None), header.start + 1)
    for request.position.number, row in rows:
        cells = _texts(row) + [""] * (width - len(row))
        if not filled(cells):
            empty_rows += 1
            continue
        # Empty rows count only once a full one follows: formatting leaves many at a sheet's end.
        if request.labels == "ignored":
            yield from [header.columns.pick([""] * width)] * empty_rows
        else:
            request.report.skip("empty rows", empty_rows)
        empty_rows = 0
        _refuse_error_cells(row, header, where)
        if header.is_repeated_by(cells):
            request.report.skip("repeated headers")
        else:
            yield header.columns.pick(cells)


def _refuse_error_cells(row: tuple[Any, ...], header: Header, where: str) -> None:
    for cell in (row[at] for at in header.columns.used if at < len(row)):
        if cell.data_type == "e":
            raise InputError(
                f"{where} has the formula error {cell.value} in {cell.coordinate}. "
                "Mend or clear that cell."
            )


XLSX = Format(read_xlsx, (".xlsx", ".xlsm"), b"PK\x03\x04")
