"""Where a JSON file keeps its documents: in an array, or in one of pandas' layouts."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any

from dask_sk.errors import InputError
from dask_sk.readers.columns import names_text
from dask_sk.readers.messages import listed, quoted
from dask_sk.readers.records import Request

_OBJECT, _ARRAY, _STRING = "start_map", "start_array", "string"
_MOST_MEMBERS, _MOST_FIELDS = 2000, 500

# It starts the parser's events again from the top of the file.
Events = Callable[[], Iterator[tuple[str, Any]]]


class _Outline:
    """The shape of a file that is one object. A value's kind is its first event."""

    def __init__(self, events: Iterable[tuple[str, str, Any]]) -> None:
        self.kinds: dict[str, str] = {}
        self.inner: dict[str, dict[str, str]] = {}  # the first fields of members that are objects
        arrays: dict[str, dict[str, None]] = {_OBJECT: {}, _STRING: {}}
        member = ""
        for (prefix, event, key), (path, kind, _) in pairwise(events):
            if event == "map_key" and not prefix:
                self.kinds[member := key] = kind
                if len(self.inner) == _MOST_MEMBERS:
                    break
            elif event == "map_key" and prefix == member:
                fields = self.inner.setdefault(member, {})
                if len(fields) < _MOST_FIELDS:
                    fields[key] = kind
            if kind in arrays and path.endswith(".item") and path.count(".item") == 1:
                arrays[kind][path.removesuffix(".item")] = None
        self.has_objects = bool(arrays[_OBJECT])
        self.arrays = list(arrays[_OBJECT] or arrays[_STRING])

    @property
    def is_grid(self) -> bool:
        """Whether all the members are objects, and have a field in common."""
        fields = [set(each) for each in self.inner.values()] or [set()]
        return set(self.kinds.values()) == {_OBJECT} and bool(set.intersection(*fields))


def documents(events: Events, name: str, request: Request) -> Iterator[Any]:
    import ijson

    def at(prefix: str) -> Iterator[Any]:
        return ijson.items(ijson.parse(events()), prefix)

    def has_text(kinds: dict[str, str], kind: str) -> bool:
        return names_text([key for key in kinds if kinds[key] == kind], request)

    if next(events())[0] == _ARRAY:
        return at("item")
    outline = _Outline(ijson.parse(events()))
    kinds, arrays = outline.kinds, outline.arrays
    if kinds.get("schema") == _OBJECT and kinds.get("data") == _ARRAY:
        return at("data.item")
    if kinds.get("columns") == kinds.get("data") == _ARRAY and "data" not in arrays:
        return _named(at("data.item"), list(map(str, at("columns.item"))), name)
    if outline.is_grid:
        by_column = has_text(kinds, _OBJECT)
        by_row = has_text(next(iter(outline.inner.values())), _STRING)
        if not arrays or (len(kinds) > 1 and (by_column or by_row)):
            if not by_column and (by_row or all(map(str.isdecimal, kinds))):
                return (row for _, row in ijson.kvitems(ijson.parse(events()), ""))
            return _by_index(next(at("")))
    if not outline.has_objects and kinds.get("text") == _STRING:
        return at("")
    if not outline.has_objects and has_text(kinds, _ARRAY) and [*kinds.values()].count(_ARRAY) > 1:
        return _by_position(next(at("")), request)
    if len(arrays) != 1:
        problem = f"several arrays ({listed(arrays)})" if arrays else "no array of documents"
        raise InputError(
            f"{name} holds {problem}. Save the documents as one array of objects "
            '(orient="records" in pandas), or as JSON Lines.'
        )
    request.report.note(f"The documents are the array {quoted(arrays[0])}.")
    return at(f"{arrays[0]}.item")


def _named(rows: Iterator[Any], columns: list[str], name: str) -> Iterator[dict[str, Any]]:
    """pandas' split layout."""
    if len(set(columns)) < len(columns):
        raise InputError(f"{name} has two columns of one name, in {listed(columns)}. Rename one.")
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(columns):
            raise InputError(
                f"{name}, item {number}, is not a list with a value for each of the "
                f"{len(columns)} columns. Mend it, or save the table again."
            )
        yield dict(zip(columns, row, strict=True))


def _by_index(columns: dict[str, dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """pandas' default layout. A row's values are those under one key, in whatever order."""
    rows: dict[str, dict[str, Any]] = {}
    for name, column in columns.items():
        for key, value in column.items():
            rows.setdefault(key, {})[name] = value
    return iter(rows.values())


def _by_position(members: dict[str, Any], request: Request) -> Iterator[dict[str, Any]]:
    """A list for each column. One of another length than the texts' is something else."""
    lists = {name: value for name, value in members.items() if isinstance(value, list)}
    rows = next(len(lists[name]) for name in lists if names_text([name], request))
    columns = {name: value for name, value in lists.items() if len(value) == rows}
    if others := [name for name in lists if name not in columns]:
        request.report.note(f"Passed over {listed(others)}: not {rows:,} values, one a document.")
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
