"""Choosing a table's text, label, id, domain and group columns."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from dask_sk.errors import InputError
from dask_sk.readers.cells import filled
from dask_sk.readers.doubts import Doubt
from dask_sk.readers.messages import listed, quoted
from dask_sk.readers.records import Request, Row

# The first name of each kind wins over the others. Two of the others are ambiguous.
TEXT_NAMES = (
    *("text", "review", "reviews", "reviewtext", "reviewbody", "sentence", "content", "body"),
    *("document", "comment", "commenttext", "message", "tweet"),
)
LABEL_NAMES = ("label", "labels", "class", "category", "sentiment", "polarity", "target")
_LONGEST_NAME = 100
_RATING_NAMES = ("rating", "stars", "starrating", "score", "overall")
_LABEL_LIKE = re.compile("|".join((*LABEL_NAMES, *_RATING_NAMES, "feedback", "recommend")))


@lru_cache(4096)
def name_key(name: str) -> str:
    """A name without what people vary freely: letter case, spaces, `_` and `-`."""
    return re.sub(r"[\s_\-\ufeff]", "", unicodedata.normalize("NFKC", name).casefold())


def known_names(cells: Iterable[str], request: Request) -> set[str]:
    """The keys of those that are a usual column's name, or one that an option gives."""
    named = (name_key(name) for name in request.options.named_columns if not name.isdecimal())
    keys = {name_key(cell) for cell in cells if len(cell) <= _LONGEST_NAME}
    return keys & {*named, *TEXT_NAMES, *LABEL_NAMES, "id"}


def names_text(cells: Iterable[str], request: Request) -> bool:
    named = [name_key(name) for name in request.options.text_columns if not name.isdecimal()]
    return not known_names(cells, request).isdisjoint(named or TEXT_NAMES)


def paired_label(rows: Iterable[list[str]]) -> int | None:
    """The label's position, if the rows are pairs of a text and a label with no header."""
    pairs = [row for row in rows if filled(row)]
    if len(pairs) < 2 or any(len(row) < 2 or filled(row[2:]) for row in pairs):
        return None
    found = [at for at in (0, 1) if _are_labels([row[at].strip() for row in pairs])]
    return found[0] if len(found) == 1 else None


