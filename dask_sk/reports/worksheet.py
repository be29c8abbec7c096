"""A file for a person to fill in: texts, an empty column for their labels, and suggestions."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from dask_sk.errors import InputError, without_secrets
from dask_sk.options.paths import Input, Place
from dask_sk.readers import Reading, ReadOptions
from dask_sk.readers.columns import name_key
from dask_sk.readers.keeping import Keeper
from dask_sk.readers.worksheets import SUGGESTED, UnfilledError, guarded
from dask_sk.reports.destinations import check_output, is_standard_output
from dask_sk.reports.output_formats import named_format
from dask_sk.reports.writers import open_rows
from dask_sk.storage.folder import Folder

_GIVEN = "given_label"


class Suggestion(NamedTuple):
    """One label for each row, as `Names` gives them."""

    labels: Sequence[Any]
    probabilities: Sequence[float] | None = None


def check_worksheet(
    output: Place | None, inputs: Sequence[Input], *folders: Place | None, flag: str = "--output"
) -> None:
    """As `check_output`, and refuse to replace any file but a worksheet that is still blank."""
    check_output(output, inputs, *folders, flag=flag)
    named_format(output, None, flag)
    if output is not None and not is_standard_output(output) and _may_hold_labels(output):
        raise InputError(
            f"{flag} would replace {without_secrets(output)}, which may hold labels that someone "
            "has filled in. Give another name, or delete the file."
        )


def _may_hold_labels(output: Place) -> bool:
    if (place := Folder.at(output)).is_local:
        exists = os.path.isfile(place.url) and os.path.getsize(place.url) > 0
    else:
        url, _, name = place.url.rpartition("/")
        exists = Folder(url).has(name)
    if not exists:
        return False
    with suppress(InputError):
        try:
            next(iter(Reading(output, ReadOptions(), "required")))
        except UnfilledError:
            return False
    return True


def write_worksheet(
    output: Place | None,
    remembered: Mapping[str, Any],
    ids: Sequence[str],
    texts: Sequence[str],
    suggestions: Sequence[Suggestion],
    given: Sequence[Any] | None = None,
) -> None:
    """Write rows with one or more suggestions, the likeliest first, and any labels ``given``.

    The text and the label are named as the training corpus's ``remembered`` columns were.
    """
    how = named_format(output, None)
    columns: dict[str, tuple[type, Sequence]] = {
        "id": (str, ids),
        _name("text", remembered): (str, list(map(guarded, texts)) if how.delimiter else texts),
        _name("label", remembered): (str, [None] * len(ids)),
    }
    for rank, (labels, probabilities) in enumerate(suggestions, 1):
        columns[SUGGESTED.format(rank)] = str, list(map(str, labels))
        if probabilities is not None:
            columns[f"probability_{rank}"] = float, [round(float(p), 4) for p in probabilities]
    if given is not None:
        columns[_GIVEN] = str, list(map(str, given))
    kinds = {name: kind for name, (kind, _) in columns.items()}
    with open_rows(output, how, Keeper((), {}), kinds) as write:
        write([{}] * len(ids), [list(values) for _, values in columns.values()])


def _name(role: str, remembered: Mapping[str, Any]) -> str:
    """The name of a role's column in training, if it had one that cannot be mistaken here."""
    name, *others = remembered.get(role) or [role]
    key, ours = name_key(name), ("id", "text", "label", name_key(_GIVEN))
    is_taken = key in ours or key.rstrip("0123456789") in ("", "suggested", "probability")
    return role if others or is_taken else name
