"""Paths, URLs, texts and data frames as users give them."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeGuard


class Frame(Protocol):
    """A data frame of pandas, polars, Arrow or dask."""

    @property
    def columns(self) -> Any: ...


class Series(Protocol):
    """A data frame's column, or an array."""

    @property
    def shape(self) -> Any: ...


Texts = Iterable[str] | Series | Frame
Place = str | os.PathLike[str]
Input = Place | Frame
Inputs = Input | Sequence[Input]


def is_place(given: object) -> TypeGuard[Place]:
    return isinstance(given, str | os.PathLike)


def paths_of(inputs: Inputs | Sequence[Inputs]) -> list[Input]:
    """Inputs that were given alone or in lists."""
    if isinstance(inputs, list | tuple):
        return [path for each in inputs for path in paths_of(each)]
    return [inputs]  # type: ignore[list-item]
