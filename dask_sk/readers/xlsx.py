"""Excel workbooks."""

import warnings
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

from dask_sk.errors import DaskSKError, InputError
from dask_sk.readers.cells import cell_text, filled
from dask_sk.readers.columns import Columns
from dask_sk.readers.doubts import Doubt
from dask_sk.readers.header import HEAD_ROWS, best_header, find_header
from dask_sk.readers.messages import first_line, listed, quoted
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import Source, open_bytes


def read_xlsx(source: Source, request: Request) -> Iterator[Row]:
    with _workbook(source, data_only=True) as workbook:
        sheet = _choose_sheet(workbook, source, request)
        if sheet is not None:
            where = f"{source.name}, sheet {quoted(sheet.title)},"
            start, columns = find_header(_head(sheet), where, request)
            with closing(_formulas(source, sheet.title)) as formulas:
                checked = _checked(sheet, start, columns, formulas, where, request)
                yield from _rows(checked, columns, start > 0, request)


@contextmanager
def _workbook(source: Source, data_only: bool) -> Iterator[Any]:
    """With the values that were saved for its formulas or else, without ``data_only``, those."""
    import openpyxl

    with open_bytes(source) as stream:
        try:
            with warnings.catch_warnings():
                # openpyxl warns about styles and extensions, which have no bearing on the cells.
                warnings.simplefilter("ignore")
                workbook = openpyxl.load_workbook(stream, read_only=True, data_only=data_only)
            yield workbook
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


def _formulas(source: Source, title: str) -> Generator[tuple[int, tuple], None, None]:
    """The numbered rows again. The second reading starts only if a cell is in doubt."""
    with _workbook(source, data_only=False) as workbook:
        workbook[title].reset_dimensions()
        yield from enumerate(workbook[title].iter_rows(), 1)


def _checked(
    sheet: Any, start: int, columns: Columns, formulas: Iterator, where: str, request: Request
) -> Iterator[list[str]]:
    """Each row's texts, unless a formula that is read has failed or has no value."""
    used = columns.used
    for number, row in enumerate(islice(sheet.iter_rows(), start, None), start + 1):
        request.position.number, written = number, None
        for at, cell in ((at, row[at]) for at in used if at < len(row)):
            if cell.data_type == "e":
                raise InputError(
                    f"{where} has the formula error {cell.value} in {cell.coordinate}. "
                    "Mend or clear that cell."
                )
            # A gap has no row, and a formula whose value is the empty text has a type of its own.
            is_blank = cell.value is None and hasattr(cell, "row")
            if cell.data_type == "n" and (is_blank or (cell.value == 0 and at in columns.text)):
                written = written or next(cells for n, cells in formulas if n == number)
                if written[at].data_type == "f" and is_blank:
                    raise InputError(
                        f"{where} has a formula with no saved value in {cell.coordinate}, as when "
                        "a program wrote the file. Open it in a spreadsheet and save it again."
                    )
                if written[at].data_type == "f":
                    request.doubts.add(Doubt.ZERO_FORMULA, f"{where} {cell.coordinate}")
        yield _texts(row)


def _rows(
    rows: Iterator[list[str]], columns: Columns, has_header: bool, request: Request
) -> Iterator[Row]:
    blank, empty_rows = [""] * len(columns.names), 0
    for cells in rows:
        if not filled(cells):
            empty_rows += 1
            continue
        # Empty rows count only once a full one follows: formatting leaves many at a sheet's end.
        if request.labels == "ignored":
            yield from [columns.pick(blank)] * empty_rows
        else:
            request.report.skip("empty rows", empty_rows)
        cells, empty_rows = cells + blank[len(cells) :], 0
        if has_header and columns.are_named_by(cells):
            request.report.skip("repeated headers")
        else:
            yield columns.pick(cells)


XLSX = Format(read_xlsx, (".xlsx", ".xlsm"), (b"PK\x03\x04",))
