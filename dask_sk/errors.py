"""The errors and warnings that dask-sk raises. Each message gives the cause and the remedy."""

from dask_sk.inference.errors import DamagedError as DamagedError
from dask_sk.inference.errors import DaskSKError, InputError, Redacted
from dask_sk.inference.errors import MissingFileError as MissingFileError
from dask_sk.inference.errors import without_secrets as without_secrets


class PlanError(InputError):
    """The job needs more memory or disk than there is."""


class InterruptedJobError(DaskSKError, RuntimeError):
    """The cluster or the storage failed under a job. The same job continues where it stopped."""


class CorpusWarning(Redacted, UserWarning):
    """The corpus gives a result, but probably not the one that was wanted."""


# A traceback then names them as users import them.
for _error in (DaskSKError, InputError, MissingFileError, DamagedError):
    _error.__module__ = __name__
