"""A document's several labels: from a cell, a list or 0/1 columns."""

import json
import re
from collections.abc import Collection
from contextlib import suppress

from dask_sk.errors import InputError
from dask_sk.readers.messages import quoted
from dask_sk.readers.records import Cell

_BRACKETED = re.compile(r"\[(.*)\]|\{(.*)\}|\(((?:['\"].*)?)\)", re.DOTALL)
_QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")
_NUMBERS = re.compile(r"[\d.\s]*")
_YES, _NO = (
    {"1", "1.0", "1,0", "true", "yes", "y", "x"},
    {"", "0", "0.0", "0,0", "false", "no", "n"},
)
_OTHER_SEPARATORS = ";|/+\t\n "


def label_names(cell: Cell, separator: str, where: str) -> list[str]:
    """As they are spelled. A list that pandas or NumPy wrote into a cell is read as a list."""
    if isinstance(cell, str):
        names = _split(cell.strip(), separator)
    else:
        names = [each if isinstance(each, str) else _if_set(*each, where) for each in cell]
    if len(names) > 2 and {each.strip().lower() for each in names} <= {
        "0",
        "1",
        "0.",
        "1.",
        "0.0",
        "1.0",
        "true",
        "false",
    }:
        raise InputError(
            f"{where} has {quoted(cell)}, which marks labels and does not name them. List their "
            "names or numbers, or give each a 0/1 column and repeat --label-column."
        )
    return names


def _split(cell: str, separator: str) -> list[str]:
    if listing := _BRACKETED.fullmatch(cell):
        cell = "".join(listing.groups(""))
        if not _QUOTED.sub("", cell).strip(", \n"):
            return [_unquoted(each[0]) for each in _QUOTED.finditer(cell)]
        separator = " " if _NUMBERS.fullmatch(cell) else separator if separator in cell else ","
    return cell.split(separator.strip() or None)


def _unquoted(text: str) -> str:
    with suppress(ValueError):
        return json.loads(text)
    return text[1:-1]


def _if_set(name: str, cell: str, where: str) -> str:
    if (mark := cell.strip().lower()) not in _YES and mark not in _NO:
        raise InputError(
            f"{where} has {quoted(cell)} in the column {quoted(name)}. With --label-column "
            "repeated, each column is one label, and must hold 0 or 1."
        )
    return name if mark in _YES else ""


def check_separator(labels: Collection[str]) -> None:
    """Refuse a label that is several others joined, as when the separator is not a comma."""
    for label in labels:
        for separator in _OTHER_SEPARATORS:
            parts = [each.strip() for each in label.split(separator)]
            is_plain = separator in ";|"
            if len(parts) > 1 and (is_plain or all(each in labels for each in parts)):
                raise InputError(
                    f"The label {quoted(label)} looks like several. Give --label-separator "
                    f"{separator!r} or, if it is one label, --label-separator ','."
                )
