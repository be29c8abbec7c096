"""Where a JSON file keeps its documents: in an array, or in one of pandas' layouts."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from dask_sk.errors import InputError
from dask_sk.messages import listed, quoted
from dask_sk.readers.columns import names_text
from dask_sk.readers.records import Request


def documents(events: Callable[[], Iterator], name: str, request: Request) -> Iterable[Any]:
    """A JSON file's documents. ``events`` parses it from the top. Only an array is streamed."""
    import ijson

    if next(events())[0] == "start_array":
        return ijson.items(ijson.parse(events()), "item")
    starts = (path for path, event, _ in ijson.parse(events()) if event == "start_map")
    items = {path for path in starts if path.endswith(".item") and path.count(".item") == 1}
    if len(arrays := sorted(items - {"schema.fields.item"})) != 1:
        return _laid_out(next(ijson.items(ijson.parse(events()), "")), name, request)
    request.report.note(f"The documents are the array {quoted(arrays[0].removesuffix('.item'))}.")
    return ijson.items(ijson.parse(events()), arrays[0])


def _laid_out(whole: dict[str, Any], name: str, request: Request) -> Iterable[Any]:
    lists = {key: value for key, value in whole.items() if isinstance(value, list)}
    texts = [key for key in lists if names_text([key], request)]
    if whole and all(isinstance(each, dict) for each in whole.values()):
        by_row = all(map(str.isdecimal, whole)) or names_text(next(iter(whole.values())), request)
        return whole.values() if by_row and not names_text(whole, request) else _by_index(whole)
    if isinstance(whole.get("text"), str):
        return [whole]
    if lists.keys() >= {"columns", "data"}:
        return _named(lists["data"], list(map(str, lists["columns"])), name)
    if texts and len(lists) > 1 and dict not in map(type, lists[texts[0]]):
        # A list of another length than the texts' is no column.
        columns = {key: each for key, each in lists.items() if len(each) == len(lists[texts[0]])}
        return _named(map(list, zip(*columns.values(), strict=True)), list(columns), name)
    if len(lists) == 1:
        return lists.popitem()[1]
    raise InputError(
        f"{name} holds {f'several arrays ({listed(lists)})' if lists else 'no array of documents'}"
        '. Save the documents as one array of objects (orient="records" in pandas).'
    )


def _named(rows: Iterable[Any], columns: list[str], name: str) -> Iterator[dict[str, Any]]:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or not len(row) == len(columns) == len(set(columns)):
            raise InputError(
                f"{name}, item {number}, is not a list with a value for each of the columns "
                f"{listed(columns)}, or two of those have one name. Save the table again."
            )
        yield dict(zip(columns, row, strict=True))


def _by_index(columns: dict[str, dict[str, Any]]) -> Iterable[dict[str, Any]]:
    """pandas' default layout. A row's values are those under one key, in whatever order."""
    rows: dict[str, dict[str, Any]] = {}
    for name, column in columns.items():
        for key, value in column.items():
            rows.setdefault(key, {})[name] = value
    return rows.values()
