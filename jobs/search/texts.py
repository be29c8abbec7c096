"""The distinct texts of a search, numbered from one side's through the other's."""

from functools import cached_property, partial
from hashlib import sha256
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.inference import FeatureMap
from dask_sk.inference.kernels import mix
from dask_sk.inference.sealed import checksum
from dask_sk.inference.text import bounds, decode
from dask_sk.jobs.runtime.session import Session
from dask_sk.search.blocks import Pairs
from dask_sk.search.copies import Copies, equal_pairs
from dask_sk.search.vectors import squares_of
from dask_sk.storage.corpus import Corpus

_MEASURED_AT_ONCE = 1 << 15, 1 << 21


class Side(NamedTuple):
    corpus: Corpus
    rows: ndarray | None = None  # the ascending documents that take part; by default all
    folds: ndarray | None = None  # of every document. Two in one fold are not neighbours

    def copies(self) -> Copies:
        """Its texts. Equal ones in different folds have different neighbours, so stay apart."""
        rows = np.arange(len(self.corpus)) if self.rows is None else self.rows
        prints = self.corpus.fingerprints[rows].view(np.uint64)
        return Copies(
            rows, prints if self.folds is None else prints ^ mix(self.folds[rows].astype(np.uint64))
        )


class Texts:
    def __init__(self, sides: list[Side]) -> None:
        self.sides, self.copies = sides, [side.copies() for side in sides]
        self.ours, self.theirs = self.copies[0], self.copies[-1]
        self.lengths = self._of_each([side.corpus.lengths for side in sides])
        self.has_folds = all(side.folds is not None for side in sides)

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def is_square(self) -> bool:
        """Whether one side is searched among itself."""
        return self.ours is self.theirs

    @property
    def shift(self) -> int:
        """The number of their first text."""
        return len(self) - len(self.theirs)

    @property
    def numbers(self) -> list[ndarray]:
        """Those of each side."""
        return np.split(np.arange(len(self)), [self.shift] * (not self.is_square))

    @cached_property
    def folds(self) -> ndarray:
        if self.has_folds:
            return self._of_each([side.folds for side in self.sides]).astype(np.int64)
        return np.arange(len(self))

    @cached_property
    def sizes(self) -> ndarray:
        """How many rows hold each text."""
        return np.concatenate([each.sizes for each in self.copies])

    @property
    def identity(self) -> str:
        arrays = (*(each.firsts for each in self.copies), self.folds)
        digests = [sha256(each.tobytes()).hexdigest() for each in arrays]
        return checksum([*digests, *(side.corpus.identity for side in self.sides)])

    def read(self, numbers: ndarray) -> bytes:
        """Some texts of one side, packed."""
        if len(numbers) and numbers[0] >= len(self.ours):
            return self.sides[-1].corpus.take(self.theirs.firsts[numbers - self.shift])
        return self.sides[0].corpus.take(self.ours.firsts[numbers])

    def measure(self, session: Session, features: FeatureMap) -> ndarray:
        """Each text's kernel with itself."""
        documents, characters = _MEASURED_AT_ONCE
        runs = [
            numbers[start:stop]
            for numbers in self.numbers
            for start, stop in bounds(self.lengths[numbers], documents, characters=characters)
        ]
        found = session.graph().map("sizes", partial(_measure, features), map(self.read, runs), 4)
        return np.concatenate(
            [np.zeros(0, int), *session.progress.gather("sizes", found, len(runs))]
        )

    def equal(self, among: ndarray) -> list[Pairs]:
        """The pairs of equal texts that are in other folds or on other sides."""
        prints = self._of_each([side.corpus.fingerprints for side in self.sides])[among]
        found = []
        for earlier, later in equal_pairs(prints):
            rows, others = among[earlier], among[later]
            is_across = self.is_square | (rows < self.shift) & (others >= self.shift)
            pairs = Pairs(rows, others, np.ones(len(rows)))
            found.append(pairs.among(is_across & (self.folds[rows] != self.folds[others])))
        return found

    def _of_each(self, by_row: list) -> ndarray:
        return np.concatenate([a[b.firsts] for a, b in zip(by_row, self.copies, strict=True)])


def _measure(features: FeatureMap, lines: bytes) -> ndarray:
    return squares_of(decode(lines), features)
