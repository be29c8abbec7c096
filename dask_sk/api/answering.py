"""Scoring whole inputs in batches, wherever the job runs: each document, or each pair."""

from collections import deque
from collections.abc import Iterator
from itertools import chain, islice

from dask_sk.api.deduplicating import rereadable
from dask_sk.errors import InputError
from dask_sk.evaluation.diagnostics import warn
from dask_sk.inference import ModelHeader, Projected
from dask_sk.jobs.prediction.projecting import batches_for, project_texts
from dask_sk.jobs.runtime.session import Session
from dask_sk.messages import counted, quoted
from dask_sk.options.commands import PredictCommand
from dask_sk.options.paths import paths_of
from dask_sk.readers import Reading
from dask_sk.readers.batches import Batch, naming_refused
from dask_sk.readers.examples import RecordPass
from dask_sk.readers.keeping import Keeper
from dask_sk.readers.pairs import check_pairs
from dask_sk.reports.answers import AnswerFile
from dask_sk.storage.models import SavedModel

# Batches that are scored in one task: a batch alone, or references and their alternatives.
Sides = tuple[Batch, ...]


def answer_all(
    session: Session, options: PredictCommand, saved: SavedModel, inputs: list, answers: AnswerFile
) -> None:
    header = saved.header
    reading = Reading(inputs, options.reading, "ignored", header.remembered)
    batches = _batches(header, reading, answers.keeper)
    if options.reading.sample:
        # It has left a few documents in each.
        batches = batches_for(header, _rows(batches), answers.keeper)
    for (batch,), projected in _projected(session, saved, zip(batches, strict=True)):
        answers.write(batch, projected)
    answers.tally.read = reading.report


def answer_pairs(
    session: Session, options: PredictCommand, saved: SavedModel, inputs: list, answers: AnswerFile
) -> None:
    header = saved.header
    references, alternatives = (
        Reading(list(map(rereadable, side)), options.reading, "ignored", header.remembered)
        for side in (inputs, paths_of(options.against or []))
    )
    # In a pass of its own, since rows that have gone to standard output cannot be taken back.
    with session.progress.stage("read"):
        differing = check_pairs(references, alternatives)
    if 0 < differing < references.report.documents:
        warn(
            f"The ids differ in {differing:,} of {counted(references.report.documents, 'pair')}. "
            "Pairs are by order, so check that neither side has lost or gained a document."
        )
    pairs = _paired(_batches(header, references, answers.keeper), _rows(alternatives.batches()))
    for (batch, others), projected in _projected(session, saved, pairs):
        answers.write(batch, projected, others.ids)
    report = answers.tally.read = references.report
    for note in alternatives.report.notes:
        report.note(note)
    if header.rule.is_binary:
        report.note(f"A delta above 0 is a change towards {quoted(header.classes.tolist()[1])}.")


def _batches(header: ModelHeader, reading: Reading, keeper: Keeper) -> Iterator[Batch]:
    def read(examples: RecordPass) -> Iterator[Batch]:
        return batches_for(header, examples.documents(examples.sources), keeper)

    return reading.batches(read, keeper)


def _rows(batches: Iterator[Batch]) -> Iterator[tuple]:
    return chain.from_iterable(map(Batch.rows, batches))


def _paired(references: Iterator[Batch], alternatives: Iterator[tuple]) -> Iterator[Sides]:
    changed = InputError("An input changed while it was read. Run the command again.")
    for batch in references:
        others = Batch.of(list(chain.from_iterable(islice(alternatives, len(batch.texts)))))
        if len(others.texts) < len(batch.texts):
            raise changed
        yield batch, others
    if next(alternatives, None):
        raise changed


def _projected(
    session: Session, saved: SavedModel, tasks: Iterator[Sides]
) -> Iterator[tuple[Sides, Projected]]:
    unanswered = deque[Sides]()

    def texts() -> Iterator[list[str]]:
        for sides in tasks:
            unanswered.append(sides)
            yield [text for batch in sides for text in batch.texts]

    def waiting() -> Iterator[Batch]:
        yield from chain.from_iterable(unanswered)

    with naming_refused(waiting(), saved.header.feature_map.preparation):
        projected = project_texts(session, saved, texts())
        with session.progress.stage("predict"):
            for each in projected:
                yield (sides := unanswered.popleft()), each
                session.progress.advance(len(sides[0].texts))
