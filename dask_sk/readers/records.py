"""What a reading gives, and what the readers of the formats share while it runs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from dask_sk.options.groups import ReadOptions
from dask_sk.readers.sources import Source

LabelMode = Literal["required", "optional", "ignored"]

# A format's reader gives the text, then the label (or rating), id, domain and group as they are
# spelled in the file. Plain tuples, because there is one for every row.
Row = tuple[str, str | None, str | None, str | None, str | None]


class Record(NamedTuple):
    """One document. The text is as it stands in its file."""

    text: str
    label: str | None
    id: str
    domain: str | None
    group: str | None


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


@dataclass(frozen=True)
class Request:
    """One pass over a corpus: what was asked for, and where to report."""

    options: ReadOptions
    labels: LabelMode
    report: ReadReport


class Format(NamedTuple):
    """A reader, and how its files are known. It is named in `registry.READERS`."""

    read: Callable[[Source, Request], Iterator[Row]]
    suffixes: tuple[str, ...] = ()
    signature: bytes | None = None  # what its files start with, if they are binary
    has_columns: bool = True
