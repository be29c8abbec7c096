"""Training a model from files or data frames."""

from dask_sk.errors import InputError
from dask_sk.evaluation.diagnostics import check_lengths
from dask_sk.evaluation.estimate import expectation
from dask_sk.inference.files import HEADER
from dask_sk.jobs.reading import job_result, read_documents
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.training.fitting import Training, cost_of_shrinking
from dask_sk.learn.class_weights import class_weights
from dask_sk.options.commands import TrainCommand
from dask_sk.options.paths import Inputs
from dask_sk.reports.destinations import is_inside
from dask_sk.results import TrainResult
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import check_destination


def train(session: Session, options: TrainCommand, *inputs: Inputs) -> TrainResult:
    folder, store, learning = Folder.at(options.model), session.named_store, options.learning
    if store and (is_inside(folder, store.folder) or is_inside(store.folder, folder)):
        raise InputError("--model and --store need separate folders, neither inside the other.")
    check_destination(folder)
    if replaces := folder.has(HEADER):
        session.progress.say(f"{folder} holds a model, which is replaced once this one is whole.")
    read = read_documents(session, options, inputs, "required")
    data = read.training_set()
    check_lengths(options.planned.feature_maps[0], data.corpus.lengths)
    # Before any work, so that a mistyped label is refused at once.
    class_weights(learning.class_weight, data.split, data.classes.tolist())
    training = Training.prepare(session, data, options, appends=options.append)
    fit = training.fit(rehearses=True)
    # First, so that a job that fails here has not replaced a model.
    cost = cost_of_shrinking(training, fit.setting) if learning.max_size else None
    saved = training.with_weights(fit, lambda weights: weights.shrunk(learning).save(folder))
    result: TrainResult = {
        **job_result(session, read.report),
        "model": str(folder),
        "model_bytes": sum(folder.sizes().values()),
        "replaced": replaces,
        "classes": [] if data.split.task == "regress" else data.classes.tolist(),
        "features": saved.features,
        "features_before_pruning": saved.header.training["features"],
        **training.describe([fit]),
    }
    if fit.rehearsal:
        result["estimate"] = expectation(data.split.task, fit.rehearsal, data.classes.tolist())
    return result | {"shrinking": cost} if cost else result
