"""From a label or a rating as it is spelled in a file to a document's label."""

import re
import unicodedata

from dask_sk.errors import InputError
from dask_sk.readers.messages import quoted
from dask_sk.readers.options import ReadOptions

NEUTRAL = "neutral"
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")
_RATING = re.compile(r"(\d+(?:[.,]\d+)?)\s*(?:(?:/|out of)\s*5(?:\.0)?)?\s*(?:stars?)?", re.I)
_MIDDLE_RATING = 3
_TOP_RATING = 5


class Labeller:
    """Gives labels, and refuses two spellings of one label, which would become two classes."""

    def __init__(self, options: ReadOptions) -> None:
        self._rating_column = options.rating_column
        self._spellings: dict[str, str] = {}

    def from_cell(self, cell: str, where: str) -> str | None:
        if self._rating_column is not None:
            return _rating_label(cell.strip(), self._rating_column, where)
        return self.from_name(cell, where)

    def from_name(self, name: str, where: str) -> str | None:
        label = unicodedata.normalize("NFC", name.strip())
        if not label:
            return None
        # pandas writes whole numbers this way once a column has a gap.
        if number := _WHOLE_NUMBER.fullmatch(label):
            label = number[1]
        known = self._spellings.setdefault(_spelling_key(label), label)
        if known != label:
            raise InputError(
                f"{where} has the label {quoted(label)}, and {quoted(known)} came before it. They "
                "differ only in letter case, spacing or punctuation, and would be two classes. "
                "Spell them the same or, if they are different, give them different names."
            )
        return label


def _spelling_key(label: str) -> str:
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
