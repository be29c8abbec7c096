"""Rows that name their own fields: JSON objects and .review entries."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from dask_sk.errors import InputError
from dask_sk.messages import listed
from dask_sk.readers.columns import choose_columns, name_key
from dask_sk.readers.nested import ABSENT, leads_somewhere, reach
from dask_sk.readers.records import Request, Row

HEAD_OBJECTS = 1000
_HEAD_CHARACTERS = 1 << 23

# An object's number, which counts lines or items, and its fields.
Numbered = tuple[int, dict[str, Any]]


def object_rows(
    objects: Iterable[Numbered], name: str, unit: str, request: Request, first: int = HEAD_OBJECTS
) -> Iterator[Row]:
    """Read objects as a table whose columns are the fields of the ``first`` of them."""
    objects = iter(objects)
    if not (head := _head(objects, first)):
        return
    samples = [fields for _, fields in head]
    paths = [path for path in request.named_columns if leads_somewhere(path, samples)]
    # Each field once, however later objects and options spell it.
    names, keys = list(samples[0]), set(map(name_key, samples[0]))
    later = {name_key(name): name for name in [*paths, *chain(*samples)]}
    names += [name for key, name in later.items() if key not in keys]
    columns = choose_columns(names, name, request)
    used = [(at, names[at], columns.converter(at)) for at in columns.used]
    texts, request.position.unit = [names[at] for at in columns.text], unit
    blank: list = [None] * (columns.used[-1] + 1)
    usual = {key for fields in samples if _has(fields, texts) for key in fields}
    for number, fields in chain(head, objects):
        cells, request.position.number = blank.copy(), number
        for at, key, convert in used:
            if type(value := fields.get(key)) is not str:
                value = reach(fields, key)
                value = convert(None if value is ABSENT else value, f"{name}, {unit} {number},")
            cells[at] = value
        if texts[0] not in fields and not _has(fields, texts):
            if others := [k for k, v in fields.items() if k not in usual and type(v) is str]:
                raise InputError(
                    f"{name}, {unit} {number}, lacks the field {listed(texts)}, and has "
                    f"{listed(others)}. If that is its text, repeat --text-column to add it. "
                    f"{request.position.remedy}"
                )
            yield None, *columns.pick(cells)[1:]
        else:
            yield columns.pick(cells)


def _has(fields: dict[str, Any], names: list[str]) -> bool:
    return any(reach(fields, name) is not ABSENT for name in names)


def _head(objects: Iterator[Numbered], most: int) -> list[Numbered]:
    head, characters = [], 0
    for number, fields in objects:
        head.append((number, fields))
        characters += sum(len(value) for value in fields.values() if isinstance(value, str))
        if len(head) == most or characters > _HEAD_CHARACTERS:
            break
    return head
