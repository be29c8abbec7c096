"""Values as a message shows them: short, readable, and with no escape code."""

import re
from collections.abc import Iterable

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str, but: str = "") -> str:
    """Replace every control character, except line feeds and those in ``but``."""
    return _CONTROL.sub(lambda found: found[0] if found[0] in but else "\ufffd", text)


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


def counted(count: int, noun: str) -> str:
    """A count and its noun, as in 1 document, 2,000 documents or 3 classes."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def show_number(number: float) -> str:
    """A number to four significant digits, but with every digit before the point."""
    return f"{number:.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"


def show_bytes(size: float) -> str:
    """A size in decimal units, as ``--memory-limit 2GB`` means them."""
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:,.{0 if size >= 100 * scale else 1}f} {unit}"
    return f"{size:.0f} B"


def show_seconds(seconds: float) -> str:
    for unit, scale in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * scale:
            return f"{seconds / scale:.1f} {unit}"
    return f"{seconds:.1f} s"
