"""The errors that reading and applying a model can raise. No message shows a URL's secret."""

import re

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
# A query has a "=", which tells it from the wildcard "?". Closing punctuation is not part of it.
_QUERY = re.compile(r"""(://[^\s?]*)\?[^\s'"]*=[^\s'"]*?(?=[.,:;)]*(?:[\s'"]|$))""")


def without_secrets(text: object) -> str:
    """The text, with the user, the password and the query taken out of every URL."""
    return _QUERY.sub(r"\1", _CREDENTIALS.sub("", str(text)))


class Redacted(Exception):
    """An exception whose message has the secrets taken out of any URL that it quotes."""

    def __init__(self, *details: object) -> None:
        super().__init__(*(without_secrets(d) if isinstance(d, str) else d for d in details))


class DaskSKError(Redacted):
    """The base of every error that dask-sk raises on purpose."""


class InputError(DaskSKError, ValueError):
    """An input, an option or a path cannot be used as it was given."""


class MissingFileError(InputError, FileNotFoundError):
    """An input, a store or a model does not exist."""


class DamagedError(DaskSKError, OSError):
    """A piece of a store or model is missing or fails its checksum."""
