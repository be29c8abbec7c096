"""Projecting a stream of documents with a saved model."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from dask_sk.errors import PlanError
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.jobs.runtime.session import Session
from dask_sk.storage.models import HEADER, SavedModel
from dask_sk.units import show_bytes

# Raw texts, or prepared ones that are packed.
Batch = list[str] | bytes
_TASK_BYTES = 60_000_000


def project(session: Session, model: SavedModel, batches: Iterable[Batch]) -> Iterator[np.ndarray]:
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
    return graph.map("predict", partial(_project, graph.cache, model), batches, ahead=4)


def _project(cache: Cache, saved: SavedModel, batch: Batch) -> np.ndarray:
    model = cache.once("model", saved.load, saved.memory)
    return model.project_packed(batch) if isinstance(batch, bytes) else model.project(batch)
