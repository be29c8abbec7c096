"""Measuring a model: by cross-validation, on a test corpus, or as it was saved."""

from dataclasses import replace
from functools import partial
from typing import Any

from dask_sk.api import judging
from dask_sk.api.error_report import write_error_report
from dask_sk.errors import InputError, without_secrets
from dask_sk.jobs.evaluation import testing
from dask_sk.jobs.evaluation.similarity import find_overlap
from dask_sk.jobs.evaluation.testing import Tested
from dask_sk.jobs.prediction.projecting import open_model
from dask_sk.jobs.reading import Documents, job_result, read_documents
from dask_sk.jobs.runtime.session import Session
from dask_sk.learn.encoder import with_moved_encoder
from dask_sk.options.commands import DEFAULT_THRESHOLD, EvaluateCommand
from dask_sk.options.paths import Inputs, paths_of
from dask_sk.readers.fasta_labels import refuse_stray_test_file
from dask_sk.reports.destinations import check_output, identity_of, is_standard_output
from dask_sk.reports.files import check_table_name
from dask_sk.reports.plot import check_plot, write_plot
from dask_sk.reports.worksheet import check_worksheet
from dask_sk.results import EvaluateResult
from dask_sk.storage.models import SavedModel

# Each output's option, and the key of the result that names it.
_OUTPUTS = {
    "plot": "plot",
    "predictions": "predictions",
    "report": "report",
    "suspects": "suspects_file",
}


def evaluate(session: Session, options: EvaluateCommand, *inputs: Inputs) -> EvaluateResult:
    refuse_stray_test_file(paths_of(inputs), paths_of(options.test or []))
    models = _open_models(options)
    options = testing.reading_for(options, models) if models else options
    _check_outputs(options, inputs, models)
    if options.test and options.folds:
        session.progress.say("--folds has no effect with --test.")
    if options.test and models and not paths_of(inputs):
        inputs, options = (options.test,), replace(options, test=None)
    _check_measures(options, models)
    each = _with_overlaps(session, options, _test_each(session, options, inputs, models))
    first, tested = each[0] if each[1:] else None, each[-1]
    read, scored = tested.training or tested.documents, [judging.score(t, options) for t in each]
    result: Any = {**job_result(session, read.report), **scored[-1]}
    if first:
        result |= {"models": scored, "comparison": judging.compare(first, tested)}
    if options.plot:
        write_plot(options.plot, tested.truth, tested.answers.predicted)
    if options.predictions:
        judging.write_predictions(options.predictions, tested, first)
    if options.suspects:
        judging.write_suspects(options.suspects, tested)
    if options.report:
        write_error_report(session, options.report, result, tested, first)
    written = {_OUTPUTS[name]: without_secrets(place) for name, place in _outputs(options).items()}
    return result | job_result(session, read.report) | written


def _test_each(
    session: Session, options: EvaluateCommand, inputs: Any, models: list[SavedModel]
) -> list[Tested]:
    """Test each saved model, or else the one that the options describe."""
    read, test = _read(session, options, inputs, models[0] if models else None)
    if not models and test:
        return [testing.on_test(session, options, read, test)]
    if not models:
        return [testing.by_folds(session, options, read)]
    each = []
    for model in models:
        if model.header.training.get("columns") != models[0].header.training.get("columns"):
            read, test = _read(session, options, inputs, model)
        each.append(testing.of_saved(session, options, model, read if test else None, test or read))
    return each


def _with_overlaps(session: Session, options: EvaluateCommand, each: list[Tested]) -> list[Tested]:
    """Find near-duplicates where they are wanted, and once for models that read the same rows."""
    if each[0].overlap or not (options.near_duplicates or options.report):
        return each
    threshold = options.near_duplicates or DEFAULT_THRESHOLD
    trials = {id(one.documents): trial for one in each if (trial := one.trial)}
    found = {key: find_overlap(session, trial, threshold) for key, trial in trials.items()}
    return [one._replace(overlap=found.get(id(one.documents))) for one in each]


def _read(
    session: Session, options: EvaluateCommand, inputs: Any, model: SavedModel | None
) -> tuple[Documents, Documents | None]:
    """The inputs and any test corpus, from the columns that the model or the training has."""
    keeps_case = bool(model or options.report or options.suspects or options.near_duplicates)
    keeps: Any = {"keeps_ids": True, "keeps_case": keeps_case}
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


def _check_measures(options: EvaluateCommand, models: list[SavedModel]) -> None:
    """Refuse a figure that this test cannot give."""
    task, has_least = options.reading.task, options.min_probability is not None
    if task != "classify" and (options.top or has_least):
        flag = "--top" if options.top else "--min-probability"
        raise InputError(
            f"{flag} measures the choice of one class, but the task is {task}. Leave it out."
        )
    if has_least and not (models or options.learning.calibrate):
        raise InputError("--min-probability needs probabilities. Add --calibrate.")
    for model in (each for each in models if has_least and not each.header.rule.is_calibrated):
        raise InputError(
            f"--min-probability needs probabilities, and {model.folder} gives none. Train it with "
            "--calibrate."
        )
    if options.near_duplicates and models and not options.test:
        raise InputError(
            "--near-duplicates needs the training rows, which a model does not hold. Give them "
            "too: evaluate TRAINING --test TEST --model MODEL."
        )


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
        check = check_worksheet if name == "suspects" else check_output
        check(place, paths, *folders, flag=f"--{name}")
    if len(set(map(identity_of, outputs.values()))) < len(outputs):
        raise InputError(f"Give each of --{' and --'.join(outputs)} a file of its own.")
