"""The word n-gram baseline's stage. An SVM is not distributed, so each split is one task."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from dask_sk.core import baseline
from dask_sk.core.settings import Settings
from dask_sk.core.text import unpack
from dask_sk.errors import PlanError
from dask_sk.jobs import costs
from dask_sk.jobs.cache import Cache
from dask_sk.jobs.runner import Resources, Runner
from dask_sk.storage.manifest import Partition
from dask_sk.storage.store import Store
from dask_sk.units import show_bytes

_SHARED_BYTES_PER_CHARACTER, _TASK_BYTES_PER_CHARACTER = 5, 30


def check_baseline_fits(characters: int, resources: Resources) -> None:
    each = _SHARED_BYTES_PER_CHARACTER + resources.threads * _TASK_BYTES_PER_CHARACTER
    need = (costs.WORKER_BYTES + each * characters) / costs.USABLE_SHARE
    if need > resources.memory:
        raise PlanError(
            f"The word n-gram baseline needs {show_bytes(need)} for each worker, and the limit is "
            f"{show_bytes(resources.memory)}. Raise --memory-limit, or use --no-baseline."
        )


def run_baseline(
    runner: Runner,
    store: Store,
    partitions: Sequence[Partition],
    splits: Sequence[np.ndarray],
    tested: Sequence[np.ndarray],
    settings: Settings,
) -> list[np.ndarray]:
    """For each split, the classes of its tested documents."""
    task = partial(_classify, store, partitions, settings)
    tasks, predictions = (partial(task, *pair) for pair in zip(splits, tested, strict=True)), []
    with runner.progress.stage("baseline", len(splits)):
        for classes in runner.run_sharing("baseline", tasks, 4):
            predictions.append(classes)
            runner.progress.advance()
    return predictions


def _classify(
    store: Store,
    partitions: Sequence[Partition],
    settings: Settings,
    split: np.ndarray,
    tested: np.ndarray,
    cache: Cache,
) -> np.ndarray:
    texts = (unpack(store.text(partition)) for partition in partitions)
    counts = cache.once("words", partial(baseline.word_counts, texts))
    return baseline.classify(counts, split, tested, settings.balanced, settings.seed)
