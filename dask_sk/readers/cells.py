"""Cells, and typed values as the text that a CSV file would hold."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from dask_sk.errors import InputError
from dask_sk.messages import quoted

_LONGEST_LABEL = 100


def filled(cells: Sequence[str]) -> list[int]:
    """The positions of the cells that are not blank."""
    return [at for at, cell in enumerate(cells) if cell.strip()]


def cell_text(value: object, where: str) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | Decimal):
        if math.isfinite(value) and value == int(value):
            return str(int(value))
        return "" if math.isnan(value) else repr(float(value))
    if isinstance(value, list) and len(value) <= 1:
        return cell_text(value[0], where) if value else ""
    if isinstance(value, list | dict):
        raise several_values(where, value)
    return str(value)


def several_values(where: str, value: object) -> InputError:
    return InputError(
        f"{where} holds several values, {quoted(value)}, where one is needed. For several labels "
        "give --task multilabel. Otherwise choose another column, or name one value by its path, "
        "as in review.body or answers[0].label."
    )


def cell_labels(value: Any, where: str) -> Any:
    """A label's `Cell`. Unlike an empty list, a null is no answer."""
    if isinstance(value, InputError):
        raise InputError(f"{where} {value}")
    if isinstance(value, dict):
        return tuple((str(name), cell_text(mark, where)) for name, mark in value.items())
    if isinstance(value, list):
        return tuple(cell_text(each, where) for each in value)
    return None if value is None else cell_text(value, where)


def paired_label(rows: Iterable[list[str]]) -> int | None:
    """The label's position, if the rows are pairs of a text and a label with no header."""
    pairs = [row for row in rows if filled(row)]
    if len(pairs) < 2 or any(len(row) < 2 or filled(row[2:]) for row in pairs):
        return None
    found = [at for at in (0, 1) if are_labels([row[at].strip() for row in pairs])]
    return found[0] if len(found) == 1 else None


def are_labels(values: list[str]) -> bool:
    # A header's name would not come again among the values below it.
    repeats = values[0] in values[1:] and len(set(values)) <= max(2, len(values) // 2)
    return repeats and max(map(len, values)) <= _LONGEST_LABEL
