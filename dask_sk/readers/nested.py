"""Values inside objects and lists, which are named by paths such as ``a.b[0].c``."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from dask_sk.readers.columns import name_key

ABSENT: Any = object()
_LONGEST_PATH = 1000
_INDEX = re.compile(r"\[(\d+)\]|\[\*?\]")


def flattened(fields: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Make the fields of inner objects fields of the outer one, such as ``review.body``."""
    flat = {}
    for key, value in fields.items():
        if isinstance(value, dict) and len(prefix) + len(key) < _LONGEST_PATH:
            flat.update(flattened(value, f"{prefix}{key}."))
            # Such as spaCy's {"GOOD": 1.0, "BAD": 0.0}, which is one label's cell too.
            if all(isinstance(each, int | float) for each in value.values()):
                flat[prefix + key] = value
        else:
            flat[prefix + key] = value
    return flat


def reach(fields: dict[str, Any], path: str) -> Any:
    """What a path leads to in flattened fields, however it is spelled, or else `ABSENT`."""
    return fields[path] if path in fields else _reach(fields, _dotted(path))


def leads_somewhere(path: str, samples: Iterable[dict[str, Any]]) -> bool:
    """Whether any sample has this path, looking at the first item of each list."""
    return any(_reach(each, _dotted(path, first=True)) is not ABSENT for each in samples)


@cache
def _dotted(path: str, first: bool = False) -> str:
    """A path with each index as a dotted step or, if ``first``, as the step 0."""
    dotted = name_key(_INDEX.sub(lambda index: f".{index[1]}" if index[1] else "", path))
    return re.sub(r"\.\d+(?![^.])", ".0", dotted) if first else dotted


def _reach(fields: dict[str, Any], path: str) -> Any:
    for key, value in fields.items():
        if (key := name_key(key)) == path:
            return value
        if isinstance(value, list) and path.startswith(f"{key}."):
            return _through(value, path[len(key) :])
    return ABSENT


def _through(items: list, path: str) -> Any:
    """Follow a path into a list. With no index it takes every item, as one value if they agree."""
    step = path.split(".")[1]
    if step.isdecimal():
        chosen, rest = items[int(step) : int(step) + 1], path[len(step) + 1 :]
        return _reach(flattened({"": chosen[0]}), rest) if chosen else ABSENT
    found = [each for item in items if (each := _reach(flattened({"": item}), path)) is not ABSENT]
    if all(each == found[0] for each in found):
        return found[0] if found else ABSENT
    return [value for each in found for value in (each if isinstance(each, list) else [each])]
