"""What a reading gives, and what the readers of the formats share while it runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from dask_sk.options.groups import ReadOptions
from dask_sk.readers.sources import Source

if TYPE_CHECKING:
    from dask_sk.readers.keeping import Keeper

LabelMode = Literal["required", "optional", "ignored"]

# A label as it is spelled in the file; or a list of labels; or each 0/1 column's name and cell.
Cell = str | tuple[str, ...] | tuple[tuple[str, str], ...]
# The text, label, id, domain and group, as they are spelled or else None. Then, from a table, the
# weight, Prodigy's answer and each --where column. A plain tuple, since every row makes one.
Row = tuple[Any, ...]


class Record(NamedTuple):
    """One document. The text is as it stands in its file."""

    text: str
    label: Any  # its text; by the task, a number or a tuple of labels; None if it has none
    id: str
    domain: str | None
    group: str | None


class WeightedRecord(Record):
    """A record with a weight, which is not a field, so that it still unpacks into five."""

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

    def join(self, later: "ReadReport") -> None:
        for reason, rows in later.skipped.items():
            self.skip(reason, rows)
        for note in later.notes:
            self.note(note)


@dataclass(slots=True)
class Position:
    """Where a reader is in its file, for a message about a cell."""

    unit: str = "row"
    number: int = 0
    row: int = 0  # as --skip-rows counts, where a row may have several lines

    def __str__(self) -> str:
        return f"{self.unit} {self.number}"

    @property
    def remedy(self) -> str:
        return f"To leave the row out, give --skip-rows {self.row or self.number}."


@dataclass(frozen=True)
class Request:
    """One pass over a corpus: what was asked for, and where to report."""

    options: ReadOptions
    labels: LabelMode
    # Of the model that the documents are for: its training's `chosen`, and its "classes".
    remembered: Mapping[str, Any] = field(default_factory=dict)
    report: ReadReport = field(default_factory=ReadReport)
    position: Position = field(default_factory=Position)
    chosen: dict[str, Any] = field(default_factory=dict)  # the columns' names, by their roles
    keeper: "Keeper | None" = None  # if the input's own columns are wanted

    @property
    def named_columns(self) -> list[str]:
        remembered = (self.remembered.get(role, ()) for role in ("text", "label", "rating"))
        return [*self.options.named_columns, *(name for some in remembered for name in some)]

    @property
    def is_worksheet(self) -> bool:
        """Whether the file that is being read is one, once its columns have been chosen."""
        return "worksheet" in self.chosen

    @property
    def is_rated(self) -> bool:
        """Whether its labels are stars or, in a worksheet beside a corpus of stars, may be."""
        return "rating" in self.chosen or (self.is_worksheet and bool(self.options.rating_column))

    def follow(self, earlier: Mapping[str, Any], later: Mapping[str, Any]) -> None:
        """Take the later file's columns for the corpus's, unless that is only a worksheet."""
        chosen = dict(earlier if earlier and "worksheet" in later else later)
        self.chosen.clear()
        self.chosen.update(chosen)

    def anew(self, keeper: "Keeper | None" = None) -> "Request":
        """The same request, for another pass."""
        return replace(self, report=ReadReport(), position=Position(), chosen={}, keeper=keeper)

    def start_file(self, source: Source) -> None:
        self.position.unit, self.position.number, self.position.row = "row", 0, 0
        self.chosen.clear()
        if self.keeper:
            self.keeper.start_file(source.name, self.options.skip_rows or ())

    def blanked(self, number: int, cells: list[str]) -> list[str]:
        return [] if number in (self.options.skip_rows or ()) else cells

    def unskipped(self, numbered: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
        return filter(self._keeps, numbered) if self.options.skip_rows else iter(numbered)

    def _keeps(self, row: tuple[int, Any]) -> bool:
        self.report.skip("rows named by --skip-rows", row[0] in self.options.skip_rows)
        return row[0] not in self.options.skip_rows


class Format(NamedTuple):
    """A reader, and how its files are known. It is named in `registry.READERS`."""

    read: Callable[[Source, Request], Iterator[Row]]
    suffixes: tuple[str, ...] = ()
    signatures: tuple[bytes, ...] = ()  # what its files start with, if they are binary
    kernel: str | None = None  # for its documents, unless another is asked for
