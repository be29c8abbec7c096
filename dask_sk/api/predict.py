"""Classifying a stream of documents with a saved model."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from dask_sk.errors import without_secrets
from dask_sk.evaluation import diagnostics
from dask_sk.inference.model import BATCH_CHARACTERS
from dask_sk.inference.text import batches
from dask_sk.jobs.prediction.projecting import batch_documents, open_model, project
from dask_sk.jobs.reading import job_result, say_what_was_read
from dask_sk.jobs.runtime.session import Session
from dask_sk.options.commands import PredictCommand
from dask_sk.options.paths import Inputs, Place, paths_of
from dask_sk.readers import Reading, Record
from dask_sk.reports.destinations import check_output
from dask_sk.reports.files import table_file
from dask_sk.reports.predictions import Predictions
from dask_sk.results import PredictResult

# Up to this many batches, starting workers would cost more than it saves.
_SMALL_BATCHES = 16


def predict(
    session: Session, options: PredictCommand, model: Place, *inputs: Inputs
) -> PredictResult:
    saved, output = open_model(model, options.embed), options.output
    header = saved.header
    table, unseen, ids = Predictions(header, options), 0, deque[str]()
    check_output(output, paths_of(inputs), model, header.encoder.name if header.encoder else None)
    with table_file(output) as write_rows:
        reading = Reading(paths_of(inputs), options.reading, "ignored", header.remembered)
        stream = batches(_texts(reading, ids), batch_documents(header), BATCH_CHARACTERS)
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
        diagnostics.warn_of_unseen(unseen, documents, header.feature_map.ngrams, is_fused=is_fused)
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
