"""Typed values from Parquet, JSON and xlsx as the text that a CSV file would hold."""

import math
from decimal import Decimal

from dask_sk.errors import InputError
from dask_sk.readers.messages import quoted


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
            "Choose a column with one text or one label for each document or, for lists of "
            "labels, give --task multilabel."
        )
    return str(value)


def cell_labels(value: object, where: str) -> str | tuple[str, ...]:
    """A cell that may be a list of labels."""
    if isinstance(value, list):
        return tuple(cell_text(each, where) for each in value)
    return cell_text(value, where)


def _number_text(number: float) -> str:
    if math.isnan(number):
        return ""
    return str(int(number)) if number.is_integer() else repr(number)
