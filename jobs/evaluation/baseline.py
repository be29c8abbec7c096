"""The word n-gram baseline's stage. An SVM is not distributed, so each split is one task."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from dask_sk.errors import PlanError
from dask_sk.evaluation import baseline
from dask_sk.inference.text import unpack
from dask_sk.jobs.forms.base import KernelForm
from dask_sk.jobs.forms.costs import characters
from dask_sk.jobs.runtime.resources import USABLE_SHARE, WORKER_BYTES
from dask_sk.learn.splits import Split
from dask_sk.messages import show_bytes
from dask_sk.options.groups import LearningOptions
from dask_sk.storage.store import Partitions, Store

_SHARED_BYTES_PER_CHARACTER, _TASK_BYTES_PER_CHARACTER = 5, 30
Test = tuple[Split, np.ndarray]


def baseline_spare(form: KernelForm) -> int:
    """The bytes that the baseline leaves a worker. It is refused if it does not fit."""
    resources = form.session.resources
    each = _SHARED_BYTES_PER_CHARACTER + resources.threads * _TASK_BYTES_PER_CHARACTER
    need = each * characters(form.rows)
    if need > resources.spare():
        raise PlanError(
            f"The word n-gram baseline needs {show_bytes((WORKER_BYTES + need) / USABLE_SHARE)} "
            f"for each worker, and the limit is {show_bytes(resources.memory)}. Raise "
            "--memory-limit, or use --no-baseline."
        )
    return resources.spare() - need


def run_baseline(form: KernelForm, tests: Sequence[Test], options: LearningOptions) -> list:
    """For each split, the classes of its tested documents."""
    graph = form.session.graph(baseline_spare(form))
    words = partial(graph.cache.once, "words", partial(_words, form.session.store, form.rows))
    results = graph.map("baseline", partial(_classify, words, options), tests, ahead=4)
    return form.session.progress.gather("baseline", results, len(tests))


def _words(store: Store, partitions: Partitions) -> Any:
    return baseline.word_counts(unpack(store.text(partition)) for partition in partitions)


def _classify(words: Callable[[], Any], options: LearningOptions, test: Test) -> np.ndarray:
    return baseline.classify(words(), *test, options)
