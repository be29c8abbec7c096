"""Projecting a stream of documents with a saved model."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from dask_sk.errors import DamagedError, PlanError
from dask_sk.inference import ModelHeader, Projected
from dask_sk.inference.files import HEADER
from dask_sk.inference.model import BATCH_CHARACTERS, BATCH_DOCUMENTS
from dask_sk.inference.text import bounds, unpack
from dask_sk.jobs.runtime.session import Session
from dask_sk.learn.encoder import with_moved_encoder
from dask_sk.learn.model import CompiledModel
from dask_sk.messages import show_bytes
from dask_sk.options.paths import Place
from dask_sk.readers.batches import Batch, full_batches
from dask_sk.readers.keeping import Keeper
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import SavedModel

if TYPE_CHECKING:
    from dask_sk.jobs.runtime.cache import Cache

_TASK_BYTES, _ENCODED_DOCUMENTS = 60_000_000, 512
# A batch has at most so many scores, each of which may become a Python float and then text.
_BATCH_SCORES = 1 << 18
# Up to this many batches, starting workers would cost more than it saves.
_SMALL_BATCHES = 16
# Any machine holds such a model, and asking dask for the limit would take longer than reading it.
_SMALL_MODEL_BYTES = 500_000_000


def open_model(place: Place, encoder: str | None = None, most: float | None = None) -> SavedModel:
    """Open a model whose ``encoder`` may have moved, and hold up to ``most`` bytes of weights.

    By default that is the memory that local workers leave.
    """
    saved = SavedModel.held(Folder.at(place), most or _SMALL_MODEL_BYTES)
    if not most and not saved.is_held:
        from distributed.system import MEMORY_LIMIT

        saved = SavedModel.held(saved.folder, MEMORY_LIMIT // 5)
    saved.header = with_moved_encoder(saved.header, encoder)
    return saved


def batch_documents(header: ModelHeader) -> int:
    most = _ENCODED_DOCUMENTS if header.encoder else BATCH_DOCUMENTS
    return min(most, _BATCH_SCORES // len(header.classes))


def batches_for(header: ModelHeader, documents: Iterable[tuple], keeper: Keeper) -> Iterator[Batch]:
    return full_batches(documents, batch_documents(header), BATCH_CHARACTERS, keeper)


def project_texts(
    session: Session, model: SavedModel, batches: Iterator[list[str]]
) -> Iterator[Projected]:
    """Each batch's projections, in order, by as little machinery as their number calls for."""
    first = list(islice(batches, _SMALL_BATCHES + 1))
    if len(first) <= _SMALL_BATCHES and not session.options.is_given:
        if len(first) == 1 and model.is_held:
            return map(model.load().project, first)
        session = session.here()
    return with_model(session, model, _project, chain(first, batches))


def with_model(
    session: Session, model: SavedModel, task: Callable, items: Iterable, ahead: int = 4
) -> Iterator:
    """``task(loaded model, item)`` for each item, in order. Each worker loads the model once."""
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
    run = partial(graph.map, "predict", partial(_run, graph.cache, model, task), ahead=ahead)
    if not session.client or not model.is_held:
        return run(items)

    def run_here(rest: Iterable) -> Iterator:
        session.progress.say("The model has been replaced, so this process predicts with its copy.")
        return with_model(session.here(), model, task, rest, ahead)

    return _unless_replaced(run, run_here, iter(items))


def _unless_replaced(run: Callable, run_instead: Callable, items: Iterator) -> Iterator:
    unanswered = deque[Any]()

    def noted() -> Iterator:
        for item in items:
            unanswered.append(item)
            yield item

    try:
        for result in run(noted()):
            unanswered.popleft()
            yield result
    except DamagedError:
        yield from run_instead(chain(unanswered, items))


def project_corpus(session: Session, model: SavedModel, corpus: Corpus) -> Projected:
    """Project a corpus that is prepared as the model's was, or else is in its own letter case."""
    header, parts = model.header, []
    spans = bounds(corpus.lengths, batch_documents(header), characters=BATCH_CHARACTERS)
    batches: Iterator[Any] = (corpus.read(*span) for span in spans)
    if corpus.preparation != header.feature_map.preparation:
        batches = map(unpack, batches)
    with session.progress.stage("predict", len(corpus)):
        for part in with_model(session, model, _project, batches):
            parts.append(part)
            session.progress.advance(len(part.known))
    return Projected.joined(parts)


def _load(saved: SavedModel) -> CompiledModel:
    model = saved.load()
    # Here, so that the threads share them, and NumPy gives no task other last digits.
    _ = model.adder, model.encoder
    return model


def _run(cache: "Cache", saved: SavedModel, task: Callable, item: Any) -> Any:
    return task(cache.once("model", partial(_load, saved), saved.memory), item)


def _project(model: CompiledModel, texts: list[str] | bytes) -> Projected:
    """Project raw texts, or prepared ones that are packed."""
    return model.project_packed(texts) if isinstance(texts, bytes) else model.project(texts)
