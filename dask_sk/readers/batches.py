"""Runs of documents, a column at a time, so that little Python runs for each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress, repeat
from typing import Any, NamedTuple

from dask_sk.errors import InputError
from dask_sk.messages import quoted
from dask_sk.readers.keeping import Keeper
from dask_sk.readers.records import Record, WeightedRecord

# A batch ends after so many characters, and each row counts as so many more than it has.
_CHARACTERS, _ROW_CHARACTERS = 1 << 20, 512


class Batch(NamedTuple):
    """The columns of some records. Unless a `Keeper` adds some, all values are built-in."""

    texts: Any  # which a job may replace with what it makes of them
    labels: Sequence[Any]
    given_ids: Sequence[str | None]
    domains: Sequence[str | None]
    groups: Sequence[str | None]
    weights: Sequence[Any]
    numbers: Sequence[int]  # of the rows, in their pass
    kept: Sequence[Any]  # each one's `KeptRow`
    rows_before: int = 0  # in the corpus, before that pass began

    @classmethod
    def of(cls, values: list) -> "Batch":
        """From each document's values in turn, one for every column."""
        width = len(cls._fields) - 1
        columns: list = [values[at::width] for at in range(width)]
        return cls(*columns)

    @property
    def ids(self) -> list[str]:
        pairs, before = zip(self.given_ids, self.numbers, strict=True), self.rows_before
        return [str(before + number) if id_ is None else id_ for id_, number in pairs]

    def rows(self) -> Iterator[tuple]:
        """The inverse of `of`."""
        return zip(*self[:-1], strict=True)

    def where(self, taken: list[bool]) -> "Batch":
        columns: list = [list(compress(column, taken)) for column in self[:-1]]
        return Batch(*columns)._replace(rows_before=self.rows_before)

    def records(self) -> Iterable[Record]:
        fields = zip(self.texts, self.labels, self.ids, self.domains, self.groups, strict=True)
        if None in self.weights[:1]:
            # Faster than the constructor.
            return map(tuple.__new__, repeat(Record), fields)
        records = list(map(WeightedRecord._make, fields))
        for record, weight in zip(records, self.weights, strict=True):
            record.weight = weight
        return records


@contextmanager
def naming_refused(batches: Iterable[Batch], prepare: Callable[[str], str]) -> Iterator[None]:
    """If ``prepare`` refuses a text of these batches within the block, say whose it is."""
    try:
        yield
    except InputError as error:
        for batch in batches:
            for text, label, id_ in zip(batch.texts, batch.labels, batch.ids, strict=True):
                if _refusal(prepare, text) == str(error):
                    labelled = f", and its label {quoted(label)}" if label else ""
                    raise InputError(f"{error} Its id is {quoted(id_)}{labelled}.") from error
        raise


def _refusal(prepare: Callable[[str], str], text: str) -> str | None:
    try:
        prepare(text)
    except InputError as error:
        return str(error)
    return None


def batched(documents: Iterable[tuple]) -> Iterator[Batch]:
    """Batches that start small and double, so that a look at the first rows reads little else."""
    # One flat list, since thousands of tuples would keep waking the garbage collector.
    values, size, most = list[Any](), 0, _ROW_CHARACTERS
    for document in documents:
        values += document
        if (size := size + len(document[0]) + _ROW_CHARACTERS) >= most:
            yield Batch.of(values)
            values, size, most = [], 0, min(2 * most, _CHARACTERS)
    if values:
        yield Batch.of(values)


def full_batches(
    documents: Iterable[tuple], rows: int, characters: int, keeper: Keeper
) -> Iterator[Batch]:
    """Batches that end at so many rows, or characters of text and of kept columns."""
    values, count, size = list[Any](), 0, -keeper.taken
    for document in documents:
        values += document
        count, size = count + 1, size + len(document[0])
        if count == rows or size + keeper.taken >= characters:
            yield Batch.of(values)
            values, count, size = [], 0, -keeper.taken
    if values:
        yield Batch.of(values)
