"""Showing which characters gave a document its score."""

from typing import Any

from dask_sk.api.job import Inputs, Job, Place, Result, paths_of
from dask_sk.core.explanation import explain_text
from dask_sk.errors import InputError
from dask_sk.readers import Reading, Record
from dask_sk.reports.explanation import write_explanation_page
from dask_sk.reports.files import check_output
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import SavedModel

MAX_CHARACTERS = 20_000_000
_DOCUMENT_CHARACTERS = 20  # what a document counts for beyond its text


def explain(model: Place, *inputs: Inputs, output: Place | None = None, **options: Any) -> Result:
    """Split each document's score among its characters, as ``dask-sk explain`` does.

    ``output`` names an HTML page. With no inputs, only the model's phrases are given. ``options``
    are the reading keywords. Returns what ``--json`` prints.
    """
    saved = SavedModel(Folder.at(model))
    check_output(output, [*paths_of(inputs), model])
    classes = [str(name) for name in saved.header.classes.tolist()]
    result: Result = {
        "documents": 0,
        "classes": classes,
        "phrases": dict(zip(classes, saved.header.phrases, strict=True)),
        "explanations": [],
    }
    with Job(options) as job:
        if job.cluster.was_asked_for:
            raise TypeError("explain runs in this process, and takes no cluster keywords.")
        if paths_of(inputs):
            reading = job.reading(inputs, "optional" if options.get("sample") else "ignored")
            records, loaded = _records(reading), saved.load()
            job.say_what_was_read(reading.report)
            with job.progress.stage("explain", len(records)):
                for record in records:
                    one = explain_text(loaded, record.text)
                    lists = {"label": str(one.label), "contributions": one.contributions.tolist()}
                    result["explanations"].append({"id": record.id, **one._asdict(), **lists})
                    job.progress.advance()
            result |= job.result(reading.report)
    if output is not None:
        write_explanation_page(output, result)
    return {**result, "output": None if output is None else str(output)}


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
