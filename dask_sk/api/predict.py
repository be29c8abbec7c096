"""Classifying a stream of documents with a saved model."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from dask_sk.api import checks
from dask_sk.api.job import Inputs, Job, Place, Result, paths_of
from dask_sk.core.model import BATCH_CHARACTERS, BATCH_DOCUMENTS, Header
from dask_sk.core.text import batches
from dask_sk.jobs.prediction import project
from dask_sk.jobs.runner import Runner
from dask_sk.readers import Record
from dask_sk.reports.files import check_output, table_file
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import SavedModel

# Up to this many batches, starting workers would cost more than it saves.
_SMALL_BATCHES = 16


def predict(model: Place, *inputs: Inputs, output: Place | None = None, **options: Any) -> Result:
    """Write a row of id, label and score for each document, as ``dask-sk predict`` does.

    Without ``output`` the rows go to standard output. ``options`` are the reading and cluster
    keywords. Returns what ``--json`` prints.
    """
    saved = SavedModel(Folder.at(model))
    header, counts, unseen = saved.header, Counter[Any](), 0
    check_output(output, [*paths_of(inputs), model])
    with Job(options) as job, table_file(output) as write_rows:
        reading = job.reading(inputs, "ignored")
        ids: deque[str] = deque()
        stream = batches(_texts(reading, ids), BATCH_DOCUMENTS, BATCH_CHARACTERS)
        first = [batch for _, batch in zip(range(_SMALL_BATCHES + 1), stream, strict=False)]
        is_small = len(first) <= _SMALL_BATCHES and not job.cluster.was_asked_for
        runner = Runner(None, job.progress) if is_small else job.cluster.runner()
        names = header.classes.tolist() if header.rule.sharpness is not None else []
        write_rows([["id", "label", "score", *(f"p_{name}" for name in names)]])
        with job.progress.stage("predict"):
            for projections in project(runner, saved, chain(first, stream)):
                labels, *numbers = _columns(header, projections)
                write_rows(zip([ids.popleft() for _ in labels], labels, *numbers, strict=True))
                counts.update(labels)
                unseen += checks.count_unseen(projections)
                job.progress.advance(len(labels))
        job.say_what_was_read(reading.report)
        checks.warn_of_unseen(unseen, reading.report.documents, header.ngrams)
        return job.result(
            reading.report,
            output=None if output is None else str(output),
            predicted={str(name): counts[name] for name in header.classes.tolist()},
        )


def _texts(records: Iterable[Record], ids: deque[str]) -> Iterator[str]:
    for record in records:
        ids.append(record.id)
        yield record.text


def _columns(header: Header, projections: np.ndarray) -> list[list[Any]]:
    rule = header.rule
    columns = [header.classes[rule.classify(projections)], rule.reported(projections)]
    if rule.sharpness is not None:
        columns += list(rule.probabilities(projections).T)
    return [column.tolist() for column in columns]
