"""Showing which characters gave a document its score."""

from typing import Any

from dask_sk.api import command
from dask_sk.errors import InputError
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.stages.reading import job_result, say_what_was_read
from dask_sk.learn.explanation import explain_text
from dask_sk.learn.model import Model
from dask_sk.options.faces import ExplainCommand
from dask_sk.paths import Inputs, Place, paths_of
from dask_sk.readers import Reading, Record
from dask_sk.reports.destinations import check_output
from dask_sk.reports.explanation import write_explanation_page
from dask_sk.results import ExplainResult
from dask_sk.showing import without_secrets
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import SavedModel

MAX_CHARACTERS = 20_000_000
_DOCUMENT_CHARACTERS = 20  # what a document counts for beyond its text


@command(ExplainCommand)
def explain(
    session: Session, options: ExplainCommand, model: Place, *inputs: Inputs
) -> ExplainResult:
    """Split each document's score among its characters, as ``dask-sk explain`` does.

    With no inputs, only the model's phrases are given. It runs in this process.
    """
    if options.cluster.is_given:
        raise TypeError("explain runs in this process, and takes no cluster keywords.")
    paths, output = paths_of(inputs), options.output
    saved = (SavedModel.held if paths else SavedModel)(Folder.at(model))
    header = saved.header = saved.header.with_encoder(options.embed)
    check_output(output, paths, model, header.encoder.name if header.encoder else None)
    classes = [str(name) for name in saved.header.classes.tolist()]
    result: ExplainResult = {
        "documents": 0,
        "task": saved.header.rule.task,
        "classes": classes,
        "phrases": dict(zip(classes, saved.header.phrases, strict=True)),
        "explanations": [],
        "output": None if output is None else without_secrets(output),
    }
    if paths:
        how = options.reading
        reading = Reading(paths, how, "optional" if how.sample else "ignored")
        records, loaded = _records(reading), saved.load()
        say_what_was_read(session.progress, reading.report)
        rows = (_explained(loaded, record) for record in records)
        result["explanations"] = session.progress.gather("explain", rows, len(records))
        result.update(job_result(session, reading.report))
    if output is not None:
        write_explanation_page(output, result)
    return result


def _explained(model: Model, record: Record) -> dict[str, Any]:
    one = explain_text(model, record.text)
    lists = {"label": str(one.label), "contributions": one.contributions.tolist()}
    return {"id": record.id, **one._asdict(), **lists}


def _records(reading: Reading) -> list[Record]:
    records, size = [], 0
    for record in reading:
        records.append(record)
        size += len(record.text) + _DOCUMENT_CHARACTERS
        if size > MAX_CHARACTERS:
            raise InputError(
                f"explain colours up to {MAX_CHARACTERS:,} characters, and the first "
                f"{len(records):,} documents pass that. Choose fewer with --limit or --sample."
            )
    return records
