"""Targets and weights, as people write numbers."""

import math
import re
import unicodedata

from dask_sk.errors import InputError
from dask_sk.messages import quoted
from dask_sk.readers.records import Position

_NUMBER = re.compile(r"[+-]?(?:\d+(?:([.,])\d*)?|([.,])\d+)(?:e[+-]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


class NumberColumn:
    """A column's parser. A comma is a decimal mark, which in ``1,250`` other cells must show."""

    def __init__(self, role: str, least: float = -math.inf, most: float = math.inf) -> None:
        self._role, self._least, self._most = role, least, most
        self._decimal_marks, self._ambiguous = set[str](), dict[str, str]()

    def parse(self, cell: str, file: str, position: Position) -> float:
        text = unicodedata.normalize("NFKC", cell).strip().replace("\u2212", "-")
        match = _NUMBER.fullmatch(text)
        value = float(text.replace(",", ".")) if match else math.nan
        if not match or not math.isfinite(value) or not self._least <= value <= self._most:
            limits = f" from {self._least:,.0f} to {self._most:,.0f}" * math.isfinite(self._most)
            raise InputError(
                f"{file}, {position}, has the {self._role} {quoted(cell)}, which is not a "
                f"number{limits}. Write one such as 3.5 or 3,5, with no unit or "
                f"thousands separator. {position.remedy}"
            )
        if mark := match[1] or match[2]:
            if not _THOUSANDS.fullmatch(text):
                self._decimal_marks.add(mark)
            elif mark not in self._ambiguous:
                self._ambiguous[mark] = f"{file}, {position}, has the {self._role} {quoted(cell)}"
        return value

    def join(self, later: "NumberColumn") -> None:
        self._decimal_marks |= later._decimal_marks
        for mark, cell in later._ambiguous.items():
            self._ambiguous.setdefault(mark, cell)

    def check(self) -> None:
        """Once every cell is read, refuse a mark that may be a thousands separator."""
        for mark, cell in self._ambiguous.items():
            if mark not in self._decimal_marks and (mark == "," or "," in self._decimal_marks):
                raise InputError(
                    f"{cell}, where {mark!r} could mark thousands or decimals. Write the column "
                    "with decimal points, and no thousands separator."
                )
