"""Measuring a model: by cross-validation, on a test corpus, or as it was saved."""

from dataclasses import replace
from functools import partial
from typing import Any

from dask_sk.api import judging
from dask_sk.api.error_report import write_error_report
from dask_sk.errors import InputError, without_secrets
from dask_sk.jobs.evaluation import testing
from dask_sk.jobs.prediction.projecting import open_model
from dask_sk.jobs.reading import Documents, job_result, read_documents
from dask_sk.jobs.runtime.session import Session
from dask_sk.learn.encoder import with_moved_encoder
from dask_sk.options.commands import EvaluateCommand
from dask_sk.options.paths import Inputs, paths_of
from dask_sk.reports.destinations import check_output, identity_of, is_standard_output
from dask_sk.reports.files import check_table_name
from dask_sk.reports.plot import check_plot, write_plot
from dask_sk.results import EvaluateResult
from dask_sk.storage.models import SavedModel

_OUTPUTS = ("plot", "predictions", "report")


def evaluate(session: Session, options: EvaluateCommand, *inputs: Inputs) -> EvaluateResult:
    models = _open_models(options)
    options = testing.reading_for(options, models) if models else options
    _check_outputs(options, inputs, models)
    if options.test and options.folds:
        session.progress.say("--folds has no effect with --test.")
    if options.test and models and not paths_of(inputs):
        inputs, options = (options.test,), replace(options, test=None)
    read, test = _read(session, options, inputs, models[0] if models else None)
    if models:
        each = []
        for model in models:
            if model.header.training.get("columns") != models[0].header.training.get("columns"):
                read, test = _read(session, options, inputs, model)
            training = read if test else None
            each.append(testing.of_saved(session, options, model, training, test or read))
    elif test:
        each = [testing.on_test(session, options, read, test)]
    else:
        each = [testing.by_folds(session, options, read)]
    scored, first, tested = list(map(judging.score, each)), each[0] if each[1:] else None, each[-1]
    result: Any = {**job_result(session, read.report), **scored[-1]}
    if first:
        result |= {"models": scored, "comparison": judging.compare(first, tested)}
    if options.plot:
        write_plot(options.plot, tested.truth, tested.answers.predicted)
    if options.predictions:
        judging.write_predictions(options.predictions, tested, first)
    if options.report:
        write_error_report(session, options.report, result, tested, first)
    written = {name: without_secrets(place) for name, place in _outputs(options).items()}
    return result | job_result(session, read.report) | written


def _read(
    session: Session, options: EvaluateCommand, inputs: Any, model: SavedModel | None
) -> tuple[Documents, Documents | None]:
    """The inputs and any test corpus, from the columns that the model or the training has."""
    keeps: Any = {"keeps_ids": True, "keeps_case": bool(options.report or model)}
    read_in = partial(read_documents, session, options, mode="required", **keeps)
    read = read_in(inputs=inputs, remembered=model.header.remembered if model else None)
    if not options.test:
        return read, None
    remembered = model.header.remembered if model else read.columns
    return read, read_in(inputs=options.test, whole=True, remembered=remembered)


def _open_models(options: EvaluateCommand) -> list[SavedModel]:
    """Open the saved models, and tell those with an encoder where ``embed`` says it is."""
    models = [open_model(each) for each in options.model or ()]
    for model in [each for each in models if each.header.encoder] or models:
        model.header = with_moved_encoder(model.header, options.learning.embed)
    return models


def _outputs(options: EvaluateCommand) -> dict[str, Any]:
    return {name: place for name in _OUTPUTS if (place := getattr(options, name))}


def _check_outputs(options: EvaluateCommand, inputs: Any, models: list[SavedModel]) -> None:
    if options.plot:
        check_plot(options.plot, options.reading.task)
    check_table_name(options.predictions, "--predictions")
    paths, outputs = paths_of([*inputs, options.test or []]), _outputs(options)
    folders = [options.store, options.learning.embed, *(each.folder.url for each in models)]
    folders += [each.header.encoder.name for each in models if each.header.encoder]
    for name, place in outputs.items():
        if is_standard_output(place):
            raise InputError(f"Standard output is for the figures. Give --{name} a file.")
        check_output(place, paths, *folders, flag=f"--{name}")
    if len(set(map(identity_of, outputs.values()))) < len(outputs):
        raise InputError(f"Give each of --{' and --'.join(outputs)} a file of its own.")
