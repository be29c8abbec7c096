"""Kernel Discriminant Analysis over any kernel that can multiply a block of vectors.

A *split* is an int16 array with each document's class number, or -1 where the document is not
used for training. Splits are solved side by side, as columns of the same passes.
"""

import hashlib
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from dask_sk.core import lanczos
from dask_sk.core.lanczos import Column, Journal, Multiply, Solution
from dask_sk.core.rule import Rule
from dask_sk.core.settings import Ngrams

# Documents times columns in one block of vectors.
BLOCK_VALUES = 1 << 21


class Gram(Protocol):
    """A corpus's normalised kernels: a dense array, stored tiles or the implicit form."""

    def multiplier(self, ngrams: Ngrams, splits: Sequence[np.ndarray]) -> Multiply: ...

    def journal(self, problem: str) -> Journal | None: ...


class DenseGram(NamedTuple):
    """A precomputed kernel."""

    kernel: np.ndarray

    def multiplier(self, ngrams: Ngrams, splits: Sequence[np.ndarray]) -> Multiply:
        return lambda vectors, _: self.kernel @ vectors

    def journal(self, problem: str) -> None:
        return None


class Discriminant(NamedTuple):
    """KDA solved for one split and one α."""

    ngrams: Ngrams
    alpha: float
    coefficients: np.ndarray  # U: (documents, classes - 1), zero outside training
    projections: np.ndarray  # K U, for every document
    rule: Rule
    passes: int
    residual: float


def solve_splits(
    gram: Gram,
    ngrams: Ngrams,
    splits: Sequence[np.ndarray],
    classes: int,
    alphas: Sequence[float],
    tolerance: float = lanczos.TOLERANCE,
) -> Iterator[tuple[int, Discriminant]]:
    """Each split's number and discriminant for each α; at one α, in the order of the splits."""
    size = len(splits[0])
    width = max(BLOCK_VALUES // size, 1)
    at_once = max(width // (classes - 1), 1)
    for first in range(0, len(splits), at_once):
        batch = splits[first : first + at_once]
        multiply = gram.multiplier(ngrams, batch)
        columns = [column for pair in enumerate(batch) for column in _columns(*pair)]
        solutions = []
        for start in range(0, len(columns), width):
            journal = gram.journal(_name(batch, ngrams, min(alphas), tolerance, start, width))
            block = columns[start : start + width]
            solutions += lanczos.solve(multiply, size, block, alphas, tolerance, journal)
        _warn_unless_converged(solutions, tolerance)
        owners = np.array([column.split for column in columns], int)
        for which, alpha in enumerate(alphas):
            solved, products = _solved(multiply, size, columns, solutions, which, width)
            for number, split in enumerate(batch):
                own = np.flatnonzero(owners == number)
                targets = [columns[i].target for i in own]
                parts = _rotate(split, classes, targets, solved[:, own], products[:, own])
                passes = max((solutions[i].passes for i in own), default=0)
                residual = max((solutions[i].residual for i in own), default=0.0)
                yield first + number, Discriminant(ngrams, alpha, *parts, passes, residual)


def _name(splits: Sequence[np.ndarray], *settings: object) -> str:
    digest = hashlib.sha256(repr(settings).encode())
    for split in splits:
        digest.update(split.tobytes())
    return digest.hexdigest()


def _columns(number: int, split: np.ndarray) -> Iterator[Column]:
    """An orthonormal basis of the centred class indicators: each class against those before it."""
    rows = np.flatnonzero(split >= 0)
    labels = split[rows]
    for label in np.unique(labels)[1:]:
        own, before = labels == label, labels < label
        target = own / own.sum() - before / before.sum()
        yield Column(number, rows, target / np.linalg.norm(target))


def _warn_unless_converged(solutions: list[Solution], tolerance: float) -> None:
    worst = max((solution.residual for solution in solutions), default=0.0)
    if not worst <= tolerance:
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(
            f"The solve did not converge: its relative residual is {worst:.1e} after "
            f"{lanczos.MAX_PASSES:,} passes, and the goal is {tolerance:.0e}. Raise alpha.",
            ConvergenceWarning,
            stacklevel=2,
        )


def _solved(
    multiply: Multiply,
    size: int,
    columns: list[Column],
    solutions: list[Solution],
    which: int,
    width: int,
) -> tuple[np.ndarray, np.ndarray]:
    """``Z`` and ``K Z`` at one α."""
    solved, products = np.zeros((2, size, len(columns)))
    for number, (column, solution) in enumerate(zip(columns, solutions, strict=True)):
        solved[column.rows, number] = solution.values[which]
    owners = np.array([column.split for column in columns])
    for start in range(0, len(columns), width):
        block = slice(start, start + width)
        products[:, block] = multiply(solved[:, block].copy(), owners[block])
    return solved, products


def _rotate(
    split: np.ndarray,
    classes: int,
    targets: list[np.ndarray],
    solved: np.ndarray,
    products: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, Rule]:
    """Diagonalise ``Eᵀ Kc Z``, and scale each solution so that ``aᵀ K a = 1``."""
    training = split >= 0
    rotation = np.zeros((len(targets), classes - 1))
    if targets:
        between = np.array(targets) @ products[training]
        values, vectors = np.linalg.eigh((between + between.T) / 2)
        values, vectors = values[::-1], vectors[:, ::-1]
        squares = ((solved @ vectors) * (products @ vectors)).sum(axis=0)
        # A direction along which the classes do not differ holds only rounding errors.
        kept = np.flatnonzero((values > max(1e-10 * values[0], 1e-18)) & (squares > 0))
        rotation[:, kept] = vectors[:, kept] / np.sqrt(squares[kept])
    sizes = np.bincount(split[training], minlength=classes)
    sums = np.zeros((classes, len(targets)))
    np.add.at(sums, split[training], products[training])
    means = sums / np.maximum(sizes, 1)[:, None]
    first, last = np.flatnonzero(sizes)[[0, -1]]
    rotation *= np.where((means[last] - means[first]) @ rotation < 0, -1, 1)
    prototypes = means @ rotation
    offsets = -0.5 * (prototypes**2).sum(axis=1) if rotation.any() else sizes / sizes.sum()
    rule = Rule(prototypes, np.where(sizes, offsets, -np.inf))
    return solved @ rotation, products @ rotation, rule
