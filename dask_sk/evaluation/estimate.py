"""What to expect of a model on new text, from the documents that its training held out."""

from collections.abc import Sequence
from typing import Any

from dask_sk.learn.learner import Rehearsal
from dask_sk.options.registry import TASKS
from dask_sk.results import Expected, RarelyFound

_LOW_RECALL = 0.25


def expectation(task: str, rehearsal: Rehearsal, classes: Sequence[Any]) -> Expected:
    """The task's headline figure, and the classes or labels that are mostly missed."""
    headline = TASKS[task].estimate(*rehearsal)
    low, high = headline.interval
    by_class = TASKS[task].summarise(*rehearsal, classes).get("classes", {})
    return Expected(
        measure=TASKS[task].headline,
        value=headline.value,
        low=low,
        high=high,
        documents=len(rehearsal.truth),
        rarely_found=[
            RarelyFound(label=label, recall=each["recall"], documents=each["support"])
            for label, each in by_class.items()
            if each["support"] and each["recall"] < _LOW_RECALL
        ],
    )
