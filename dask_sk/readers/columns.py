"""Choosing a table's text, label, id, domain and group columns."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dask_sk.errors import InputError
from dask_sk.readers.messages import listed, quoted
from dask_sk.readers.records import Request, Row

# The first name of each kind wins over the others. Two of the others are ambiguous.
TEXT_NAMES = (
    *("text", "review", "reviews", "reviewtext", "reviewbody", "sentence", "content", "body"),
    *("document", "comment", "commenttext", "message", "tweet"),
)
LABEL_NAMES = ("label", "labels", "class", "category", "sentiment", "polarity", "target")
_RATING_NAMES = ("rating", "stars", "starrating", "score", "overall")
_LABEL_LIKE = re.compile("|".join((*LABEL_NAMES, *_RATING_NAMES, "feedback", "recommend")))


def name_key(name: str) -> str:
    """A name without what people vary freely: letter case, spaces, `_` and `-`."""
    return re.sub(r"[\s_\-\ufeff]", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Columns:
    """The positions of the columns that are read."""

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


def choose_columns(names: Sequence[str], where: str, request: Request) -> Columns:
    """Find the columns among a header's names, and report those that no option named."""
    options = request.options

    def named(role: str) -> int | None:
        name = getattr(options, f"{role}_column")
        return None if name is None else _position(names, name, f"--{role}-column", where)

    text = tuple(_position(names, name, "--text-column", where) for name in options.text_columns)
    text = text or (_usual_text(names, where, request),)
    labels: list[int | None] = [None]
    if request.labels != "ignored":
        labels = [_position(names, name, "--label-column", where) for name in options.label_columns]
        labels = labels or [
            named("rating") if options.rating_column else _usual_label(names, text, where, request)
        ]
    for label in (at for at in text if at in labels):
        raise InputError(
            f"In {where}, {quoted(names[label])} would be both the text and the label. "
            "Give different columns as --text-column and --label-column."
        )
    indicators = tuple((names[at], at) for at in labels if at is not None) if labels[1:] else ()
    others = named("id"), named("domain"), named("group"), named("weight")
    return Columns(text, labels[0], *others, indicators)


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


def _usual_text(names: Sequence[str], where: str, request: Request) -> int:
    found = _usual(names, TEXT_NAMES)
    if len(found) == 1:
        request.report.note(f"The text is the column {quoted(names[found[0]])}.")
        return found[0]
    problem = "several columns that could be the text" if found else "no usual text column"
    advice = f"Its columns are {listed(names)}. Name the text with --text-column."
    options = request.options
    has_label = options.label_column or options.rating_column or _usual(names, LABEL_NAMES)
    if request.labels == "required" and not has_label:
        advice += " " + _label_advice(names)
    raise InputError(f"{where} has {problem}. {advice}")


def _usual_label(
    names: Sequence[str], text: tuple[int, ...], where: str, request: Request
) -> int | None:
    found = [at for at in _usual(names, LABEL_NAMES) if at not in text]
    if len(found) == 1:
        request.report.note(f"The label is the column {quoted(names[found[0]])}.")
        return found[0]
    if request.labels == "optional":
        return None
    problem = "several columns that could be the label" if found else "no usual label column"
    raise InputError(
        f"{where} has {problem}. Its columns are {listed(names)}. {_label_advice(names)}"
    )


def _label_advice(names: Sequence[str]) -> str:
    candidates = [name for name in names if _LABEL_LIKE.search(name_key(name))]
    advice = "Name the label with --label-column, or a column of stars with --rating-column"
    return f"{advice}. Candidates: {listed(candidates)}." if candidates else f"{advice}."
