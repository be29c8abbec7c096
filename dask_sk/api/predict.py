"""Classifying documents with a saved model: into one file, into a folder, or as they arrive."""

import os
from typing import Any

from dask_sk.api.answering import answer_all, answer_pairs
from dask_sk.errors import without_secrets
from dask_sk.evaluation import diagnostics
from dask_sk.jobs.prediction.projecting import batches_for, open_model
from dask_sk.jobs.reading import job_result, say_what_was_read
from dask_sk.jobs.runtime.session import Session
from dask_sk.messages import listed
from dask_sk.options.commands import PredictCommand
from dask_sk.options.paths import Input, Inputs, Place, is_place, paths_of
from dask_sk.readers.arrival import Arrival
from dask_sk.readers.batches import naming_refused
from dask_sk.readers.locations import is_stream
from dask_sk.readers.records import Request
from dask_sk.readers.sources import STANDARD_INPUT
from dask_sk.reports.answers import AnswerFile
from dask_sk.reports.destinations import check_output, is_folder
from dask_sk.reports.output_formats import named_format
from dask_sk.reports.predictions import Predictions
from dask_sk.reports.tally import Tally
from dask_sk.results import PredictResult
from dask_sk.storage.models import SavedModel

_WAITING = (
    "Standard input is answered once it ends, since it is packed or does not start like rows. "
    "If each line is one, give --input-format lines or jsonl."
)


def predict(
    session: Session, options: PredictCommand, model: Place, *inputs: Inputs
) -> PredictResult:
    saved, paths, output = open_model(model, options.embed), paths_of(inputs), options.output
    header, more = saved.header, dict[str, Any]()
    labels = [] if options.against else Predictions(header, options).labels
    models = [os.fspath(model), *([header.encoder.name] if header.encoder else [])]
    if is_folder(output):
        from dask_sk.api.filtering import filter_shards

        tally, shards = filter_shards(session, options, saved, paths, *models)
        more = {"shards": shards, "ok": not shards["failed"]}
    else:
        check_output(output, paths_of([paths, options.against or []]), *models)
        tally = _write_file(session, options, saved, paths)
    if tally.renamed:
        tally.read.note(f"Beside the input's own columns, answers are {listed(tally.renamed, 5)}.")
    say_what_was_read(session.progress, tally.read)
    features, is_fused = header.feature_map, bool(header.dimensions)
    diagnostics.warn_of_unseen(tally.unseen, tally.read.documents, features, is_fused=is_fused)
    result: Any = {
        **job_result(session, tally.read),
        "output": None if output is None else without_secrets(output),
        "written": tally.written,
        "predicted": {label: tally.predicted[label] for label in labels},
        "without_label": tally.without_label,
        "unseen": tally.unseen,
        "ok": True,
    }
    return result | more


def _write_file(
    session: Session, options: PredictCommand, saved: SavedModel, inputs: list[Input]
) -> Tally:
    how = named_format(options.output, options.output_format)
    with AnswerFile(saved.header, options, options.output, how) as answers:
        if options.against:
            answer_pairs(session, options, saved, inputs, answers)
        elif _is_conversation(options, inputs):
            _converse(session, options, saved, answers)
        else:
            answer_all(session, options, saved, inputs, answers)
    return answers.tally


def _is_conversation(options: PredictCommand, inputs: list[Input]) -> bool:
    """Whether standard input alone is to be answered, by this process, to a waiting reader."""
    is_piped = [is_place(each) and os.fspath(each) for each in inputs] == [STANDARD_INPUT]
    is_awaited = is_stream(os.fspath(options.output or STANDARD_INPUT))
    return is_piped and is_awaited and not options.cluster.is_given and not options.reading.sample


def _converse(
    session: Session, options: PredictCommand, saved: SavedModel, answers: AnswerFile
) -> None:
    header, keeper = saved.header, answers.keeper
    # A caller may wait for the header before it sends a line.
    if not keeper:
        answers.start()
    request = Request(options.reading, "ignored", header.remembered, keeper=keeper)
    if not (arrival := Arrival(request)).format:
        if arrival.has_line:
            session.progress.say(_WAITING)
        return answer_all(session, options, saved, [arrival.whole()], answers)
    model, answers.tally.read = saved.load(), request.report

    def answer(documents: list[tuple]) -> None:
        for batch in batches_for(header, documents, keeper):
            with naming_refused([batch], header.feature_map.preparation):
                answers.write(batch, model.project(batch.texts))

    return arrival.deliver(answer)
