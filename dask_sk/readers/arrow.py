"""Parquet, Arrow and Feather files, a batch of rows at a time."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import takewhile
from typing import IO, Any

from dask_sk.errors import DaskSKError, InputError
from dask_sk.messages import first_line
from dask_sk.readers.columns import choose_columns, name_key
from dask_sk.readers.frames import batch_rows
from dask_sk.readers.keeping import Keeper
from dask_sk.readers.nested import flattened
from dask_sk.readers.objects import object_rows
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import Source, open_bytes

_BATCH_BYTES = 1 << 23
_MOST_BATCH_ROWS = 2048
_FILE_SIGNATURE, _STREAM_SIGNATURE, _OLD_SIGNATURE = b"ARROW1", b"\xff\xff\xff\xff", b"FEA1"


def read_parquet(source: Source, request: Request) -> Iterator[Row]:
    import pyarrow.parquet

    with open_bytes(source) as stream, _arrow_errors(source, "Parquet"):
        # Without a buffer size, a row group's whole column is read at once.
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        widest = max((g.total_byte_size // max(g.num_rows, 1) for g in groups), default=1)
        batches = partial(file.iter_batches, _batch_rows(widest), use_threads=False)
        yield from _rows(file.schema_arrow, batches, source, request)


def read_arrow(source: Source, request: Request) -> Iterator[Row]:
    with open_bytes(source) as stream, _arrow_errors(source, "Arrow"):
        schema, batches = _open_arrow(stream)
        yield from _rows(schema, lambda columns: _cut(batches), source, request)


def _open_arrow(stream: IO[bytes]) -> tuple[Any, Iterator[Any]]:
    import pyarrow.feather

    start = stream.read(len(_FILE_SIGNATURE))
    stream.seek(0)
    if start == _FILE_SIGNATURE:
        file = pyarrow.ipc.open_file(stream)
        return file.schema, map(file.get_batch, range(file.num_record_batches))
    if start.startswith(_OLD_SIGNATURE):
        return (table := pyarrow.feather.read_table(stream)).schema, iter(table.to_batches())
    return (reader := pyarrow.ipc.open_stream(stream)).schema, iter(reader)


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
def _arrow_errors(source: Source, kind: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
        pyarrow.default_memory_pool().release_unused()
    except DaskSKError:
        raise
    except (pyarrow.ArrowException, OSError, KeyError, ValueError) as error:
        raise InputError(
            f"{source.name} is not a whole {kind} file ({first_line(error)}). "
            "Copy it again, or give its real format with --input-format."
        ) from error


def _rows(schema: Any, batches: Callable, source: Source, request: Request) -> Iterator[Row]:
    """The columns are the file's own, and the folders' ``name=value``."""
    own, classes = set(map(name_key, schema.names)), _class_names(schema)
    folders = {k: v for k, v in partition_of(source.path).items() if name_key(k) not in own}
    names, options = [*schema.names, *folders], request.options
    if request.keeper:
        batches = _keeping(batches, schema, folders, request.keeper)
    if options.literal_labels or options.task == "regress" or options.rating_column:
        classes = {name: range(len(each)) for name, each in classes.items()}

    def values(batch: Any, name: str) -> list:
        found = [folders[name]] * len(batch) if name in folders else batch[name].to_pylist()
        return [_named(each, classes[name]) for each in found] if name in classes else found

    if any(re.search(r"[.\[]", name) and name not in names for name in request.named_columns):
        # A path leads into the values, so the rows are read as objects.
        every = (zip(*(values(b, n) for n in names), strict=True) for b in batches(columns=None))
        rows = (flattened(dict(zip(names, row, strict=True))) for some in every for row in some)
        return object_rows(request.unskipped(enumerate(rows, 1)), source.name, "row", request)
    columns = choose_columns(names, source.name, request)
    used = [names[at] for at in columns.used]
    stored = batches(columns=[name for name in used if name not in folders])
    return batch_rows(([values(b, n) for n in used] for b in stored), columns, source.name, request)


def _keeping(batches: Callable, schema: Any, folders: dict[str, str], keeper: Keeper) -> Callable:
    """The same ``batches``, which also read the kept columns and add them."""
    import pyarrow

    needed = (name for name, value in folders.items() if keeper.implied.get(name) != value)
    fields = [*schema, *((name, "string") for name in needed)]
    chosen = keeper.choose(pyarrow.schema(fields, schema.metadata)).values()

    def column(batch: Any, name: str) -> Any:
        return pyarrow.repeat(folders[name], len(batch)) if name in folders else batch[name]

    def keeping(columns: list[str] | None) -> Iterator[Any]:
        wanted = columns and [name for name in schema.names if name in {*columns, *chosen}]
        for batch in batches(columns=wanted):
            keeper.add_arrays([column(batch, name) for name in chosen])
            yield batch

    return keeping


def parquet_codec(source: Source) -> str | None:
    """How a file's first column is compressed, by the name that the writer knows."""
    import pyarrow.parquet

    with open_bytes(source) as stream, _arrow_errors(source, "Parquet"):
        about = pyarrow.parquet.read_metadata(stream)
        codec = about.row_group(0).column(0).compression if about.num_row_groups else None
    return "none" if codec == "UNCOMPRESSED" else codec


def _class_names(schema: Any) -> dict[str, Any]:
    """The class names of each column that Hugging Face's datasets wrote from a ClassLabel."""
    about = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = (about.get("info", {}).get("features") or {}).items()
    inner = {k: v[0] if isinstance(v, list) else v.get("feature", v) for k, v in features}
    return {k: v.get("names") or () for k, v in inner.items() if v.get("_type") == "ClassLabel"}


def _named(value: Any, names: Sequence) -> Any:
    """The name of a class number, or of each in a list. The number -1 is no label."""
    if isinstance(value, list):
        return [_named(each, names) for each in value]
    if type(value) is not int or value >= len(names):
        return value
    return names[value] if value >= 0 else None


def partition_of(path: str) -> dict[str, str]:
    """The columns that Hive and Spark write as the folders around a file, always as text."""
    around = reversed(posixpath.dirname(path).split("/"))
    folders = {name.partition("=")[0]: name for name in takewhile(lambda name: "=" in name, around)}
    if not folders:
        return {}
    import pyarrow.dataset

    hive = pyarrow.dataset.HivePartitioning(pyarrow.schema(dict.fromkeys(folders, "string")))
    found = pyarrow.dataset.get_partition_keys(hive.parse("/".join([*folders.values(), ""])))
    return {name: found.get(name) or "" for name in reversed(folders)}


PARQUET = Format(read_parquet, (".parquet", ".pq"), (b"PAR1",))
_ARROW_SIGNATURES = (_FILE_SIGNATURE, _STREAM_SIGNATURE, _OLD_SIGNATURE)
ARROW = Format(read_arrow, (".arrow", ".arrows", ".feather", ".ipc"), _ARROW_SIGNATURES)
