"""Projecting a stream of documents with a saved model."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from dask_sk.core.model import Model
from dask_sk.errors import PlanError
from dask_sk.jobs import costs
from dask_sk.jobs.cache import Cache
from dask_sk.jobs.runner import Runner
from dask_sk.storage.models import HEADER, SavedModel
from dask_sk.units import show_bytes

# Raw texts, or prepared ones that are packed.
Batch = list[str] | bytes
_TASK_BYTES = 60_000_000


def project(runner: Runner, model: SavedModel, batches: Iterable[Batch]) -> Iterator[np.ndarray]:
    """Each batch's projections, in order. Each worker loads the model once."""
    if runner.client and not _fits(runner, model):
        runner.progress.say("The model is too large for the workers, so this process predicts.")
        runner = Runner(None, runner.progress)
    if not _fits(runner, model):
        raise PlanError(
            f"The model needs {show_bytes(model.memory)} of memory, and the limit is "
            f"{show_bytes(costs.room(runner.resources))}. Train it with --max-features."
        )
    runner.check_workers_see(model.folder, HEADER)
    yield from runner.run_sharing("predict", (partial(_project, model, b) for b in batches), 4)
    runner.release_memory()


def _fits(runner: Runner, model: SavedModel) -> bool:
    return model.memory + runner.resources.threads * _TASK_BYTES <= costs.room(runner.resources)


def _project(saved: SavedModel, batch: Batch, cache: Cache) -> np.ndarray:
    model: Model = cache.once("model", saved.load)
    return model.project_packed(batch) if isinstance(batch, bytes) else model.project(batch)
