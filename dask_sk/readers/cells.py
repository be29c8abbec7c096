"""Cells, and typed values as the text that a CSV file would hold."""

import math
from collections.abc import Sequence
from decimal import Decimal

from dask_sk.errors import InputError
from dask_sk.readers.messages import quoted


def filled(cells: Sequence[str]) -> list[int]:
    """The positions of the cells that are not blank."""
    return [at for at, cell in enumerate(cells) if cell.strip()]


def cell_text(value: object, where: str) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Decimal) and value.is_finite() and value == int(value):
        return str(int(value))
    if isinstance(value, float | Decimal):
        return _number_text(float(value))
    if isinstance(value, list) and len(value) <= 1:
        return cell_text(value[0], where) if value else ""
    if isinstance(value, list | dict):
        raise InputError(
            f"{where} holds several values, {quoted(value)}, where one is needed. "
            "Choose a column with one text or one label for each document, name one value by its "
            "path, as in review.body or answers[0].label, or give --task multilabel."
        )
    return str(value)


def cell_labels(value: object, where: str) -> str | tuple[str, ...] | None:
    """A cell that may be a list of labels. Unlike an empty list, a null is no answer."""
    if value is None:
        return None
    if isinstance(value, list):
        return tuple(cell_text(each, where) for each in value)
    return cell_text(value, where)


def _number_text(number: float) -> str:
    if math.isnan(number):
        return ""
    return str(int(number)) if number.is_integer() else repr(number)
