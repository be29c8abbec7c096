"""From a label or a rating as it is spelled in a file to a document's label."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from dask_sk.errors import InputError
from dask_sk.messages import listed, quoted
from dask_sk.readers.cells import several_values
from dask_sk.readers.label_lists import label_names
from dask_sk.readers.numbers import NumberColumn
from dask_sk.readers.records import Cell, ReadReport, Request
from dask_sk.readers.sources import Source

NEUTRAL = "neutral"
_WHOLE_NUMBER = re.compile(r"^(-?(?:0|[1-9][0-9]*))\.0+$")
_RATING = re.compile(r"(\d+(?:[.,]\d+)?)\s*(?:(?:/|out of)\s*5(?:\.0)?)?\s*(?:stars?)?", re.I)
_MIDDLE_RATING, _TOP_RATING = 3, 5


@lru_cache(1 << 14)
def spelling_key(label: str) -> str:
    plain = unicodedata.normalize("NFKC", _tidy(label)).casefold().replace("\u2212", "-")
    return " ".join(plain.strip("'\"\u200b\ufeff").rstrip(".").split()) or label.strip()


def _tidy(name: str) -> str:
    """Trim a label, and turn 1.0, as pandas writes it in a column with gaps, into 1."""
    return _WHOLE_NUMBER.sub(r"\1", unicodedata.normalize("NFC", name.strip()))


def count_labels(sizes: Mapping[Any, int], counts: Counter[str]) -> None:
    """Add to each label's count, given how many documents have each label or tuple of them."""
    for label, size in sizes.items():
        for each in (label,) if type(label) is str else label if type(label) is tuple else ():
            counts[each] += size


class Spellings:
    """One name for a label's spellings: the commonest in the last pass, or else the first."""

    def __init__(self, are_distinct: bool) -> None:
        self._key: Any = str if are_distinct else spelling_key
        self._names, self._counts = dict[str, str](), Counter[str]()

    def name(self, label: Any) -> Any:
        if type(label) is not str:
            return tuple(sorted(set(map(self.name, label)))) if type(label) is tuple else label
        return self._names.setdefault(self._key(label), label)

    def named(self, labels: Sequence[Any]) -> Sequence[Any]:
        """Count these documents' labels, and give each its name."""
        sizes = Counter(labels)
        count_labels(sizes, self._counts)
        renamed = {label: name for label in sizes if (name := self.name(label)) != label}
        return list(map(renamed.get, labels, labels)) if renamed else labels

    def end_pass(self, report: ReadReport) -> tuple[dict[str, int], dict[str, str]]:
        """For each name that this pass gave: its documents, and its commonest spelling."""
        groups, counts, self._counts = dict[str, list[str]](), self._counts, Counter()
        for label in sorted(counts, key=lambda each: (-counts[each], each)):
            groups.setdefault(self._names[self._key(label)], []).append(label)
        for some in (some for some in groups.values() if some[1:]):
            report.note(f"The labels {listed(some, 5)} are one class, {quoted(some[0])}.")
            self._names[self._key(some[0])] = some[0]
        sizes = {name: sum(map(counts.__getitem__, some)) for name, some in groups.items()}
        return sizes, {name: some[0] for name, some in groups.items()}


class SourceLabels(dict[Cell | None, Any]):
    """One file's labels by their cells, each worked out once. Without a cell, the file's own."""

    def __init__(self, source: Source, targets: NumberColumn, request: Request) -> None:
        self._source, self._targets, self._request = source, targets, request

    def __missing__(self, cell: Cell | None) -> Any:
        label = self[cell] = None if self._request.labels == "ignored" else self._label(cell)
        return label

    def _label(self, cell: Any) -> Any:
        name, request, options = self._source.name, self._request, self._request.options
        where, is_several = f"{name}, {request.position},", options.task == "multilabel"
        if cell is None and not (request.chosen.get("label") or "rating" in request.chosen):
            cell = self._source.label and (self._source.label,)
        # Elsewhere, a blank may mean that none of several labels applies.
        if cell is None or (request.is_worksheet and not str(cell).strip()):
            return None
        separator = (options.label_separator or ",") if is_several else None
        is_literal = options.literal_labels and not is_several and isinstance(cell, str)
        spelled = [cell] if is_literal else label_names(cell, separator, where)
        names = sorted(set(filter(None, map(_tidy, spelled))))
        if is_several:
            return tuple(names)
        if len(set(map(spelling_key, names))) > 1:
            raise several_values(where, ", ".join(names))
        if names and options.task == "regress":
            return self._targets.parse(names[0], name, request.position)
        if names and "rating" in request.chosen:
            return _rating_label(names[0], request.chosen["rating"][0], where)
        if names and request.is_worksheet and request.is_rated and _RATING.fullmatch(names[0]):
            return _rating_label(names[0], request.chosen["label"][0], where)
        return names[0] if names else None


def _rating_label(cell: str, column: str, where: str) -> str:
    match = _RATING.fullmatch(cell)
    stars = float(match[1].replace(",", ".")) if match else None
    if stars is None or stars > _TOP_RATING:
        raise InputError(
            f"{where} has {quoted(cell)} in the column {quoted(column)}, but --rating-column needs "
            f"a number of stars up to {_TOP_RATING}. Give --skip-rows, or use --label-column."
        )
    if stars == _MIDDLE_RATING:
        return NEUTRAL
    return "positive" if stars > _MIDDLE_RATING else "negative"
