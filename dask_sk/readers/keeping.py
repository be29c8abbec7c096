"""Carrying an input's own columns, with their types, beside the documents that are read."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, groupby, repeat
from typing import Any

from dask_sk.errors import InputError
from dask_sk.messages import listed
from dask_sk.readers.nested import ABSENT, flattened, reach
from dask_sk.readers.sources import Source

# A row's values by name or, so that no type is lost, an Arrow batch and a position in it.
KeptRow = dict[str, Any] | tuple[Any, int]


class Keeper:
    """A reader adds each row that it will give, in order, and the pass takes them in turn.

    Of "all", it leaves out what the output's ``name=value`` folders say already.
    """

    def __init__(self, wanted: tuple[str, ...], folders: Mapping[str, str]) -> None:
        self.wanted, self.keeps_all = wanted, wanted == ("all",)
        self.implied = folders if self.keeps_all else {}
        self.names = dict.fromkeys(() if self.keeps_all else self.wanted)  # of the columns so far
        self.schema: Any = None  # of the last file that had one
        self.taken = 0  # the size of all rows so far, by which batches are kept small
        self._waiting = deque[tuple[KeptRow, int]]()

    def __bool__(self) -> bool:
        return bool(self.wanted)

    def start_file(self, name: str, skipped: Collection[int]) -> None:
        self._file, self._are_skipped = name, map(skipped.__contains__, count(1))
        self._lacking = dict.fromkeys(() if self.keeps_all else self.wanted)
        self._offered: Iterable[str] = ()

    def add(self, fields: dict[str, Any], size: int) -> None:
        self._waiting.append((self._chosen(fields), size))

    def adding_cells(self, names: Sequence[str], pick: Callable) -> Callable:
        """A table's ``pick`` that also adds each row."""
        self._chosen(dict.fromkeys(names := _distinct(names)))

        def add(cells: list[str]) -> Any:
            beyond = enumerate(cells[len(names) :], len(names) + 1)
            unnamed = {str(number): cell for number, cell in beyond if cell}
            self.add(dict(zip(names, cells, strict=False)) | unnamed, sum(map(len, cells)))
            return pick(cells)

        return add

    def add_columns(self, names: Sequence[str], columns: Iterable[list]) -> None:
        """Add a run of rows, of which --skip-rows has yet to leave any out."""
        rows = (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
        self._add_unskipped(map(self._chosen, rows), 0)

    def choose(self, schema: Any) -> dict[str, str]:
        """The name in an Arrow schema of each kept column."""
        import pyarrow

        chosen = self._chosen({name: name for name in schema.names})
        fields = [schema.field(theirs).with_name(ours) for ours, theirs in chosen.items()]
        # Metadata describes columns by name, and an answer could take that of one left out.
        self.schema = pyarrow.schema(fields, schema.metadata if self.keeps_all else None)
        return chosen

    def add_arrays(self, arrays: list) -> None:
        """As `add_columns`, for those that `choose` named."""
        import pyarrow

        self._check()
        batch = pyarrow.record_batch(arrays, schema=self.schema)
        rows = zip(repeat(batch), range(len(batch)))
        self._add_unskipped(rows, batch.nbytes // max(len(batch), 1))

    def take(self) -> KeptRow:
        self._check()
        if not self._waiting:
            raise InputError(f"{self._file} is in a format whose columns cannot be kept.")
        row, size = self._waiting.popleft()
        self.taken += size
        return row

    def _add_unskipped(self, rows: Iterable[KeptRow], size: int) -> None:
        self._waiting += [(row, size) for row in rows if not next(self._are_skipped)]

    def _chosen(self, fields: dict[str, Any]) -> dict[str, Any]:
        if self.keeps_all:
            self.names |= dict.fromkeys(fields)
            return fields
        found = {name: each for name in self.wanted if (each := _find(fields, name)) is not ABSENT}
        if self._lacking:
            self._lacking = {name: None for name in self._lacking if name not in found}
            self._offered = self._offered or fields
        return found

    def _check(self) -> None:
        if self._lacking and self._offered:
            raise InputError(
                f"{self._file} has no column {listed(self._lacking)} for --keep-columns. Its "
                f"columns are {listed(self._offered)}."
            )


class WholeKeeper(Keeper):
    """It keeps every column, and makes columns of what the files' places say of their documents."""

    def __init__(self, folders: Mapping[str, str]) -> None:
        super().__init__(("all",), folders)

    def expect(self, sources: Sequence[Source], joins_labels: bool) -> None:
        """Take the files to come. With ``joins_labels``, a fastText line's become one cell."""
        self._sources, self._joins_labels = {each.name: each for each in sources}, joins_labels
        roles = ("id", "label", "domain")
        self._roles = [role for role in roles if any(getattr(each, role) for each in sources)]

    def add(self, fields: dict[str, Any], size: int) -> None:
        source = self._sources[self._file]
        placed = {role: getattr(source, role) for role in self._roles if role not in fields}
        if self._joins_labels and source.format == "fasttext":
            placed["label"] = ",".join(fields["label"])
        super().add(fields | placed, size)


def _find(fields: dict[str, Any], path: str) -> Any:
    value = reach(fields, path)
    return reach(flattened(fields), path) if value is ABSENT and "." in path else value


def _distinct(names: Sequence[str]) -> list[str]:
    """Names, with a number after one that comes again, as pandas gives it."""
    found = list[str]()
    for name in names:
        numbered = (each for n in count(1) if (each := f"{name}.{n}") not in {*names, *found})
        found.append(next(numbered) if name in found else name)
    return found


def runs(rows: Iterable[KeptRow]) -> Iterator[Any]:
    """Consecutive rows, as lists of dictionaries and as Arrow tables."""
    for _, some in groupby(rows, lambda row: type(row) is tuple and id(row[0])):
        run: list = list(some)
        yield _sliced(run[0][0], [at for _, at in run]) if type(run[0]) is tuple else run


def _sliced(batch: Any, rows: list[int]) -> Any:
    """Arrow's `take` does not know every type, such as the strings that polars writes."""
    import pyarrow

    spans = (list(some) for _, some in groupby(enumerate(rows), lambda each: each[1] - each[0]))
    slices = [batch.slice(span[0][1], len(span)) for span in spans]
    return pyarrow.Table.from_batches(slices).combine_chunks()


def as_dicts(rows: Iterable[KeptRow]) -> Iterator[dict[str, Any]]:
    return chain.from_iterable(run if type(run) is list else run.to_pylist() for run in runs(rows))
