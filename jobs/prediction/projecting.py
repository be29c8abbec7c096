"""Projecting a stream of documents with a saved model."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from distributed.system import MEMORY_LIMIT

from dask_sk.errors import DamagedError, PlanError
from dask_sk.inference import ModelHeader, Projected
from dask_sk.inference.files import HEADER
from dask_sk.inference.model import BATCH_CHARACTERS, BATCH_DOCUMENTS
from dask_sk.inference.text import bounds, unpack
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.jobs.runtime.session import Session
from dask_sk.learn.encoder import with_moved_encoder
from dask_sk.learn.model import CompiledModel
from dask_sk.messages import show_bytes
from dask_sk.options.paths import Place
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import SavedModel

# Raw texts, or prepared ones that are packed.
Batch = list[str] | bytes
_TASK_BYTES, _ENCODED_DOCUMENTS = 60_000_000, 512


def open_model(
    place: Place, encoder: str | None = None, most: float = MEMORY_LIMIT // 5
) -> SavedModel:
    """Open a model whose ``encoder`` may have moved, and hold up to ``most`` bytes of weights.

    By default that is the memory that local workers leave.
    """
    saved = SavedModel.held(Folder.at(place), most)
    saved.header = with_moved_encoder(saved.header, encoder)
    return saved


def batch_documents(header: ModelHeader) -> int:
    return _ENCODED_DOCUMENTS if header.encoder else BATCH_DOCUMENTS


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
    """Project on the workers or, if the model is replaced under them, with this process's copy."""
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
    """Project a corpus that is prepared as the model's was, or else is in its own letter case."""
    header, parts = model.header, []
    spans = bounds(corpus.lengths, batch_documents(header), characters=BATCH_CHARACTERS)
    batches: Iterator[Any] = (corpus.read(*span) for span in spans)
    if corpus.preparation != header.feature_map.preparation:
        batches = map(unpack, batches)
    with session.progress.stage("predict", len(corpus)):
        for part in project(session, model, batches):
            parts.append(part)
            session.progress.advance(len(part.known))
    return Projected.joined(parts)


def _load(saved: SavedModel) -> CompiledModel:
    model = saved.load()
    # Here, so that the threads share one encoder.
    _ = model.encoder
    return model


def _project(cache: Cache, saved: SavedModel, batch: Batch) -> Projected:
    model = cache.once("model", partial(_load, saved), saved.memory)
    return model.project_packed(batch) if isinstance(batch, bytes) else model.project(batch)