def _are_labels(values: list[str]) -> bool:
    # A header's name would not come again among the values below it.
    repeats = values[0] in values[1:] and len(set(values)) <= max(2, len(values) // 2)
    return repeats and max(map(len, values)) <= _LONGEST_NAME


@dataclass(frozen=True)
class Columns:
    """A table's names, and the positions of the columns that are read."""

    names: Sequence[str]
    text: tuple[int, ...]
    label: int | None
    id: int | None
    domain: int | None
    group: int | None
    weight: int | None = None
    indicators: tuple[tuple[str, int], ...] = ()  # the 0/1 columns, each with its name

    @property
    def used(self) -> list[int]:
        others: tuple = (self.label, self.id, self.domain, self.group, self.weight)
        others += tuple(at for _, at in self.indicators)
        return sorted({*self.text, *(at for at in others if at is not None)})

    def list_column(self, request: Request) -> int | None:
        """The one whose cells may be lists."""
        return self.label if request.options.task == "multilabel" and not self.indicators else None

    def labels_in(self, rows: Iterable[list[str]]) -> set[str]:
        if (at := self.label) is None:
            return set()
        return {row[at].strip() for row in rows if at in (cells := filled(row)) and cells[1:]}

    def are_named_by(self, cells: Sequence[str]) -> bool:
        """Whether this row is the header again, as where files were joined end to end."""
        cell, name = cells[self.text[0]], self._text_name
        if len(cell) > len(name) + 4 or name not in cell.lower() or len(self.names) == 1:
            return False
        # After a BOM in the middle of a file, the first name keeps its quotes.
        pairs = zip(cells, self.names, strict=False)
        return all(name_key(cell).strip('"') == name_key(name) for cell, name in pairs)

    @cached_property
    def _text_name(self) -> str:
        return self.names[self.text[0]].lower()

    def pick(self, cells: Sequence[str] | dict[int, Any]) -> Row:
        text, label = self.text, None if self.label is None else cells[self.label]
        return (
            cells[text[0]] if len(text) == 1 else " ".join([cells[at] for at in text]),
            tuple((name, cells[at]) for name, at in self.indicators) if self.indicators else label,
            None if self.id is None else cells[self.id],
            None if self.domain is None else cells[self.domain],
            None if self.group is None else cells[self.group],
            None if self.weight is None else cells[self.weight],
        )


def choose_columns(
    names: Sequence[str], where: str, request: Request, paired: int | None = None
) -> Columns:
    """Find the columns among a header's names, and report those that no option named.

    ``paired`` is the `paired_label` of a table without names.
    """
    options = request.options

    def named(role: str) -> int | None:
        name = getattr(options, f"{role}_column")
        return None if name is None else _position(names, name, f"--{role}-column", where)

    text = tuple(_position(names, name, "--text-column", where) for name in options.text_columns)
    text = text or (_usual_text(names, where, request, paired),)
    labels: list[int | None] = [None]
    if request.labels != "ignored":
        labels = [_position(names, name, "--label-column", where) for name in options.label_columns]
        if not labels and (given := named("rating") if options.rating_column else paired) is None:
            labels = [_usual_label(names, text, where, request)]
        labels = labels or [given]
    for label in (at for at in text if at in labels):
        raise InputError(
            f"In {where}, {quoted(names[label])} would be both the text and the label. "
            "Give different columns as --text-column and --label-column."
        )
    indicators = tuple((names[at], at) for at in labels if at is not None) if labels[1:] else ()
    others = named("id"), named("domain"), named("group"), named("weight")
    return Columns(names, text, labels[0], *others, indicators)


def _position(names: Sequence[str], wanted: str, option: str, where: str) -> int:
    matches = [at for at, name in enumerate(names) if name == wanted]
    matches = matches or [at for at, name in enumerate(names) if name_key(name) == name_key(wanted)]
    if len(matches) > 1:
        raise InputError(
            f"{where} has {len(matches)} columns named {quoted(wanted)}. "
            f"Rename one, or give its number to {option}, as in {option} {matches[0] + 1}."
        )
    if matches:
        return matches[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise InputError(
        f"{where} has no column {quoted(wanted)} for {option}. Its columns are {listed(names)}."
    )


def _usual(names: Sequence[str], usual: Sequence[str]) -> list[int]:
    keys = [name_key(name) for name in names]
    best = [at for at, key in enumerate(keys) if key == usual[0]]
    return best or [at for at, key in enumerate(keys) if key in usual]


def usual_labels(names: Sequence[str]) -> list[int]:
    return _usual(names, LABEL_NAMES)


def _usual_text(names: Sequence[str], where: str, request: Request, paired: int | None) -> int:
    found = _usual(names, TEXT_NAMES) if paired is None else [1 - paired]
    if len(found) == 1:
        request.report.note(f"The text is the column {quoted(names[found[0]])}.")
        return found[0]
    problem = "several columns that could be the text" if found else "no usual text column"
    advice = f"Its columns are {listed(names)}. Name the text with --text-column."
    options = request.options
    has_label = options.label_column or options.rating_column or usual_labels(names)
    if request.labels == "required" and not has_label:
        advice += " " + _label_advice(names)
    raise InputError(f"{where} has {problem}. {advice}")


def _usual_label(
    names: Sequence[str], text: tuple[int, ...], where: str, request: Request
) -> int | None:
    found = [at for at in usual_labels(names) if at not in text]
    if len(found) == 1:
        request.report.note(f"The label is the column {quoted(names[found[0]])}.")
        return found[0]
    if request.labels == "optional":
        if found:
            choice = f"of {listed(names[at] for at in found)} none is read"
            request.doubts.add(Doubt.SEVERAL_LABELS, where, choice)
        return None
    problem = "several columns that could be the label" if found else "no usual label column"
    raise InputError(
        f"{where} has {problem}. Its columns are {listed(names)}. {_label_advice(names)}"
    )


def _label_advice(names: Sequence[str]) -> str:
    candidates = [name for name in names if _LABEL_LIKE.search(name_key(name))]
    advice = "Name the label with --label-column, or a column of stars with --rating-column"
    return f"{advice}. Candidates: {listed(candidates)}." if candidates else f"{advice}."
