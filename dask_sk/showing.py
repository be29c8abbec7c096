"""Text made fit for a message: short, with no escape code, and no secret in a URL."""

import re
from collections.abc import Iterable

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
# A query has a "=", which tells it from the wildcard "?". Closing punctuation is not part of it.
_QUERY = re.compile(r"""(://[^\s?]*)\?[^\s'"]*=[^\s'"]*?(?=[.,:;)]*(?:[\s'"]|$))""")


def printable(text: str, but: str = "") -> str:
    """With every control character replaced, but line feeds and these."""
    return _CONTROL.sub(lambda found: found[0] if found[0] in but else "\ufffd", text)


def without_secrets(text: object) -> str:
    """With the user, the password and the query taken out of every URL."""
    return _QUERY.sub(r"\1", _CREDENTIALS.sub("", str(text)))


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
