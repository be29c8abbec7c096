"""How a worksheet is known, and how its texts get through a spreadsheet unchanged.

A worksheet is the file to fill in that `suggest` and `evaluate --suspects` write.
"""

import re

from dask_sk.errors import InputError

SUGGESTED = "suggested_{}"
MARK = SUGGESTED.format(1)
# What a spreadsheet takes for a formula, for its own mark of text, or for a number, date or truth.
_AT_RISK = re.compile(r"\s*[=+\-@']|[\t\r]|\W*\d[\W\de]*([ap]m)?\Z|\s*(true|false)\s*\Z", re.I)


class UnfilledError(InputError):
    """Labels were needed from a worksheet that has none yet."""


def guarded(text: str) -> str:
    return f"'{text}" if _AT_RISK.match(text) else text


def unguarded(cell: str) -> str:
    """The inverse of `guarded`, also where a spreadsheet has dropped the apostrophe already."""
    return cell[1:] if cell.startswith("'") and _AT_RISK.match(cell, 1) else cell
