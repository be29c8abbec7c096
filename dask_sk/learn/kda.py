"""Kernel Discriminant Analysis."""

import math

import numpy as np

from dask_sk.learn.learner import Learner
from dask_sk.learn.rule import Rule
from dask_sk.splits import Split


class KDA(Learner):
    """Project onto the directions that part the classes, where the nearest class mean wins."""

    def components(self, classes: int) -> int:
        return classes - 1

    def targets(self, split: Split) -> np.ndarray:
        """An orthonormal basis of the centred class indicators: each class against those before."""
        labels, later = split.known, np.flatnonzero(split.sizes)[1:]
        targets = np.zeros((len(later), len(labels)))
        for target, label in zip(targets, later, strict=True):
            members, before = labels == label, labels < label
            target[members], target[before] = 1 / members.sum(), -1 / before.sum()
            target /= np.linalg.norm(target)
        return targets

    def shift(self, alpha: float) -> complex:
        """``Re[(Kc + i√α I)⁻¹] = (Kc² + αI)⁻¹ Kc``."""
        return 1j * math.sqrt(alpha)

    def rule(
        self, split: Split, targets: np.ndarray, solved: np.ndarray, products: np.ndarray
    ) -> tuple[np.ndarray, Rule]:
        """Diagonalise ``Eᵀ Kc Z``, and scale each solution so that ``aᵀ K a = 1``."""
        rotation, sizes = np.zeros((len(targets), split.classes - 1)), split.sizes
        if len(targets):
            between = targets @ products
            values, vectors = np.linalg.eigh((between + between.T) / 2)
            values, vectors = values[::-1], vectors[:, ::-1]
            squares = (vectors * (solved.T @ products @ vectors)).sum(axis=0)
            # A direction along which the classes do not differ holds only rounding errors.
            kept = np.flatnonzero((values > max(1e-10 * values[0], 1e-18)) & (squares > 0))
            rotation[:, kept] = vectors[:, kept] / np.sqrt(squares[kept])
        sums = np.zeros((split.classes, len(targets)))
        np.add.at(sums, split.known, products)
        means = sums / np.maximum(sizes, 1)[:, None]
        first, last = np.flatnonzero(sizes)[[0, -1]]
        rotation *= np.where((means[last] - means[first]) @ rotation < 0, -1, 1)
        prototypes = means @ rotation
        offsets = -0.5 * (prototypes**2).sum(axis=1) if rotation.any() else sizes / sizes.sum()
        return rotation, Rule(prototypes, np.where(sizes, offsets, -np.inf))
