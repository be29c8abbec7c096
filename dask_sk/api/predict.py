"""Classifying a stream of documents with a saved model."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from dask_sk.api import command
from dask_sk.evaluation import cautions
from dask_sk.evaluation.answers import find_unseen
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.stages.prediction import project
from dask_sk.jobs.stages.reading import job_result, say_what_was_read
from dask_sk.learn.model import BATCH_CHARACTERS, BATCH_DOCUMENTS, ModelHeader
from dask_sk.ngrams.text import batches
from dask_sk.options.faces import PredictCommand
from dask_sk.paths import Inputs, Place, paths_of
from dask_sk.readers import Reading, Record
from dask_sk.reports.files import check_output, table_file
from dask_sk.results import PredictResult
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import SavedModel

# Up to this many batches, starting workers would cost more than it saves.
_SMALL_BATCHES = 16


@command(PredictCommand)
def predict(
    session: Session, options: PredictCommand, model: Place, *inputs: Inputs
) -> PredictResult:
    """Write a row of id, label and score for each document, as ``dask-sk predict`` does.

    Without ``output`` the rows go to standard output.
    """
    saved, output = SavedModel(Folder.at(model)), options.output
    header, counts, unseen, ids = saved.header, Counter[Any](), 0, deque[str]()
    check_output(output, [*paths_of(inputs), model])
    with table_file(output) as write_rows:
        reading = Reading(paths_of(inputs), options.reading, "ignored")
        stream = batches(_texts(reading, ids), BATCH_DOCUMENTS, BATCH_CHARACTERS)
        first = list(islice(stream, _SMALL_BATCHES + 1))
        is_small = len(first) <= _SMALL_BATCHES and not options.cluster.is_given
        projected = project(session.here() if is_small else session, saved, chain(first, stream))
        names = header.classes.tolist() if header.rule.sharpness is not None else []
        write_rows([["id", "label", "score", *(f"p_{name}" for name in names)]])
        with session.progress.stage("predict"):
            for projections in projected:
                labels, *numbers = _columns(header, projections)
                write_rows(zip([ids.popleft() for _ in labels], labels, *numbers, strict=True))
                counts.update(labels)
                unseen += int(find_unseen(projections).sum())
                session.progress.advance(len(labels))
        say_what_was_read(session.progress, reading.report)
        cautions.warn_of_unseen(unseen, reading.report.documents, header.ngrams)
    return {
        **job_result(session, reading.report),
        "output": None if output is None else str(output),
        "predicted": {str(name): counts[name] for name in header.classes.tolist()},
    }


def _texts(records: Iterable[Record], ids: deque[str]) -> Iterator[str]:
    for record in records:
        ids.append(record.id)
        yield record.text


def _columns(header: ModelHeader, projections: np.ndarray) -> list[list[Any]]:
    rule = header.rule
    odds = () if rule.sharpness is None else rule.probabilities(projections).T
    columns = header.classes[rule.classify(projections)], rule.reported(projections), *odds
    return [column.tolist() for column in columns]
