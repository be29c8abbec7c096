"""The errors and warnings that dask-sk raises. Each message gives the cause and the remedy."""


class DaskSKError(Exception):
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


class CorpusWarning(UserWarning):
    """The corpus gives a result, but probably not the one that was wanted."""
