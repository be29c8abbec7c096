"""Kernel Discriminant Analysis."""

import math

import numpy as np

from dask_sk.inference import Rule
from dask_sk.learn.learner import Found, Learner
from dask_sk.learn.splits import Split


class KDA(Learner):
    """Project onto the directions that separate the classes, and compare with the class means."""

    rules = ("nearest", "cosine")
    work = 5.0

    def components(self, split: Split) -> int:
        return split.classes - 1

    def targets(self, split: Split) -> np.ndarray:
        """An orthonormal basis of the centred class indicators: each class against those before."""
        labels, sizes = split.known, split.sizes
        later = np.flatnonzero(sizes)[1:]
        targets = np.zeros((len(later), len(labels)))
        for target, label in zip(targets, later, strict=True):
            own, before = 1 / sizes[label], 1 / sizes[:label].sum()
            target[labels == label], target[labels < label] = own, -before
            target /= math.sqrt(own + before)
        return targets

    loss = "shifted"

    def penalty(self, alpha: float) -> complex:
        """An imaginary shift, since ``Re[(Kc + i√α I)⁻¹] = (Kc² + αI)⁻¹ Kc``."""
        return 1j * math.sqrt(alpha)

    def rule(self, split: Split, solved: Found, name: str) -> tuple[np.ndarray, Rule]:
        """Diagonalise ``Eᵀ Kc Z``, and scale each solution so that ``aᵀ K a = 1``."""
        (targets, values, products, _), sizes, weights = solved, split.sizes, split.known_weights
        weighted = products if weights is None else products * weights[:, None]
        rotation = np.zeros((len(targets), split.classes - 1))
        if len(targets):
            between = targets @ weighted
            spreads, vectors = np.linalg.eigh((between + between.T) / 2)
            spreads, vectors = spreads[::-1], vectors[:, ::-1]
            squares = (vectors * (values.T @ products @ vectors)).sum(axis=0)
            # A direction along which the classes do not differ holds only rounding errors.
            kept = np.flatnonzero((spreads > max(1e-10 * spreads[0], 1e-18)) & (squares > 0))
            rotation[:, kept] = vectors[:, kept] / np.sqrt(squares[kept])
        sums = np.zeros((split.classes, len(targets)))
        np.add.at(sums, split.known, weighted)
        means = sums / np.where(sizes, sizes, 1)[:, None]
        first, last = np.flatnonzero(sizes)[[0, -1]]
        rotation *= np.where((means[last] - means[first]) @ rotation < 0, -1, 1)
        prototypes, offsets = means @ rotation, sizes / sizes.sum()
        if rotation.any():
            prototypes, offsets = (_cosine if name == "cosine" else _nearest)(prototypes, sizes)
        return rotation, Rule(prototypes, np.where(sizes, offsets, -np.inf))


def _nearest(means: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return means, -0.5 * (means**2).sum(axis=1)


def _cosine(means: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least angle to a class mean, seen from their centre.

    New documents fall short of the means, so the nearest is too often one close to that centre.
    """
    centre = means[sizes > 0].mean(axis=0)
    lengths = np.linalg.norm(means - centre, axis=1, keepdims=True)
    # At their mean length, so that scores keep the scale that calibration expects of them.
    prototypes = (means - centre) * lengths[sizes > 0].mean() / np.where(lengths, lengths, 1)
    return prototypes, -prototypes @ centre
