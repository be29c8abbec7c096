"""Classifying a stream of documents with a saved model."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from dask_sk.api import command
from dask_sk.evaluation import cautions
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.stages.prediction import open_model, project
from dask_sk.jobs.stages.reading import job_result, say_what_was_read
from dask_sk.learn.model import BATCH_CHARACTERS
from dask_sk.ngrams.text import batches
from dask_sk.options.faces import PredictCommand
from dask_sk.paths import Inputs, Place, paths_of
from dask_sk.readers import Reading, Record
from dask_sk.reports.destinations import check_output
from dask_sk.reports.files import table_file
from dask_sk.reports.predictions import Predictions
from dask_sk.results import PredictResult
from dask_sk.showing import without_secrets
from dask_sk.storage.folder import Folder

# Up to this many batches, starting workers would cost more than it saves.
_SMALL_BATCHES = 16


@command(PredictCommand)
def predict(
    session: Session, options: PredictCommand, model: Place, *inputs: Inputs
) -> PredictResult:
    """Write a row of id, label and score for each document, as ``dask-sk predict`` does.

    Without ``output`` the rows go to standard output.
    """
    saved, output = open_model(Folder.at(model)), options.output
    header = saved.header = saved.header.with_encoder(options.embed)
    table, unseen, ids = Predictions(header, options), 0, deque[str]()
    check_output(output, paths_of(inputs), model, header.encoder.name if header.encoder else None)
    with table_file(output) as write_rows:
        reading = Reading(paths_of(inputs), options.reading, "ignored", header.remembered)
        stream = batches(_texts(reading, ids), header.batch_documents, BATCH_CHARACTERS)
        first = list(islice(stream, _SMALL_BATCHES + 1))
        is_small = len(first) <= _SMALL_BATCHES and not options.cluster.is_given
        projected = project(session.here() if is_small else session, saved, chain(first, stream))
        write_rows([["id", *table.names]])
        with session.progress.stage("predict"):
            for batch in projected:
                labels, *numbers = table.columns(batch)
                write_rows(zip([ids.popleft() for _ in labels], labels, *numbers, strict=True))
                unseen += int((batch.known == 0).sum())
                session.progress.advance(len(labels))
        say_what_was_read(session.progress, reading.report)
        documents, is_fused = reading.report.documents, bool(header.dimensions)
        cautions.warn_of_unseen(unseen, documents, header.ngrams, is_fused=is_fused)
    return {
        **job_result(session, reading.report),
        "output": None if output is None else without_secrets(output),
        "predicted": table.counts,
        "without_label": table.without_label,
        "unseen": unseen,
    }


def _texts(records: Iterable[Record], ids: deque[str]) -> Iterator[str]:
    for record in records:
        ids.append(record.id)
        yield record.text
