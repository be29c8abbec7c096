"""The steps that train, evaluate and the estimator share."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from dask_sk.api.job import Result
from dask_sk.core.settings import Settings, show_ngrams
from dask_sk.core.training import Trainer
from dask_sk.errors import DamagedError, MissingFileError
from dask_sk.jobs.plan import Order
from dask_sk.jobs.weights import Trained
from dask_sk.jobs.workspace import Workspace
from dask_sk.storage.corpus import Corpus

T = TypeVar("T")
_ATTEMPTS = 3


class Fitting:
    """A classifier trained on a whole corpus."""

    def __init__(
        self,
        workspace: Workspace,
        corpus: Corpus,
        classes: np.ndarray,
        split: np.ndarray,
        groups: np.ndarray,
        settings: Settings,
        order: Order,
    ) -> None:
        self.plan = workspace.plan(corpus, replace(order, model_components=len(classes) - 1))
        work = workspace.build(self.plan)
        gram = workspace.gram(self.plan, settings.kernel)
        with workspace.progress.stage("solve"):
            self.fitted = Trainer(gram, settings, len(classes), groups).fit(split)
        self._weigh = lambda: Trained(gram, split, self.fitted, classes, corpus, settings)
        self.summary: Result = {
            **work,
            **describe(settings, [self.fitted]),
            "passes": gram.passes,
        }

    def deliver(self, use: Callable[[Trained], T]) -> T:
        """Compute the weights and ``use`` them.

        An identical job on the same store deletes them as it ends, so they may be made again.
        """
        for _ in range(_ATTEMPTS - 1):
            try:
                return use(self._weigh())
            except (DamagedError, MissingFileError):
                continue
        return use(self._weigh())


def describe(settings: Settings, fitted: list[Any]) -> Result:
    """The settings that were used. Of tuned ones that differ between folds, the commonest."""
    ranges, alphas = [each.ngrams for each in fitted], [each.alpha for each in fitted]
    return {
        "kernel": settings.kernel,
        "ngrams": show_ngrams(max(ranges, key=ranges.count)),
        "alpha": max(alphas, key=alphas.count),
        "weighting": settings.weighting,
        "residual": max(each.residual for each in fitted),
    }
