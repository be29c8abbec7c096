"""Writing rows as Parquet. They wait on disk, since the last may still widen a column's type."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import pyarrow
import pyarrow.parquet

from dask_sk.errors import InputError
from dask_sk.messages import first_line
from dask_sk.readers.keeping import Keeper, KeptRow, runs

_GROUP_BYTES = 1 << 24
_WAITING = pyarrow.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_FAULTS = (pyarrow.ArrowInvalid, pyarrow.ArrowTypeError, pyarrow.ArrowNotImplementedError)


@contextmanager
def parquet_rows(file: IO[bytes], codec: str | None, keeper: Keeper, added: Any) -> Iterator[Any]:
    with tempfile.TemporaryFile() as spool:
        waiting = _Waiting(spool, pyarrow.schema({k: _arrow_type(v) for k, v in added.items()}))
        yield waiting.add
        with _refusing_mixed_types():
            schema = waiting.schema(keeper)
            with pyarrow.parquet.ParquetWriter(file, schema, compression=codec or "snappy") as out:
                for tables in _groups(waiting.tables()):
                    out.write_table(_joined([schema.empty_table(), *tables]))


class _Waiting:
    def __init__(self, spool: IO[bytes], added: Any) -> None:
        self._spool, self._added, self._schemas, self._count = spool, added, list[Any](), 0

    def add(self, kept: Sequence[KeptRow], columns: list[list]) -> None:
        ours = pyarrow.table(columns, schema=self._added)
        for run in runs(kept):
            with _refusing_mixed_types():
                theirs = _table(run)
                self._schemas = [_widest([*self._schemas, theirs.schema])]
            whole = pyarrow.schema([*theirs.schema, *self._added])
            both = [*theirs.columns, *ours[: len(run)].columns]
            with pyarrow.ipc.new_stream(self._spool, whole, options=_WAITING) as stream:
                stream.write_table(pyarrow.table(both, schema=whole))
            ours, self._count = ours[len(run) :], self._count + 1

    def schema(self, keeper: Keeper) -> Any:
        """Every kept column, even if no row that was written has it, and then the added ones."""
        names = pyarrow.schema(dict.fromkeys(keeper.names, pyarrow.null()))
        theirs = _widest([*filter(None, [keeper.schema]), *self._schemas] or [names])
        lacking = (field for field in names if field.name not in theirs.names)
        return pyarrow.schema([*theirs, *lacking, *self._added], theirs.metadata)

    def tables(self) -> Iterator[Any]:
        self._spool.seek(0)
        return (pyarrow.ipc.open_stream(self._spool).read_all() for _ in range(self._count))


def _arrow_type(kind: Any) -> Any:
    if isinstance(kind, list):
        return pyarrow.list_(_arrow_type(kind[0]))
    return pyarrow.scalar(kind()).type


def _table(run: Any) -> Any:
    if type(run) is not list:
        return run
    # Arrow's from_pylist would take the first row's names for all.
    names = dict.fromkeys(name for row in run for name in row)
    return pyarrow.table({name: [row.get(name) for row in run] for name in names})


def _joined(tables: list) -> Any:
    return pyarrow.concat_tables(tables, promote_options="permissive")


def _widest(schemas: list) -> Any:
    """A schema that holds what any of these does, with their metadata if they agree on it."""
    widest = pyarrow.unify_schemas(schemas, promote_options="permissive")
    shared = set(widest.names).intersection(*(each.names for each in schemas))
    fields = (each if each.name in shared else each.with_nullable(True) for each in widest)
    agree = all(each.metadata == widest.metadata for each in schemas)
    return pyarrow.schema(fields, widest.metadata if agree else None)


def _groups(tables: Iterable[Any]) -> Iterator[list]:
    group, size = [], 0
    for table in tables:
        group.append(table)
        if (size := size + table.nbytes) >= _GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


@contextmanager
def _refusing_mixed_types() -> Iterator[None]:
    try:
        yield
    except (*_FAULTS, OverflowError, UnicodeError) as error:
        raise InputError(
            f"A kept column has values that no one type of Parquet holds ({first_line(error)}). "
            "Write JSON Lines or, to predict, leave it out of --keep-columns."
        ) from error
