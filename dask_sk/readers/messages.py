"""Pieces of the readers' messages."""

from collections.abc import Iterable


def quoted(value: object, most: int = 40) -> str:
    """A value for a message, cut short because a cell may hold a novel."""
    text = str(value)
    return repr(text if len(text) <= most else text[:most] + "...")


def listed(values: Iterable[object], most: int = 30) -> str:
    items = list(values)
    shown = ", ".join(quoted(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def first_line(error: BaseException) -> str:
    """A library's own account of an error, without the excerpts that some of them append."""
    if isinstance(status := getattr(error, "status", None), int):
        return f"the server answered {status} {getattr(error, 'message', '')}".strip()
    reason = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return reason.splitlines()[0].rstrip(".")
