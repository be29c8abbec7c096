"""Excel workbooks."""

import warnings
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

from dask_sk.errors import DaskSKError, InputError
from dask_sk.messages import first_line, listed, quoted
from dask_sk.readers.cells import cell_text, filled
from dask_sk.readers.columns import Columns
from dask_sk.readers.header import HEAD_ROWS, best_header, documents, find_header
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import Source, open_bytes


def read_xlsx(source: Source, request: Request) -> Iterator[Row]:
    with _workbook(source, data_only=True) as workbook:
        if (sheet := _choose_sheet(workbook, source, request)) is not None:
            where = f"{source.name}, sheet {quoted(sheet.title)},"
            head = [request.blanked(*each) for each in enumerate(_head(sheet), 1)]
            start, columns = find_header(head, where, request)
            rows = request.unskipped(islice(enumerate(sheet.iter_rows(), 1), start, None))
            with closing(_formulas(source, sheet.title)) as formulas:
                checked = _checked(rows, columns, formulas, where, request)
                yield from documents(checked, columns, head[start:], request)


@contextmanager
def _workbook(source: Source, data_only: bool) -> Iterator[Any]:
    """Open a workbook with its formulas' saved values or, without ``data_only``, the formulas."""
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
    """The numbered rows again. The second reading starts only if a cell may be a formula."""
    with _workbook(source, data_only=False) as workbook:
        workbook[title].reset_dimensions()
        yield from enumerate(workbook[title].iter_rows(), 1)


def _checked(
    rows: Iterator[tuple], columns: Columns, formulas: Iterator, where: str, request: Request
) -> Iterator[list[str]]:
    """Each row's texts, unless a formula that is read has failed or has no value."""
    used, blank, empty_rows, position = columns.used, [""] * len(columns.names), 0, request.position
    for number, row in rows:
        written = None
        for at, cell in ((at, row[at]) for at in used if at < len(row)):
            if cell.data_type == "e":
                raise InputError(
                    f"{where} has the formula error {cell.value} in {cell.coordinate}. "
                    f"Mend or clear that cell, or give --skip-rows {number}."
                )
            # A gap has no row, and a formula whose value is the empty text has a type of its own.
            is_blank = cell.value is None and hasattr(cell, "row")
            if cell.data_type == "n" and (is_blank or (cell.value == 0 and at in columns.text)):
                written = written or next(cells for n, cells in formulas if n == number)
                if written[at].data_type == "f":
                    raise InputError(
                        f"{where} has a formula with no saved value in {cell.coordinate}, or with "
                        "the 0 that some programs save for every one. Open the file in a "
                        f"spreadsheet and save it again, or give --skip-rows {number}."
                    )
        if not filled(cells := _texts(row)):
            empty_rows += 1
            continue
        # Empty rows count only once a full one follows: formatting leaves many at a sheet's end.
        if request.labels == "ignored":
            yield from [blank] * empty_rows
        else:
            request.report.skip("empty rows", empty_rows)
        position.number, position.row, empty_rows = number, number, 0
        yield cells + blank[len(cells) :]


XLSX = Format(read_xlsx, (".xlsx", ".xlsm"), (b"PK\x03\x04",))
