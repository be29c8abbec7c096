"""A data frame as an input, read as a file with the same cells would be."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dask_sk.errors import InputError
from dask_sk.frames import column_names, pieces
from dask_sk.readers.batches import batch_rows
from dask_sk.readers.columns import choose_columns
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import Source
from dask_sk.registry import READERS


@dataclass(frozen=True, eq=False)
class FrameSource(Source):
    frame: Any = None

    @classmethod
    def of(cls, frame: Any) -> "FrameSource":
        if column_names(frame) is None:
            raise InputError(f"An input must be a path or a data frame, not {frame!r:.60}.")
        return cls(None, "", "The data frame", frame=frame)


def format_of(source: Source) -> Format:
    return Format(_read_frame) if isinstance(source, FrameSource) else READERS[str(source.format)]


def _read_frame(source: Any, request: Request) -> Iterator[Row]:
    names = column_names(source.frame) or []
    columns = choose_columns(list(map(str, names)), source.name, request)
    for piece in pieces(source.frame, [names[at] for at in columns.used]):
        pairs = zip(columns.used, piece, strict=True)
        values = {at: [v if type(v) is str else _plain(v) for v in some] for at, some in pairs}
        try:
            yield from batch_rows(values, columns, source.name, request)
        except UnicodeError as error:
            raise InputError(
                f"{source.name} holds bytes that are not {error.args[0]} text. Decode them, or "
                "give their encoding."
            ) from None


def _plain(value: Any) -> Any:
    """pandas holds any object, such as NumPy's arrays and numbers."""
    if isinstance(value, tuple | set | frozenset):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else value
