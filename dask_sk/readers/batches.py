"""Runs of a file's documents, a column at a time, so that little Python runs for each."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, repeat
from typing import Any, NamedTuple

from dask_sk.readers.records import Record, Row, WeightedRecord
from dask_sk.readers.sources import Source

# A row that counts, with its label, its weight, its number in the pass, and its `Position.row`.
Kept = tuple[Row, Any, float | None, int, int]

_CHARACTERS, _ROW_CHARACTERS = 1 << 20, 2048


class Batch(NamedTuple):
    """Documents of one file. The fields are a `Record`'s, and hold only built-in values."""

    texts: Any  # which a job may replace with what it makes of them
    labels: Sequence[Any]
    given_ids: Sequence[str | None]
    domains: Sequence[str | None]
    groups: Sequence[str | None]
    weights: Sequence[Any]
    numbers: Sequence[int]
    rows_before: int = 0  # in the corpus, before the row that has the number 0

    @classmethod
    def of(cls, kept: list[Kept], source: Source) -> "Batch":
        rows, labels, weights, numbers, _ = zip(*kept, strict=True)
        texts, _, ids, domains, groups, *_ = zip(*rows, strict=False)
        if source.id:
            ids = tuple(source.id if each is None else each for each in ids)
        others = _stripped(domains, source.domain), _stripped(groups, None), weights, numbers
        return cls([text or "" for text in texts], labels, ids, *others)

    @property
    def ids(self) -> list[str]:
        pairs, before = zip(self.given_ids, self.numbers, strict=True), self.rows_before
        return [str(before + number) if id_ is None else id_ for id_, number in pairs]

    def where(self, taken: list[bool]) -> "Batch":
        columns: list = [list(compress(column, taken)) for column in self[:-1]]
        return self._make([*columns, self.rows_before])

    def records(self) -> Iterable[Record]:
        fields = zip(self.texts, self.labels, self.ids, self.domains, self.groups, strict=True)
        if None in self.weights[:1]:
            # Faster than the constructor.
            return map(tuple.__new__, repeat(Record), fields)
        records = list(map(WeightedRecord._make, fields))
        for record, weight in zip(records, self.weights, strict=True):
            record.weight = weight
        return records


def runs(kept: Iterable[Kept]) -> Iterator[list[Kept]]:
    """Fewer rows at a time where the documents are long."""
    run, size = list[Kept](), 0
    for each in kept:
        run.append(each)
        if (size := size + len(each[0][0] or "") + _ROW_CHARACTERS) > _CHARACTERS:
            yield run
            run, size = [], 0
    if run:
        yield run


def _stripped(cells: Sequence[str | None], absent: str | None) -> list[str | None]:
    if cells.count(None) == len(cells):
        return [absent] * len(cells)
    return [absent if cell is None else cell.strip() or None for cell in cells]
