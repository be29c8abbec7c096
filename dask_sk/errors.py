"""The errors and warnings that dask-sk raises. Each message gives the cause and the remedy."""

from dask_sk.showing import without_secrets


class _Redacted(Exception):
    """A message may quote a URL, or a library's own message that does."""

    def __init__(self, *details: object) -> None:
        super().__init__(*(without_secrets(d) if isinstance(d, str) else d for d in details))


class DaskSKError(_Redacted):
    """The base of every error that dask-sk raises on purpose."""


class InputError(DaskSKError, ValueError):
    """An input, an option or a path cannot be used as it was given."""


class MissingFileError(InputError, FileNotFoundError):
    """An input, a store or a model does not exist."""


class PlanError(InputError):
    """The job needs more memory or disk than there is."""


class DamagedError(DaskSKError, OSError):
    """A piece of a store or model is missing or fails its checksum."""


class InterruptedJobError(DaskSKError, RuntimeError):
    """The cluster or the storage failed under a job. The same job continues where it stopped."""


class CorpusWarning(_Redacted, UserWarning):
    """The corpus gives a result, but probably not the one that was wanted."""
