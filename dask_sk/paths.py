"""Paths and URLs as users give them."""

import os
from collections.abc import Sequence

Place = str | os.PathLike[str]
Inputs = Place | Sequence[Place]


def paths_of(inputs: Inputs | Sequence[Inputs]) -> list[Place]:
    """Paths that were given alone or in lists."""
    if isinstance(inputs, list | tuple):
        return [path for each in inputs for path in paths_of(each)]
    return [inputs]  # type: ignore[list-item]
