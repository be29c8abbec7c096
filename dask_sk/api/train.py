"""Training a model from files."""

from dask_sk.api import command
from dask_sk.errors import InputError
from dask_sk.evaluation.cautions import check_lengths
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.stages.fitting import fit_model
from dask_sk.jobs.stages.reading import job_result, read_documents
from dask_sk.options.faces import TrainCommand
from dask_sk.paths import Inputs
from dask_sk.results import TrainResult
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import check_destination


@command(TrainCommand)
def train(session: Session, options: TrainCommand, *inputs: Inputs) -> TrainResult:
    """Train a classifier and write the folder ``model``, as ``dask-sk train`` does."""
    folder, store = Folder.at(options.model), session.named_store
    if store and (store.folder.holds(folder) or folder.holds(store.folder)):
        raise InputError("--model and --store need separate folders, neither inside the other.")
    check_destination(folder)
    read = read_documents(session, options, inputs, "required")
    data, most = read.training_set(), options.learning.max_features
    check_lengths(options.kernel.span, data.corpus.lengths)
    saved, solved = fit_model(session, data, options, lambda weights: weights.save(most, folder))
    return {
        **job_result(session, read.report),
        "model": str(folder),
        "classes": data.classes.tolist(),
        "features": saved.features,
        "features_before_pruning": saved.header.training["features"],
        **solved,
    }
