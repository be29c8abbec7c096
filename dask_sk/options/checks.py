"""The checks of options. Each takes a name and what the user gave, and returns the value."""

import io
import json
import math
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np

from dask_sk.errors import InputError
from dask_sk.inference import Ngrams
from dask_sk.inference.kernels import KERNELS

MAX_WORD_LENGTH = 12
MAX_N = 64
_MOST_SKIPPED_ROWS = 1_000_000

Check = Callable[[str, Any], Any]


def optional(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def or_auto(check: Check) -> Check:
    return lambda name, value: "auto" if str(value).lower() == "auto" else check(name, value)


def choice(name: str, value: Any, allowed: Collection[str]) -> str:
    """One of ``allowed``, typed in any letter case."""
    if str(value).lower() not in tuple(allowed):
        raise InputError(f"{name} is {value!r}, but must be one of: {', '.join(allowed)}.")
    return str(value).lower()


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or value < least or (most is not None and value > most):
        limits = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise InputError(f"{name} is {value!r}, but must be a whole number {limits}.")
    return int(value)


def true_or_false(name: str, value: Any) -> bool:
    if not isinstance(value, Integral | np.bool_) or value not in (True, False):
        raise InputError(f"{name} is {value!r}, but must be True or False.")
    return bool(value)


def kernels(name: str, value: Any) -> tuple[str, ...]:
    """One kernel's name, or several in a list or between commas."""
    given = value if isinstance(value, list | tuple) and value else [value]
    names = (part.strip() for each in given for part in str(each).split(","))
    return tuple(dict.fromkeys(choice(name, each, KERNELS) for each in names))


def ngrams(_: str, value: Any, most: int = MAX_N, usual: str = "5-8") -> Ngrams:
    """A range of n from ``(5, 8)``, ``"5-8"`` or ``5``."""
    ends = value if isinstance(value, tuple | list) else [value, value]
    if isinstance(value, str) and (typed := re.fullmatch(r" *(\d+) *(?:[-–,:] *(\d+) *)?", value)):
        ends = [int(typed[1]), int(typed[2] or typed[1])]
    whole = len(ends) == 2 and all(isinstance(end, Integral) for end in ends)
    if not whole or not 1 <= ends[0] <= ends[1] <= most:
        raise InputError(
            f"The n-gram range is {value!r}, but must be one n or a rising pair such as {usual}, "
            f"within 1-{most}."
        )
    return int(ends[0]), int(ends[1])


def number(is_valid: Callable[[float], bool], wanted: str) -> Check:
    """The check of a number, or its text. ``wanted`` says in words which are valid."""

    def check(name: str, value: Any) -> float:
        with suppress(ValueError):
            if isinstance(value, Real | str) and is_valid(float(value)):
                return float(value)
        raise InputError(f"{name} is {value!r}, but must be {wanted}.")

    return check


def up_to(most: float, usual: str) -> Check:
    return number(lambda x: 0 <= x <= most, f"a number from 0 to {most:,}, such as {usual}")


alpha = number(lambda x: 0 < x < math.inf, "a number above 0, such as 0.2, or auto")
tolerance = number(lambda x: 1e-10 <= x < 1, "a number from 1e-10 to below 1, such as 1e-4")
similarity = number(lambda x: 0 < x <= 1, "a number above 0 and at most 1, such as 0.8")
_weight = number(lambda x: 0 < x < math.inf, "a number above 0, such as 2")
gain = number(lambda x: 0 <= x < math.inf, "a gain of 0 bits or more, such as 0.002")


def word_length(name: str, value: Any) -> int:
    if (length := whole_number(name, value, least=3)) > MAX_WORD_LENGTH:
        raise InputError(
            f"{name} is {length}, and the limit is {MAX_WORD_LENGTH}, since a model has a weight "
            f"for every word, and there would be 4^{length} of them. Lower it."
        )
    return length


def size(name: str, value: Any, least: str, usual: str) -> int:
    """A number of bytes, or text such as ``"2GB"``."""
    from dask.utils import parse_bytes

    with suppress(ValueError, TypeError, OverflowError):
        if parse_bytes(value) >= parse_bytes(least):
            return parse_bytes(value)
    raise InputError(f"{name} is {value!r}, but must be {least} or more, such as {usual}.")


def place(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value).strip():
        raise InputError(f"{name} is {value!r:.40}, but must be a model's name or its folder.")
    return os.fspath(value)


def separator(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise InputError(f"{name} is {value!r}. Give what stands between the labels, such as ';'.")
    return value.strip() or " "


def class_weight(name: str, value: Any) -> str | dict[Any, float] | None:
    """``"balanced"``, or weights by label: a mapping, a JSON object, or text like ``"a=2,b=1"``."""
    if isinstance(value, str) and value.lower() in ("none", "balanced"):
        return "balanced" if value.lower() == "balanced" else None
    weights = _by_label(value) if isinstance(value, str) else value
    if not isinstance(weights, Mapping):
        raise InputError(
            f"{name} is {value!r}, but must be balanced, or weights by label such as a=2,b=1 or "
            '{"a": 2, "b": 1}.'
        )
    labels = (each.item() if isinstance(each, np.generic) else each for each in weights)
    return {label: _weight(f"{name} for {label!r}", weights[label]) for label in labels} or None


def _by_label(text: str) -> dict[str, Any] | None:
    if text.lstrip().startswith("{"):
        with suppress(ValueError):
            return json.loads(text)
    pairs = [each.rpartition("=") for each in text.split(",")]
    are_pairs = all(label.strip() for label, *_ in pairs)
    return {label.strip(): weight for label, _, weight in pairs} if are_pairs else None


def column(_: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"A column's name must be text that is not blank, not {value!r}.")
    return value


def columns(name: str, value: Any) -> str | list[str]:
    is_one = isinstance(value, str) or not isinstance(value, Sequence)
    return column(name, value) if is_one else [column(name, each) for each in value]


def label_columns(name: str, value: Any) -> str | list[str]:
    """One column's name, or a list of several. A flag that was given once is one name."""
    named = columns(name, value)
    return named[0] if isinstance(named, list) and len(named) == 1 else named


def conditions(name: str, value: Any) -> tuple[str, ...]:
    """Texts such as ``COLUMN=VALUE``, or a mapping from columns to a value or a list of them."""
    if isinstance(value, Mapping):
        value = [f"{column}={each}" for column, some in value.items() for each in listed(some)]
    for each in listed(value):
        if not isinstance(each, str) or not re.match(r"[^=]*[^=!<>\s]\s*=(?!=)", each):
            raise InputError(f"{name} is {each!r}, but must be COLUMN=VALUE, such as split=train.")
    return tuple(listed(value))


def rows(name: str, value: Any) -> frozenset[int]:
    """Row numbers, from numbers or from text such as ``"2,3"`` or ``"2-5"``."""
    found = set[int]()
    for part in (part for each in listed(value) for part in str(each).split(",")):
        ends = re.fullmatch(r" *(\d{1,15}) *(?:[-–] *(\d{1,15}) *)?", part)
        first, last = (int(ends[1]), int(ends[2] or ends[1])) if ends else (0, 0)
        if not 1 <= first <= last or len(found) + last - first >= _MOST_SKIPPED_ROWS:
            raise InputError(
                f"{name} has {part!r}, but must be up to {_MOST_SKIPPED_ROWS:,} rows' numbers, "
                "counted from 1, such as 2,3 or 2-5."
            )
        found.update(range(first, last + 1))
    return frozenset(found)


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def delimiter(name: str, value: Any) -> str:
    """One character, or a tab spelled out, since that is hard to type."""
    is_character = isinstance(value, str) and len(value) == 1 and value not in '"\r\n'
    if not is_character and value not in ("\\t", "tab"):
        raise InputError(
            f"{name} is {value!r}. Give 'tab' or one character, such as ';', "
            "that is not a quote or a line break."
        )
    return value


def encoding(name: str, value: Any) -> str:
    try:
        # Unlike codecs.lookup, this also refuses codecs that do not give text, such as hex.
        io.TextIOWrapper(io.BytesIO(), value)
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"{name} is {value!r}, which is not a text encoding. "
            "Usual ones are utf-8, cp1252, latin-1 and utf-16."
        ) from None
    return value
