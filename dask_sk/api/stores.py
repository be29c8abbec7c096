"""Looking into a store or a model."""

from dask_sk.api import command
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.stages.inspection import check, check_model, describe, describe_model
from dask_sk.options.faces import StatusCommand, VerifyCommand
from dask_sk.paths import Place
from dask_sk.results import ModelStatus, ModelVerification, StatusResult, VerifyResult
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import SavedModel, looks_like_model
from dask_sk.storage.store import Store


@command(StatusCommand)
def status(session: Session, options: StatusCommand, store: Place) -> StatusResult | ModelStatus:
    """What a model is, or a store's progress, without reading it, as ``dask-sk status`` does."""
    folder = Folder.at(store)
    return (
        describe_model(SavedModel(folder)) if looks_like_model(folder) else describe(Store(folder))
    )


@command(VerifyCommand)
def verify(
    session: Session, options: VerifyCommand, store: Place
) -> VerifyResult | ModelVerification:
    """Read all of a store or a model, as ``dask-sk verify`` does. ``ok`` says if it is whole."""
    if looks_like_model(folder := Folder.at(store)):
        return check_model(session, SavedModel(folder))
    return check(session, Store(folder))
