"""Looking into a store or a model."""

from dask_sk.jobs.inspection import check, check_model, describe, describe_model
from dask_sk.jobs.runtime.session import Session
from dask_sk.options.commands import StatusCommand, VerifyCommand
from dask_sk.options.paths import Place
from dask_sk.results import ModelStatus, ModelVerification, StatusResult, VerifyResult
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import SavedModel, looks_like_model
from dask_sk.storage.store import Store


def status(session: Session, options: StatusCommand, store: Place) -> StatusResult | ModelStatus:
    if looks_like_model(folder := Folder.at(store)):
        return describe_model(SavedModel(folder))
    return describe(Store(folder))


def verify(
    session: Session, options: VerifyCommand, store: Place
) -> VerifyResult | ModelVerification:
    if looks_like_model(folder := Folder.at(store)):
        return check_model(session, SavedModel(folder))
    return check(session, Store(folder))
