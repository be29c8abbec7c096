"""Showing which characters gave a document its score."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from dask_sk.errors import InputError, without_secrets
from dask_sk.evaluation.diagnostics import warn_of_unseen
from dask_sk.inference import Model, ModelHeader
from dask_sk.jobs.prediction.projecting import open_model
from dask_sk.jobs.reading import job_result, say_what_was_read
from dask_sk.jobs.runtime.session import Session
from dask_sk.learn.explanation import Explainer
from dask_sk.options.commands import ExplainCommand
from dask_sk.options.paths import Inputs, Place, paths_of
from dask_sk.readers import Reading, ReadOptions, Record
from dask_sk.reports.contributions import check_kind, write_explanations
from dask_sk.reports.destinations import check_output
from dask_sk.reports.predictions import Names
from dask_sk.results import Explained, ExplainResult

MAX_CHARACTERS = 20_000_000
_DOCUMENT_CHARACTERS = 20  # what a document counts for beyond its text


def explain(
    session: Session, options: ExplainCommand, model: Place, *inputs: Inputs
) -> ExplainResult:
    paths, output = paths_of(inputs), options.output
    saved = open_model(model, options.embed, math.inf if paths else -1)
    header = saved.header
    check_output(output, paths, model, header.encoder.name if header.encoder else None)
    nucleotides = header.feature_map.preparation.nucleotides
    if output is not None:
        check_kind(output, nucleotides, bool(paths))
    classes = [str(name) for name in header.classes.tolist()]
    holders = header.training.get("phrase_documents", ())
    result: ExplainResult = {
        "documents": 0,
        "task": header.rule.task,
        "nucleotides": nucleotides,
        "classes": classes,
        "phrases": dict(zip(classes, header.phrases, strict=True)),
        "phrase_documents": dict(zip(classes, holders, strict=False)),
        "explanations": [],
        "output": None if output is None else without_secrets(output),
    }
    if paths:
        how = options.reading
        reading = Reading(paths, how, "optional" if how.sample else "ignored", header.remembered)
        records, loaded = _records(reading), saved.load()
        say_what_was_read(session.progress, reading.report)
        truths = _true_labels(session, reading, options.reading, header, records)
        rows = map(partial(_explained, loaded), records, truths)
        result["explanations"] = session.progress.gather("explain", rows, len(records))
        result.update(job_result(session, reading.report))
        unseen = sum(not one["known"] for one in result["explanations"])
        warn_of_unseen(unseen, len(records), header.feature_map, is_fused=bool(header.dimensions))
    if output is not None:
        write_explanations(output, result)
    return result


def _explained(model: Model, record: Record, true: str | None) -> Explained:
    explainer, rule = Explainer(model, record.text), model.header.rule
    one, projection = explainer.explanation(), explainer.projection
    (runner_up,), (margin,) = (each.tolist() for each in rule.runners_up(projection))
    has_rival, odds = not math.isnan(runner_up), None
    if rule.is_calibrated:
        odds = float(rule.probabilities(projection)[0, rule.scores(projection).argmax()])
    found: Any = {
        "id": record.id,
        **one._asdict(),
        "label": str(one.label),
        "contributions": one.contributions.tolist(),
        "true": true,
        "runner_up": str(Names.of(model.header).one(runner_up)) if has_rival else None,
        "margin": margin if math.isfinite(margin) else None,
        "probability": odds,
        "known": float(explainer.known[0]),
    }
    return found


def _true_labels(
    session: Session, reading: Reading, how: ReadOptions, header: ModelHeader, records: list[Record]
) -> list[str | None]:
    """Each record's label. They are read apart, so that a bad one cannot stop an explanation."""
    names, again = Names.of(header), list[Record]()
    try:
        if not how.sample and not how.rating_column:
            separator = header.separator if names.task == "multilabel" else None
            how = replace(how, task=names.task, label_separator=separator)
        how = replace(how, keep_neutral=bool(how.rating_column)) if not how.sample else how
        how = replace(how, literal_labels=True) if "literal_labels" in header.remembered else how
        again = list(reading.asking(how, "optional"))
    except InputError as error:
        session.progress.say(f"No true label is shown. {error}")
    if [each.text for each in again] == [each.text for each in records]:
        return [names.read(each.label) for each in again]
    if any(each.label for each in again):
        session.progress.say("No true label is shown, since some rows are empty or change order.")
    return [None] * len(records)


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
