"""Data frames and their columns: of pandas, polars, Arrow, dask, and whatever narwhals knows."""

import re
from collections.abc import Iterator
from typing import Any

from dask_sk.errors import InputError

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
    """Of a frame, and for anything else None."""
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
