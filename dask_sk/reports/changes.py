"""The columns that `predict --against` writes after each id."""

from typing import Any

import numpy as np

from dask_sk.inference import ModelHeader, Projected
from dask_sk.reports.predictions import Names
from dask_sk.reports.tally import Tally


class Changes:
    """Turns pairs' projections into their scores, and the alternative's less the reference's.

    Where each class or label has a score, both are those of the reference's best.
    """

    def __init__(self, header: ModelHeader) -> None:
        self._rule, self._names, self.tally = header.rule, Names.of(header), Tally()
        self._is_by_class = header.rule.task != "regress" and not header.rule.is_binary

    @property
    def kinds(self) -> dict[str, Any]:
        """Each column's name and type."""
        label = {"label": type(self._names.classes[0])} if self._is_by_class else {}
        scores = dict.fromkeys(("score", "alternative_score", "delta"), float)
        return {"alternative_id": str, **label, **scores}

    def rows(self, projected: Projected, alternative_ids: list[str]) -> tuple[Any, list[list[Any]]]:
        """As `Predictions.rows`. The references' projections come first, then the alternatives'."""
        count, columns = len(alternative_ids), [alternative_ids]
        if self._is_by_class:
            scores = self._rule.scores(projected.projections).reshape(2, count, -1)
            best = scores[0].argmax(axis=1)
            before, after = scores[:, np.arange(count), best]
            columns.append(self._names(best))
        else:
            before, after = self._rule.reported(projected.projections).reshape(2, count)
        self.tally.unseen += int((projected.known == 0).reshape(2, count).any(axis=0).sum())
        self.tally.written += count
        return [True] * count, columns + [each.tolist() for each in (before, after, after - before)]
