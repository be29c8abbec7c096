"""Choosing a table's text, label and other columns."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import repeat
from operator import itemgetter
from typing import Any

from dask_sk.errors import InputError
from dask_sk.messages import listed, quoted
from dask_sk.readers.cells import cell_labels, cell_text, filled
from dask_sk.readers.records import Request, Row
from dask_sk.readers.worksheets import MARK

# The first name of each kind wins over the others. Two of the others are ambiguous.
TEXT_NAMES = (
    *("text", "review", "reviews", "reviewtext", "reviewbody", "sentence", "content", "body"),
    *("document", "comment", "commenttext", "message", "tweet"),
)
LABEL_NAMES = ("label", "labels", "class", "category", "sentiment", "polarity", "target", "cats")
_LONGEST_NAME = 100
_LABEL_LIKE = re.compile("|".join(LABEL_NAMES) + "|rating|stars|score|overall|feedback|recommend")


@lru_cache(4096)
def name_key(name: str) -> str:
    """A name without what people vary freely: letter case, spaces, `_` and `-`."""
    return re.sub(r"[\s_\-\ufeff]", "", unicodedata.normalize("NFKC", name).casefold())


def known_names(cells: Iterable[str], request: Request) -> set[str]:
    """The keys of the cells that are a usual column's name, or one from an option or a model."""
    named = (name_key(name) for name in request.named_columns if not name.isdecimal())
    keys = {name_key(cell) for cell in cells if len(cell) <= _LONGEST_NAME}
    return keys & {*named, *TEXT_NAMES, *LABEL_NAMES, "id", name_key(MARK)}


def names_text(cells: Iterable[str], request: Request) -> bool:
    named = [name for name in request.options.text_columns if not name.isdecimal()]
    wanted = named or [*request.remembered.get("text", ()), *TEXT_NAMES]
    return not known_names(cells, request).isdisjoint(map(name_key, wanted))


@dataclass(frozen=True)
class Columns:
    """A table's names, and the positions of the columns that are read."""

    names: Sequence[str]
    text: list[int]
    labels: list[int]  # several of one name hold labels, and of different names 0 or 1
    others: Sequence[int | None]  # the rest of a `Row`

    @property
    def used(self) -> list[int]:
        return sorted({*self.text, *self.labels, *(at for at in self.others if at is not None)})

    @cached_property
    def _marked(self) -> list[str]:
        names = [self.names[at] for at in self.labels]
        return [] if len(_copies(names, names[0])) == len(names) else names

    def converter(self, at: int) -> Callable[[Any, str], Any]:
        """The function that turns a column's typed values into cells."""
        return cell_labels if self.labels == [at] else cell_text

    def labels_in(self, rows: Iterable[list[str]]) -> set[str]:
        at = self.labels[0] if self.labels else -1
        return {row[at].strip() for row in rows if at in (cells := filled(row)) and cells[1:]}

    @cached_property
    def pick(self) -> Callable[[list], Row]:
        """The function from cells to a `Row`. It runs for every row, so it is usually one call."""
        if self.text[1:] or self.labels[1:]:
            return self._pick_joined
        places = [*self.text, *(self.labels or [-1]), *self.others]
        get = itemgetter(*(-1 if at is None else at for at in places))
        return lambda cells: get([*cells, None])

    def _pick_joined(self, cells: list) -> Row:
        labels = [cells[at] for at in self.labels] or [None]
        others = [None if at is None else cells[at] for at in self.others]
        text = " ".join([cells[at] for at in self.text])
        return text, self._several(labels) if labels[1:] else labels[0], *others

    def pick_all(self, cells: dict[int, list]) -> Iterator[Row]:
        """Rows from whole columns of cells."""
        parts = [cells[at] for at in self.text]
        texts = map(" ".join, zip(*parts, strict=True)) if parts[1:] else parts[0]
        labels: list = [cells[at] for at in self.labels] or [repeat(None)]
        label = map(self._several, zip(*labels, strict=True)) if labels[1:] else labels[0]
        others = (repeat(None) if at is None else cells[at] for at in self.others)
        return zip(texts, label, *others, strict=False)

    def _several(self, cells: Sequence) -> Any:
        return tuple(zip(self._marked, cells, strict=True) if self._marked else cells)


def _copies(names: Sequence[str], of: str) -> list[int]:
    """The columns with this name, or with what pandas makes of it when it comes again."""
    keys = ((name_key(name), name_key(re.sub(r"\.\d+$", "", name))) for name in names)
    return [at for at, both in enumerate(keys) if name_key(of) in both]


