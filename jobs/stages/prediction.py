"""Projecting a stream of documents with a saved model."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from distributed.system import MEMORY_LIMIT

from dask_sk.errors import DamagedError, PlanError
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.jobs.runtime.session import Session
from dask_sk.learn.model import BATCH_CHARACTERS, Model, Projected
from dask_sk.ngrams.text import bounds, unpack
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import HEADER, SavedModel
from dask_sk.units import show_bytes

# Raw texts, or prepared ones that are packed.
Batch = list[str] | bytes
_TASK_BYTES = 60_000_000


def open_model(folder: Folder) -> SavedModel:
    """Held in the memory that local workers leave, if it fits there."""
    return SavedModel.held(folder, MEMORY_LIMIT // 5)


def project(session: Session, model: SavedModel, batches: Iterable[Batch]) -> Iterator[Projected]:
    """Each batch's projections, in order. Each worker loads the model once."""
    if session.client and model.memory > session.resources.spare(_TASK_BYTES):
        session.progress.say("The model is too large for the workers, so this process predicts.")
        session = session.here()
    if (spare := session.resources.spare(_TASK_BYTES) - model.memory) < 0:
        raise PlanError(
            f"The model needs {show_bytes(model.memory)} of memory, and the limit is "
            f"{show_bytes(session.resources.spare())}. Train it with --max-features."
        )
    session.check_workers_see(model.folder, HEADER)
    graph = session.graph(spare)
    run = partial(graph.map, "predict", partial(_project, graph.cache, model), ahead=4)
    if session.client and model.is_held:
        return _or_else_here(run, session, model, iter(batches))
    return run(batches)


def _or_else_here(
    run: Callable, session: Session, model: SavedModel, batches: Iterator[Batch]
) -> Iterator[Projected]:
    """A worker finds no weights if the model was replaced after this process had read them."""
    unanswered = deque[Batch]()

    def noted() -> Iterator[Batch]:
        for batch in batches:
            unanswered.append(batch)
            yield batch

    try:
        for projections in run(noted()):
            unanswered.popleft()
            yield projections
    except DamagedError:
        session.progress.say("The model has been replaced, so this process predicts with its copy.")
        yield from project(session.here(), model, chain(unanswered, batches))


def project_corpus(session: Session, model: SavedModel, corpus: Corpus) -> Projected:
    """The corpus is prepared as the model's was, or else keeps its letter case."""
    header, parts = model.header, []
    spans = bounds(corpus.lengths, header.batch_documents, characters=BATCH_CHARACTERS)
    batches: Iterator[Any] = (corpus.read(*span) for span in spans)
    if (corpus.lowercase, corpus.fold) != (header.lowercase, header.fold):
        batches = map(unpack, batches)
    with session.progress.stage("predict", len(corpus)):
        for part in project(session, model, batches):
            parts.append(part)
            session.progress.advance(len(part.known))
    return Projected.joined(parts)


def _load(saved: SavedModel) -> Model:
    model = saved.load()
    # Here, so that the threads share one encoder.
    _ = model.encoder
    return model


def _project(cache: Cache, saved: SavedModel, batch: Batch) -> Projected:
    model = cache.once("model", partial(_load, saved), saved.memory)
    return model.project_packed(batch) if isinstance(batch, bytes) else model.project(batch)
