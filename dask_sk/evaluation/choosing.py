"""Choosing documents to label: those that best stand for the ones that a model is unsure of."""

import numpy as np
from numpy import ndarray

from dask_sk.inference import ModelHeader, Projected

# Documents of this likeness are near-copies, and so many near-copies of one are a crowd.
NEAR, _CROWD = 0.5, 20


def sureness(header: ModelHeader, projected: Projected, lots: ndarray) -> ndarray:
    """Each document's margin. A number has none, and takes its random lot: choosing unfamiliar
    texts, or middling or extreme numbers, did worse than chance on ratings.

    Where the model has nothing to go on, its margin says nothing, and the document comes last.
    """
    rule, (projections, known) = header.rule, projected
    values = lots if rule.task == "regress" else rule.runners_up(projections)[1]
    return values if header.dimensions else np.where(known > 0, values, np.inf)


def doubts(values: ndarray, sample: ndarray) -> ndarray:
    """For each `sureness`, the squared share of a pool that is surer, as a sample of it shows."""
    return (1 - np.sort(sample).searchsorted(values, "right") / (len(sample) + 1)) ** 2


def cover(likeness: ndarray, weights: ndarray, count: int) -> tuple[ndarray, ndarray]:
    """Choose up to ``count`` documents in turn, and give each with its gain, which never rises.

    A document is covered by its greatest likeness to a chosen one. The gain of a choice is the
    weighted cover that it adds (facility location), times its own uncovered share, so that a
    near-copy of a chosen one gains little.

    likeness: (documents, documents), symmetric and from 0 to 1. weights: (documents,).
    """
    covered, bounds = np.zeros(len(weights)), np.full(len(weights), np.inf)
    chosen, gains = list[int](), list[float]()
    while len(chosen) < min(count, len(weights)):
        # Gains only fall, so one that is fresh and still the greatest needs no others renewed.
        best = int(bounds.argmax())
        added = weights @ np.maximum(likeness[best] - covered, 0)
        bounds[best] = added * max(1 - covered[best], 0)
        if bounds.argmax() == best:
            chosen.append(best)
            gains.append(bounds[best])
            covered, bounds[best] = np.maximum(covered, likeness[best]), -np.inf
    return np.array(chosen), np.array(gains)


def crowds(likeness: ndarray, chosen: ndarray) -> dict[int, int]:
    """Each chosen document that leads a crowd, and its size. A near-copy follows the first."""
    are_near = likeness[chosen] >= NEAR
    leaders = chosen[are_near.argmax(axis=0)[are_near.any(axis=0)]]
    return {at: size for at, size in enumerate(np.bincount(leaders).tolist()) if size >= _CROWD}
