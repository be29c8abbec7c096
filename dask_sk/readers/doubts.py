"""What could be read, but perhaps not as it was meant. Each kind gets one warning."""

import warnings
from collections import Counter
from enum import Enum

from dask_sk.errors import CorpusWarning


class Doubt(Enum):
    MISSING_TEXT = (
        "Objects that lack the field {detail}: {count:,}, the first at {where}. Each is read as a "
        "blank text. If they hold their text in another field, repeat --text-column to add it."
    )
    UNNAMED_TEXT = (
        "Rows in which unnamed columns hold text: {count:,}, the first at {where}. That text is "
        "not read. If it belongs to the document, put double quotes around the whole document."
    )
    QUOTED_ROWS = (
        "Quoted cells whose lines could each be a row: {count:,}, the first at {where}. Each is "
        "read as one cell. If its quotes are stray ones, delete them."
    )
    HEADER_ABOVE = (
        "The header taken for {where} has a row just as full above it, which is skipped. If "
        "that row is the header, name its columns with --text-column and --label-column."
    )
    SEVERAL_LABELS = (
        "{where} has several columns that could be the label, so {detail}. "
        "Name one with --label-column."
    )
    ZERO_FORMULA = (
        "Texts that are a formula with the saved value 0: {count:,}, the first at {where}. Some "
        "programs save 0 for every formula. Open the workbook in a spreadsheet and save it again."
    )
    GLUED_LABEL = (
        "Labels that seem to run into their text: {count:,}, the first at {where} ({detail}). "
        "In fastText's format a label ends at a space, so put one after each label."
    )
    DELTA_TABLE = (
        "{where} is a Delta table with a history, so its files may hold rows that were replaced "
        "or deleted. All are read. To read only the current rows, export them as Parquet."
    )


class Doubts:
    def __init__(self) -> None:
        self._counts, self._firsts = Counter[Doubt](), dict[Doubt, dict[str, str]]()

    def add(self, doubt: Doubt, where: str, detail: str = "") -> None:
        self._counts[doubt] += 1
        self._firsts.setdefault(doubt, {"where": where.rstrip(","), "detail": detail})

    def __contains__(self, doubt: Doubt) -> bool:
        return doubt in self._counts

    def warn(self) -> None:
        for doubt, count in self._counts.items():
            warn(doubt.value.format(count=count, **self._firsts[doubt]))


def warn(message: str) -> None:
    warnings.warn(message, CorpusWarning, stacklevel=3)
