"""Parquet files, a batch of rows at a time."""

from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any

from dask_sk.errors import DaskSKError, InputError
from dask_sk.readers.cells import cell_labels, cell_text
from dask_sk.readers.columns import Columns, choose_columns
from dask_sk.readers.messages import first_line, quoted
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import Source, open_bytes

_BATCH_BYTES = 1 << 23
_MOST_BATCH_ROWS = 2048


def read_parquet(source: Source, request: Request) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    with open_bytes(source) as stream:
        try:
            # Without a buffer size, a row group's whole column is read at once.
            file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            names = file.schema_arrow.names
            columns = choose_columns(names, source.name, request)
            wanted, lists = [names[at] for at in columns.used], columns.list_column(request)
            for batch in file.iter_batches(_batch_rows(file), columns=wanted, use_threads=False):
                cells = {
                    at: _texts(
                        batch, names[at], source, request, cell_labels if at == lists else cell_text
                    )
                    for at in columns.used
                }
                for row in _rows(cells, columns):
                    request.position.number += 1
                    yield row
            pyarrow.default_memory_pool().release_unused()
        except DaskSKError:
            raise
        except (pyarrow.ArrowException, OSError, KeyError) as error:
            raise InputError(
                f"{source.name} is not a whole Parquet file ({first_line(error)}). "
                "Copy it again, or give its real format with --input-format."
            ) from error
        except UnicodeError as error:
            raise InputError(
                f"{source.name} holds bytes that are not {request.options.encoding or 'UTF-8'} "
                "text. If they are in a binary column, give their encoding with --encoding."
            ) from error


def _batch_rows(file: Any) -> int:
    """Fewer rows at a time where the documents are long."""
    groups = (file.metadata.row_group(at) for at in range(file.num_row_groups))
    row_bytes = max((g.total_byte_size // g.num_rows for g in groups if g.num_rows), default=1)
    return max(1, min(_MOST_BATCH_ROWS, _BATCH_BYTES // max(1, row_bytes)))


def _texts(batch: Any, name: str, source: Source, request: Request, convert: Callable) -> list:
    where = f"{source.name}, column {quoted(name)},"
    encoding = request.options.encoding or "utf-8-sig"
    return [
        value
        if type(value) is str
        else convert(value.decode(encoding) if type(value) is bytes else value, where)
        for value in batch.column(name).to_pylist()
    ]


def _rows(cells: dict[int, list], columns: Columns) -> Iterator[Row]:
    texts = map(" ".join, zip(*(cells[at] for at in columns.text), strict=True))
    others = (columns.label, columns.id, columns.domain, columns.group, columns.weight)
    labels, *rest = (repeat(None) if at is None else cells[at] for at in others)
    flags = [zip(repeat(name), cells[at]) for name, at in columns.indicators]
    return zip(texts, zip(*flags, strict=True) if flags else labels, *rest, strict=False)


PARQUET = Format(read_parquet, (".parquet", ".pq"), b"PAR1")
