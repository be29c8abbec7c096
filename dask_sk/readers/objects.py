"""Rows that name their own fields: JSON objects and .review entries."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from dask_sk.readers.cells import cell_labels, cell_text
from dask_sk.readers.columns import choose_columns, name_key
from dask_sk.readers.doubts import Doubt
from dask_sk.readers.messages import listed
from dask_sk.readers.nested import ABSENT, paths_found, reach
from dask_sk.readers.records import Request, Row

_HEAD_OBJECTS = 1000
_HEAD_CHARACTERS = 1 << 23

# An object's number, which counts lines or items, and its fields.
Numbered = tuple[int, dict[str, Any]]


def object_rows(
    objects: Iterable[Numbered], name: str, unit: str, request: Request
) -> Iterator[Row]:
    """Read objects as a table whose columns are the fields of the first of them."""
    objects = iter(objects)
    head = _head(objects)
    if not head:
        return
    names = _field_names(head)
    names += paths_found(request.options.named_columns, names, [fields for _, fields in head])
    columns = choose_columns(names, name, request)
    used, texts = [(at, names[at]) for at in columns.used], [names[at] for at in columns.text]
    lists, request.position.unit = columns.list_column(request), unit
    for number, fields in chain(head, objects):
        cells, request.position.number = {}, number
        for at, key in used:
            if type(value := fields.get(key)) is not str:
                where, value = f"{name}, {unit} {number},", reach(fields, key)
                if key == texts[0] and all(reach(fields, each) is ABSENT for each in texts):
                    request.doubts.add(Doubt.MISSING_TEXT, where, listed(texts))
                convert = cell_labels if at == lists else cell_text
                value = convert(None if value is ABSENT else value, where)
            cells[at] = value
        yield columns.pick(cells)


def _head(objects: Iterator[Numbered]) -> list[Numbered]:
    head, characters = [], 0
    for number, fields in objects:
        head.append((number, fields))
        characters += sum(len(value) for value in fields.values() if isinstance(value, str))
        if len(head) == _HEAD_OBJECTS or characters > _HEAD_CHARACTERS:
            break
    return head


def _field_names(head: list[Numbered]) -> list[str]:
    """Each field once, however later objects spell it."""
    names = list(head[0][1])
    keys = set(map(name_key, names))
    for name in dict.fromkeys(name for _, fields in head for name in fields):
        if name_key(name) not in keys:
            keys.add(name_key(name))
            names.append(name)
    return names
