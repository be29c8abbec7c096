"""Text made safe to show: with no escape code, and no secret in a URL."""

import re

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
