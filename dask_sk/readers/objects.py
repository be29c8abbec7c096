"""Rows that name their own fields: JSON objects and .review entries."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from dask_sk.errors import InputError
from dask_sk.readers.cells import cell_labels, cell_text
from dask_sk.readers.columns import choose_columns, name_key
from dask_sk.readers.messages import listed, quoted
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
    columns = choose_columns(names, name, request)
    used = [(at, names[at]) for at in columns.used]
    text_names = [names[at] for at in columns.text]
    lists, request.position.unit = columns.list_column(request), unit
    for number, fields in chain(head, objects):
        cells, request.position.number = {}, number
        for at, key in used:
            value = fields.get(key)
            if type(value) is not str:
                where = f"{name}, {unit} {number},"
                convert = cell_labels if at == lists else cell_text
                value = _other_value(fields, key, where, text_names == [key], convert)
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


def _other_value(
    fields: dict[str, Any], key: str, where: str, needed: bool, convert: Callable
) -> Any:
    """A field that is not a string, is spelled another way in this object, or is absent."""
    if key in fields:
        return convert(fields[key], where)
    for other, value in fields.items():
        if name_key(other) == name_key(key):
            return convert(value, where)
    if needed:
        raise InputError(
            f"{where} has no field {quoted(key)} for the text, only {listed(fields) or 'nothing'}. "
            "Add the field, empty if there is no text, or choose another with --text-column."
        )
    return ""
