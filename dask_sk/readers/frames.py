"""Data frames of pandas, polars, Arrow and dask, and other tables that come a column at a time."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from dask_sk.errors import InputError
from dask_sk.messages import quoted
from dask_sk.options.registry import READERS
from dask_sk.readers.columns import Columns, choose_columns
from dask_sk.readers.keeping import Keeper
from dask_sk.readers.records import Request, Row
from dask_sk.readers.sources import Source

_PIECE_ROWS = 8192


def is_partitioned(data: Any) -> bool:
    """Whether this is a dask DataFrame or Series."""
    return hasattr(type(data), "map_partitions") and hasattr(type(data), "index")


def wrapped(data: Any) -> Any:
    """A frame or a column as narwhals has it, and for anything else None.

    Of a dask one, it gives only the columns and their types.
    """
    if type(data).__module__.partition(".")[0] in ("builtins", "numpy", "pathlib"):
        return None
    import narwhals
    import pyarrow

    data = data._meta if is_partitioned(data) else data
    data = pyarrow.chunked_array([data]) if isinstance(data, pyarrow.Array) else data
    data = pyarrow.table(data) if isinstance(data, pyarrow.RecordBatch) else data
    try:
        found = narwhals.from_native(data, allow_series=True, pass_through=True)
    except narwhals.exceptions.DuplicateError:
        raise InputError("The data frame has two columns with one name. Rename one.") from None
    kinds = narwhals.DataFrame, narwhals.LazyFrame, narwhals.Series
    return found if isinstance(found, kinds) else None


def column_names(data: Any) -> list[Any] | None:
    """A frame's column names, or None for anything that is not a frame."""
    frame = wrapped(data)
    if not hasattr(frame, "collect_schema"):
        return None
    return frame.collect_schema().names() if hasattr(frame, "collect") else list(frame.columns)


def partitions(*collections: Any) -> Iterator[tuple[Any, ...]]:
    """Each partition of dask collections that have equally many, all from one run of one graph.

    Two runs of a sample or a shuffle need not give the same rows in the same order. Optimising
    each collection alone would give it such a step of its own.
    """
    import dask

    each = (one.to_delayed(optimize_graph=len(collections) == 1) for one in collections)
    parts = list(zip(*each, strict=True))
    tasks = [set(part[0].dask.cull({part[0].key})) for part in parts[:2] + parts[2:][-1:]]
    # As after a shuffle, where each partition would otherwise run the whole of it again.
    if sum(map(len, tasks)) > len(set().union(*tasks)):
        (parts,) = dask.persist(parts)
    return (dask.compute(*part) for part in parts)


def is_shuffled(data: Any) -> bool:
    """Whether a dask collection's rows may come in another order each time that it is computed."""
    tasks = data.to_delayed(optimize_graph=False)[0].dask.get_all_dependencies()
    # A persisted partition keeps its name, but no longer draws on several others.
    names = (str(key) for key, needed in tasks.items() if len(needed) > 1)
    return any(re.search("shuffle|hash.?join", name) for name in names)


def pieces(data: Any, names: list[Any] | None = None) -> Iterator[list[list[Any]]]:
    """Runs of rows, each as a list for the column, or for each of a frame's ``names``.

    A missing value is None.
    """
    if is_partitioned(data):
        for (partition,) in partitions(data[names] if names else data):
            yield from pieces(partition, names)
        return
    whole = wrapped(data)
    whole = whole.select(names).collect() if hasattr(whole, "collect") else whole
    columns = [whole.get_column(name) for name in names] if names else [whole]
    for start in range(0, len(whole), _PIECE_ROWS):
        yield [_values(column[start : start + _PIECE_ROWS]) for column in columns]


def _values(column: Any) -> list[Any]:
    values = column.to_list()
    for at in column.is_null().to_numpy().nonzero()[0]:
        values[at] = None
    return values


def rows_of(source: Source, request: Request) -> Iterator[Row]:
    if source.frame is None:
        return READERS[str(source.format)].read(source, request)
    names = column_names(source.frame) or []
    columns = choose_columns(list(map(str, names)), source.name, request)
    if request.keeper:
        batches = _keeping(pieces(source.frame, names), columns, request.keeper)
    else:
        batches = pieces(source.frame, [names[at] for at in columns.used])
    return batch_rows(batches, columns, source.name, request)


def _keeping(batches: Iterable[list], columns: Columns, keeper: Keeper) -> Iterator[list]:
    for batch in batches:
        keeper.add_columns(columns.names, batch)
        yield [batch[at] for at in columns.used]


def batch_rows(batches: Iterable, columns: Columns, name: str, request: Request) -> Iterator[Row]:
    """The rows of batches, each of which has a list of values for every column that is used."""
    encoding, position = request.options.encoding or "utf-8-sig", request.position

    def cells(at: int, values: list[Any]) -> tuple[int, list[Any]]:
        if (kinds := set(map(type, values))) in ({str}, {int}):
            return at, values if str in kinds else list(map(str, values))
        where, convert = f"{name}, column {quoted(columns.names[at])},", columns.converter(at)
        try:
            return at, [
                v if type(v) is str else convert(_plain(v, encoding), where) for v in values
            ]
        except UnicodeError:
            raise InputError(
                f"{where} holds bytes that are not {request.options.encoding or 'UTF-8'} text. "
                "Give their encoding with --encoding."
            ) from None

    each = (columns.pick_all(dict(map(cells, columns.used, batch))) for batch in batches)
    for position.number, row in request.unskipped(enumerate(chain.from_iterable(each), 1)):
        yield row


def _plain(value: Any, encoding: str) -> Any:
    """A cell as a built-in value, since pandas holds any object, such as NumPy's arrays."""
    if isinstance(value, bytes | tuple | set | frozenset):
        return value.decode(encoding) if isinstance(value, bytes) else list(value)
    return value.tolist() if hasattr(value, "tolist") else value


def checked_texts(texts: Any, name: str = "X") -> Iterator[str]:
    """The strings of any iterable, or of a data frame's column, where a missing one is blank."""
    if wrapped(texts) is not None:
        if (names := column_names(texts)) is not None and len(names) != 1:
            raise InputError(f"{name} is a {type(texts).__name__}. Give one column of texts.")
        runs = pieces(texts, names)
        texts = ("" if text is None else text for (run,) in runs for text in run)
    if getattr(texts, "ndim", 1) == 2 and texts.shape[1] == 1:
        texts = np.asarray(texts)[:, 0]
    is_flat = isinstance(texts, Iterable) and getattr(texts, "ndim", 1) == 1
    if not is_flat or isinstance(texts, str | bytes | Mapping):
        raise InputError(f"{name} is a {type(texts).__name__}. Give a list or one column of texts.")
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"Document {number} is {text!r:.40}. Give every document as a string.")
        yield text
