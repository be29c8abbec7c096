"""What a reading gives, and what the readers of the formats share while it runs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from dask_sk.options.groups import ReadOptions
from dask_sk.readers.doubts import Doubts
from dask_sk.readers.numbers import NumberColumn
from dask_sk.readers.sources import Source

LabelMode = Literal["required", "optional", "ignored"]

# A label as it is spelled in the file; or a list of labels; or each 0/1 column's name and cell.
Cell = str | tuple[str, ...] | tuple[tuple[str, str], ...]
# A format's reader gives the text, then the label (or rating), id, domain and group as they are
# spelled in the file, and then any weight. Plain tuples, because there is one for every row.
Row = tuple[str, Any, *tuple[Any, ...]]


class Record(NamedTuple):
    """One document. The text is as it stands in its file."""

    text: str
    label: Any  # its text; by the task, a number or a tuple of labels; None if it has none
    id: str
    domain: str | None
    group: str | None


class WeightedRecord(Record):
    """The weight is no field, so that a record still unpacks into five."""

    weight: float


@dataclass
class ReadReport:
    """What was read, what was skipped and why, and what was decided on the way."""

    documents: int = 0
    labels: dict[str, int] = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def skip(self, reason: str, rows: int = 1) -> None:
        if rows:
            self.skipped[reason] = self.skipped.get(reason, 0) + rows

    def note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


@dataclass
class Position:
    """Where a reader is in its file, for a message about a cell."""

    unit: str = "row"
    number: int = 0

    def __str__(self) -> str:
        return f"{self.unit} {self.number}"


@dataclass(frozen=True)
class Request:
    """One pass over a corpus: what was asked for, and where to report."""

    options: ReadOptions
    labels: LabelMode
    report: ReadReport
    position: Position = field(default_factory=Position)
    numbers: list[NumberColumn] = field(default_factory=list)  # to be checked at the end
    doubts: Doubts = field(default_factory=Doubts)


class Format(NamedTuple):
    """A reader, and how its files are known. It is named in `registry.READERS`."""

    read: Callable[[Source, Request], Iterator[Row]]
    suffixes: tuple[str, ...] = ()
    signatures: tuple[bytes, ...] = ()  # what its files start with, if they are binary
    has_columns: bool = True