def choose_columns(
    names: Sequence[str], where: str, request: Request, paired: int | None = None
) -> Columns:
    """Each role's columns: as an option names them, a model remembers them, or else the usual.

    ``paired`` is the `paired_label` of a table without names.
    """
    options, keys = request.options, list(map(name_key, names))

    if name_key(MARK) in keys:
        request.chosen["worksheet"] = True

    def find(role: str, *wanted: str | None) -> list[int]:
        # Such options are for the other inputs, and a column's number could lead to a suggestion.
        if request.is_worksheet and any(name and name_key(name) not in keys for name in wanted):
            request.report.note(f"{where} is a worksheet, so {_flag(role)} did not apply to it.")
            return []
        return [at for name in wanted if name for at in _positions(names, name, role, where)]

    def recall(role: str) -> list[int]:
        wanted = request.remembered.get(role, ()) if paired is None else ()
        if wanted and all(name_key(name) in keys for name in wanted):
            request.report.note(f"The {role} is {listed(wanted)}, as in training.")
            return find(role, *wanted)
        if request.is_worksheet:
            return _as_written(keys, role)
        if role == "text" and len(wanted) > 1:
            raise InputError(
                f"The model was trained on the columns {listed(wanted)}, and {where} has "
                f"{listed(names)}. Name the text with --text-column."
            )
        if wanted and not wanted[0].isdecimal():
            request.report.note(f"{where} lacks {listed(wanted)}, the {role} in training.")
        return []

    text = find("text", *options.text_columns) or recall("text")
    text, labels, stars = text or [_usual_text(names, where, request, paired)], [], []
    if request.labels != "ignored":
        labels, stars = find("label", *options.label_columns), find("rating", options.rating_column)
        labels = labels or stars or (stars := recall("rating")) or recall("label")
    if request.labels != "ignored" and not labels:
        labels = _usual_label(names, text, where, request) if paired is None else [paired]
    if options.task == "multilabel" and len(labels) == 1 and names[labels[0]]:
        labels = _copies(names, names[labels[0]])
    for label in (at for at in text if at in labels):
        raise InputError(
            f"In {where}, {quoted(names[label])} would be both the text and the label. "
            "Give different columns as --text-column and --label-column."
        )
    for role, some in (("text", text), ("rating" if stars else "label", labels)):
        request.chosen[role] = [*dict.fromkeys(names[at] or str(at + 1) for at in some)]
    roles = ("id", "domain", "group", "weight")
    others = [[*find(role, getattr(options, f"{role}_column")), None][0] for role in roles]
    tested = find("where", *options.conditions)
    spare = {key: at for at, key in enumerate(keys) if at not in text + labels}
    if others[0] is None and "id" in spare:
        others[0] = names.index("id") if "id" in names else spare["id"]
    if "split" in spare and request.labels == "required" and not tested:
        request.report.note("Every split is read. To take one, give --where split=train.")
    is_prodigy = [keys[at] for at in labels] in (["label"], ["accept"])
    answer = spare.get("answer") if is_prodigy and spare.get("answer") not in tested else None
    return Columns(names, text, labels, [*others, answer, *tested])


def _as_written(keys: list[str], role: str) -> list[int]:
    """Where a worksheet has this role, if that has no usual name and no column has been added."""
    at, usual = {"text": (1, TEXT_NAMES), "label": (2, LABEL_NAMES)}.get(role, (0, ()))
    is_intact = keys[0] == "id" and keys[3:4] == [name_key(MARK)]
    return [at] if at and is_intact and not _usual(keys, usual) else []


def _flag(role: str) -> str:
    return "--where" if role == "where" else f"--{role}-column"


def _positions(names: Sequence[str], wanted: str, role: str, where: str) -> list[int]:
    """The columns that an option names. Only a label may have several, as Jira writes them."""
    option = _flag(role)
    matches = [at for at, name in enumerate(names) if name == wanted]
    matches = matches or [at for at, name in enumerate(names) if name_key(name) == name_key(wanted)]
    if len(matches) > 1 and role != "label":
        raise InputError(
            f"{where} has {len(matches)} columns named {quoted(wanted)}. "
            f"Rename one, or give its number to {option}, as in {option} {matches[0] + 1}."
        )
    if matches or (wanted.isdecimal() and 1 <= int(wanted) <= len(names)):
        return matches or [int(wanted) - 1]
    raise InputError(
        f"{where} has no column {quoted(wanted)} for {option}. Its columns are {listed(names)}."
    )


def _usual(names: Sequence[str], usual: Sequence[str]) -> list[int]:
    keys = [name_key(name) for name in names]
    best = [at for at, key in enumerate(keys) if key == usual[0]]
    return best or [at for at, key in enumerate(keys) if key in usual]


def _usual_text(names: Sequence[str], where: str, request: Request, paired: int | None) -> int:
    found = _usual(names, TEXT_NAMES) if paired is None else [1 - paired]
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


def _usual_label(names: Sequence[str], text: list[int], where: str, request: Request) -> list[int]:
    usual = ("accept",) if {"accept", "answer"} <= set(names) else LABEL_NAMES
    found = [at for at in _usual(names, usual) if at not in text]
    if len({name_key(names[at]) for at in found}) == 1:
        request.report.note(f"The label is the column {quoted(names[found[0]])}.")
        return found
    if not found and request.labels == "optional":
        return []
    problem = "several columns that could be the label" if found else "no usual label column"
    raise InputError(
        f"{where} has {problem}. Its columns are {listed(names)}. {_label_advice(names)}"
    )


def _label_advice(names: Sequence[str]) -> str:
    candidates = [name for name in names if _LABEL_LIKE.search(name_key(name))]
    advice = "Name the label with --label-column, repeated for 0/1 columns, or stars with "
    return f"{advice}--rating-column." + f" Candidates: {listed(candidates)}." * bool(candidates)
