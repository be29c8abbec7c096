"""From a label or a rating as it is spelled in a file to a document's label."""

import re
import unicodedata
from typing import Any

from dask_sk.errors import InputError
from dask_sk.options.groups import ReadOptions
from dask_sk.readers.frames import format_of
from dask_sk.readers.label_lists import label_names
from dask_sk.readers.messages import quoted
from dask_sk.readers.numbers import NumberColumn
from dask_sk.readers.records import Cell, Request
from dask_sk.readers.sources import Source

NEUTRAL = "neutral"
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")
_RATING = re.compile(r"(\d+(?:[.,]\d+)?)\s*(?:(?:/|out of)\s*5(?:\.0)?)?\s*(?:stars?)?", re.I)
_MIDDLE_RATING = 3
_TOP_RATING = 5


class Labeller:
    """Gives labels, and refuses two spellings of one label, which would become two classes."""

    def __init__(self, options: ReadOptions) -> None:
        self.rating_column, self.targets = options.rating_column, NumberColumn("target")
        self._spellings: dict[str, str] = {}

    def label(self, name: str, where: str) -> str | None:
        label = unicodedata.normalize("NFC", name.strip())
        if not label:
            return None
        # pandas writes whole numbers this way once a column has a gap.
        if number := _WHOLE_NUMBER.fullmatch(label):
            label = number[1]
        known = self._spellings.setdefault(spelling_key(label), label)
        if known != label:
            raise InputError(
                f"{where} has the label {quoted(label)}, and {quoted(known)} came before it. They "
                "differ only in letter case, spacing or punctuation, and would be two classes. "
                "Spell them the same or, if they are different, give them different names."
            )
        return label


class SourceLabels(dict[Cell | None, Any]):
    """One file's labels by their cells, each worked out once. Without a cell, the file's own."""

    def __init__(self, source: Source, labeller: Labeller, request: Request) -> None:
        self._source, self._labeller, self._request = source, labeller, request
        has_columns = format_of(source).has_columns
        self.are_ratings = has_columns and labeller.rating_column is not None

    def __missing__(self, cell: Cell | None) -> Any:
        label = self[cell] = None if self._request.labels == "ignored" else self._label(cell)
        return label

    def _label(self, cell: Cell | None) -> Any:
        name, labeller, request = self._source.name, self._labeller, self._request
        if cell is not None and request.options.task == "multilabel":
            separator = request.options.label_separator or ","
            names = label_names(cell, separator, f"{name}, {request.position},")
            return tuple(sorted({label for each in names if (label := labeller.label(each, name))}))
        text = (self._source.label or "") if cell is None else str(cell)
        if request.options.task == "regress":
            return labeller.targets.parse(text, name, request.position) if text.strip() else None
        if cell is not None and self.are_ratings:
            return _rating_label(text.strip(), str(labeller.rating_column), name)
        label = labeller.label(text, name)
        return (label,) if label and request.options.task == "multilabel" else label


def spelling_key(label: str) -> str:
    plain = unicodedata.normalize("NFKC", label).casefold().replace("\u2212", "-")
    return " ".join(plain.strip("'\"\u200b\ufeff").rstrip(".").split()) or label


def _rating_label(cell: str, column: str, where: str) -> str | None:
    if not cell:
        return None
    match = _RATING.fullmatch(cell)
    stars = float(match[1].replace(",", ".")) if match else None
    if stars is None or stars > _TOP_RATING:
        raise InputError(
            f"{where} has {quoted(cell)} in the column {quoted(column)}, but --rating-column needs "
            f"a number of stars up to {_TOP_RATING}. Mend or clear it, or use --label-column."
        )
    if stars == _MIDDLE_RATING:
        return NEUTRAL
    return "positive" if stars > _MIDDLE_RATING else "negative"
