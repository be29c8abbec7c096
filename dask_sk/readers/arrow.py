"""Parquet, Arrow and Feather files, a batch of rows at a time."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile
from typing import IO, Any

from dask_sk.errors import DaskSKError, InputError
from dask_sk.readers.batches import batch_rows
from dask_sk.readers.columns import Columns, choose_columns, name_key, usual_labels
from dask_sk.readers.doubts import Doubt
from dask_sk.readers.messages import first_line, listed
from dask_sk.readers.nested import ABSENT, flattened, paths_found, reach
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import Source, open_bytes

_BATCH_BYTES = 1 << 23
_MOST_BATCH_ROWS = 2048
_FILE_SIGNATURE, _STREAM_SIGNATURE, _OLD_SIGNATURE = b"ARROW1", b"\xff\xff\xff\xff", b"FEA1"

# Given the columns that are wanted, a file's batches.
Batches = Callable[[list[str]], Iterator[Any]]


def read_parquet(source: Source, request: Request) -> Iterator[Row]:
    import pyarrow.parquet

    with open_bytes(source) as stream, _arrow_errors(source, "Parquet", request):
        # Without a buffer size, a row group's whole column is read at once.
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        size = _batch_rows(
            max((g.total_byte_size // max(g.num_rows, 1) for g in groups), default=1)
        )
        yield from _rows(
            file.schema_arrow,
            lambda wanted: file.iter_batches(size, columns=wanted, use_threads=False),
            source,
            request,
        )


def read_arrow(source: Source, request: Request) -> Iterator[Row]:
    with open_bytes(source) as stream, _arrow_errors(source, "Arrow", request):
        schema, batches = _open_arrow(stream)
        yield from _rows(schema, lambda _: _cut(batches), source, request)


def _open_arrow(stream: IO[bytes]) -> tuple[Any, Iterator[Any]]:
    import pyarrow.feather

    start = stream.read(len(_FILE_SIGNATURE))
    stream.seek(0)
    if start == _FILE_SIGNATURE:
        file = pyarrow.ipc.open_file(stream)
        return file.schema, map(file.get_batch, range(file.num_record_batches))
    is_old = start.startswith(_OLD_SIGNATURE)
    reader = (
        pyarrow.feather.read_table(stream).to_reader()
        if is_old
        else pyarrow.ipc.open_stream(stream)
    )
    return reader.schema, iter(reader)


def _cut(batches: Iterator[Any]) -> Iterator[Any]:
    for batch in batches:
        # These formats are memory as it stood, so damage would otherwise be a crash.
        batch.validate(full=True)
        size = _batch_rows(batch.nbytes // max(batch.num_rows, 1))
        yield from (batch.slice(at, size) for at in range(0, batch.num_rows, size))


def _batch_rows(row_bytes: int) -> int:
    """Fewer rows at a time where the documents are long."""
    return max(1, min(_MOST_BATCH_ROWS, _BATCH_BYTES // max(1, row_bytes)))


@contextmanager
def _arrow_errors(source: Source, kind: str, request: Request) -> Iterator[None]:
    import pyarrow

    try:
        yield
        pyarrow.default_memory_pool().release_unused()
    except DaskSKError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{source.name} holds bytes that are not {request.options.encoding or 'UTF-8'} "
            "text. If they are in a binary column, give their encoding with --encoding."
        ) from error
    except (pyarrow.ArrowException, OSError, KeyError, ValueError) as error:
        raise InputError(
            f"{source.name} is not a whole {kind} file ({first_line(error)}). "
            "Copy it again, or give its real format with --input-format."
        ) from error


def _rows(schema: Any, batches: Batches, source: Source, request: Request) -> Iterator[Row]:
    """The columns are the file's own, the paths inside those, and the folders' ``name=value``."""
    inner = {field.name: flattened({field.name: _example(field.type)}) for field in schema}
    names = [
        *schema.names,
        *(path for each in inner.values() for path in each if path not in inner),
    ]
    names += paths_found(request.options.named_columns, names, list(inner.values()))
    own = set(map(name_key, names))
    folders = {k: v for k, v in _partition(source).items() if name_key(k) not in own}
    columns = _choose(names, list(folders), source, request)
    used = {at: columns.names[at] for at in columns.used}
    roots = {at: _root(name, inner) for at, name in used.items() if name not in folders}
    for batch in batches(list(dict.fromkeys(roots.values()))):
        values = {at: [folders[name]] * len(batch) for at, name in used.items() if at not in roots}
        for at, root in roots.items():
            values[at] = _values(batch.column(root).to_pylist(), root, used[at])
        yield from batch_rows(values, columns, source.name, request)


def _example(kind: Any) -> Any:
    """A value with the shape of a type, in which a path can be tried."""
    from pyarrow import types

    if types.is_struct(kind):
        return {field.name: _example(field.type) for field in kind}
    is_list = types.is_nested(kind) and hasattr(kind, "value_type")
    return [_example(kind.value_type)] if is_list else ""


def _root(path: str, inner: dict[str, dict[str, Any]]) -> str:
    """The file's column that holds this path."""
    holders = (k for k, each in inner.items() if path in each or paths_found([path], [], [each]))
    return path if path in inner else next(holders)


def _values(values: list, root: str, path: str) -> list:
    if path == root:
        return values
    reached = (reach(flattened({root: value}), path) for value in values)
    return [None if value is ABSENT else value for value in reached]


def _partition(source: Source) -> dict[str, str]:
    """The columns that Hive and Spark write as the folders around a file, always as text."""
    around = reversed(posixpath.dirname(source.path).split("/"))
    folders = {name.partition("=")[0]: name for name in takewhile(lambda name: "=" in name, around)}
    if not folders:
        return {}
    import pyarrow.dataset

    hive = pyarrow.dataset.HivePartitioning(pyarrow.schema(dict.fromkeys(folders, "string")))
    found = pyarrow.dataset.get_partition_keys(hive.parse("/".join([*folders.values(), ""])))
    return {name: found.get(name) or "" for name in reversed(folders)}


def _choose(names: list[str], folders: list[str], source: Source, request: Request) -> Columns:
    """A folder's name is the label in place of a file's usual column only if it is ``label``."""
    options, own, both = request.options, usual_labels(names), usual_labels(names + folders)
    is_open = request.labels != "ignored" and not (options.label_column or options.rating_column)
    if is_open and len(own) == 1 < len(both):
        choice = f"of {listed((names + folders)[at] for at in both)} the first is read"
        request.doubts.add(Doubt.SEVERAL_LABELS, source.name, choice)
        request = replace(request, options=replace(options, label_column=names[own[0]]))
    return choose_columns(names + folders, source.name, request)


PARQUET = Format(read_parquet, (".parquet", ".pq"), (b"PAR1",))
ARROW = Format(
    read_arrow,
    (".arrow", ".arrows", ".feather", ".ipc"),
    (_FILE_SIGNATURE, _STREAM_SIGNATURE, _OLD_SIGNATURE),
)
