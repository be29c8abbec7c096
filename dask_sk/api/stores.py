"""Looking into a store."""

from dask_sk.api import command
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.stages.inspection import check, describe
from dask_sk.options.faces import StatusCommand, VerifyCommand
from dask_sk.paths import Place
from dask_sk.results import StatusResult, VerifyResult
from dask_sk.storage.store import Store


@command(StatusCommand)
def status(session: Session, options: StatusCommand, store: Place) -> StatusResult:
    """A store's progress and sizes, from its listing alone, as ``dask-sk status`` gives them."""
    return describe(Store.at(store))


@command(VerifyCommand)
def verify(session: Session, options: VerifyCommand, store: Place) -> VerifyResult:
    """Read all of a store, as ``dask-sk verify`` does. ``ok`` is false if it is not whole."""
    return check(session, Store.at(store))
