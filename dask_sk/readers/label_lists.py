"""The labels in a cell, a list or 0/1 columns, as people and their tools write them."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from dask_sk.errors import InputError
from dask_sk.messages import quoted
from dask_sk.readers.cells import cell_labels
from dask_sk.readers.label_studio import chosen_in
from dask_sk.readers.records import Cell

_BRACKETED = re.compile(r"\[(.*)\]|\{(.*)\}|\(((?:['\"].*)?)\)", re.DOTALL)
_QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")
_NUMBERS = re.compile(r"[\d.\s]*")
_MARK = re.compile(r"\s*(?:(?P<yes>1([.,]0*)?|true|yes|y|x)|0([.,]0*)?|false|no|n|)\s*", re.I)
_FLAG = re.compile(r"\s*([01](\.0*)?|true|false)\s*", re.I)


def label_names(cell: Cell, separator: str | None, where: str) -> list[str]:
    """The labels in a cell, as spelled. With no ``separator``, only a quoted list is split."""
    if isinstance(cell, str) and (value := _objects(cell)):
        is_marks = type(value) is dict and all(isinstance(v, int | float) for v in value.values())
        cell = cell_labels(value, where) if is_marks else tuple(chosen_in(value)) or cell
    if isinstance(cell, str):
        names = _split(cell.strip(), separator)
    else:
        names = [each if isinstance(each, str) else _if_set(*each, where) for each in cell]
    if len(names) > 2 and all(map(_FLAG.fullmatch, names)):
        raise InputError(
            f"{where} has {quoted(cell)}, which marks labels and does not name them. List their "
            "names or numbers, or give each a 0/1 column and repeat --label-column."
        )
    return names


def _objects(cell: str) -> Any:
    """An object or a list of them, as JSON or Python writes it into a cell."""
    for parse in (json.loads, ast.literal_eval) if re.match(r"\s*\[?\{['\"]", cell) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return value if isinstance(value := parse(cell.strip()), dict | list) else None
    return None


def _split(cell: str, separator: str | None) -> list[str]:
    if listing := _BRACKETED.fullmatch(cell):
        inner = "".join(listing.groups(""))
        if not _QUOTED.sub("", inner).strip(", \n"):
            return [_unquoted(each[0]) for each in _QUOTED.finditer(inner)]
        if separator:
            cell = inner
            separator = " " if _NUMBERS.fullmatch(cell) else separator if separator in cell else ","
    return cell.split(separator.strip() or None) if separator else [cell]


def _unquoted(text: str) -> str:
    with suppress(ValueError):
        return json.loads(text)
    return text[1:-1]


def _if_set(name: str, cell: str, where: str) -> str:
    if not (mark := _MARK.fullmatch(cell)):
        raise InputError(
            f"{where} has {quoted(cell)} in the column {quoted(name)}. Where each label has a "
            "column, it must hold 0 or 1. For a column of labels, give --label-column once."
        )
    return name if mark["yes"] else ""
