"""Choosing the rows of a pool that are most worth labelling, and writing them as a worksheet."""

import os

from dask_sk.errors import InputError, without_secrets
from dask_sk.inference import ModelHeader, Projected
from dask_sk.jobs.prediction.pool import Pool
from dask_sk.jobs.prediction.projecting import open_model
from dask_sk.jobs.prediction.shortlist import project_offered
from dask_sk.jobs.prediction.suggesting import choose
from dask_sk.jobs.reading import job_result, say_what_was_read
from dask_sk.jobs.runtime.session import Session
from dask_sk.messages import counted
from dask_sk.options.commands import PredictCommand, SuggestCommand
from dask_sk.options.paths import Inputs, Place, paths_of
from dask_sk.reports.predictions import Predictions
from dask_sk.reports.worksheet import Suggestion, check_worksheet, write_worksheet
from dask_sk.results import SuggestResult

_SUGGESTIONS = 3


def suggest(
    session: Session, options: SuggestCommand, model: Place, *inputs: Inputs
) -> SuggestResult:
    saved, paths, output = open_model(model, options.embed), paths_of(inputs), options.output
    header, excluded = saved.header, [] if options.exclude is None else paths_of(options.exclude)
    models = [os.fspath(model), *([header.encoder.name] if header.encoder else [])]
    check_worksheet(output, [*paths, *excluded], *models)
    pool = Pool(header, paths, options.reading)
    with session.progress.stage("read"):
        pool.leave_out_labelled(session.progress)
        for each in excluded:
            pool.leave_out(each)
    chosen = choose(session, saved, pool, options.count, options.reading.seed)
    say_what_was_read(session.progress, pool.reading.report)
    _account_for(session, pool, len(chosen), options.count)
    ids, texts = [each.id for each in chosen], [each.text for each in chosen]
    projected = Projected.joined(each for _, each in project_offered(session, saved, chosen))
    write_worksheet(output, header.remembered, ids, texts, _suggestions(header, projected))
    return {
        **job_result(session, pool.reading.report),
        "output": None if output is None else without_secrets(output),
        "written": len(chosen),
        "excluded": pool.excluded,
        "ids": ids,
    }


def _account_for(session: Session, pool: Pool, chosen: int, wanted: int) -> None:
    excluded = f"{counted(pool.excluded, 'document')} whose text has a label or is in --exclude"
    reasons = [excluded] * bool(pool.excluded)
    reasons += [counted(pool.empty, "empty document")] * bool(pool.empty)
    if not chosen:
        raise InputError(
            f"Nothing is left to label: the pool has only {' and '.join(reasons)}. Give other "
            "texts, or empty the column of labels."
        )
    if reasons:
        session.progress.say(f"Left out {' and '.join(reasons)}.")
    if chosen < wanted:
        left = counted(chosen, "different text")
        session.progress.say(f"--count is {wanted:,}, but the pool has only {left} to label.")


def _suggestions(header: ModelHeader, projected: Projected) -> list[Suggestion]:
    """The likeliest labels as ``predict --top`` gives them, or else the predicted number."""
    top = None if header.rule.task == "regress" else min(_SUGGESTIONS, len(header.classes))
    predictions = Predictions(header, PredictCommand(top=top, class_columns=False))
    found = dict(zip(predictions.kinds, predictions.rows(projected)[1], strict=True))
    names = [f"top_{rank + 1}" for rank in range(top)] if top else ["label"]
    return [Suggestion(found[name], found.get(f"{name}_probability")) for name in names]
