"""Blocks of distinct texts in order of their squares, and which pairs of two blocks can match."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np
from numpy import ndarray

from dask_sk.inference.text import CodePoints, decode

# Every bound is loosened by this share, so that rounding loses no pair.
SLACK = 1e-9
T = TypeVar("T", bound=tuple)


class Pairs(NamedTuple):
    rows: ndarray
    others: ndarray
    values: ndarray

    @classmethod
    def joined(cls, runs: Sequence["Pairs"]) -> "Pairs":
        return cls(*map(np.concatenate, zip(*runs, strict=True)))

    def among(self, places: ndarray) -> "Pairs":
        return Pairs(*(each[places] for each in self))


@dataclass(frozen=True)
class Block:
    """``read`` gives its arrays by name: its own, and those that its method prepared."""

    OWN: ClassVar = ("text", "squares", "members")

    read: Callable[[str], ndarray]

    @cached_property
    def squares(self) -> ndarray:
        return self.read("squares")

    @cached_property
    def members(self) -> ndarray:
        """The texts' numbers and folds. Texts with no fold each have their own."""
        return self.read("members")

    @cached_property
    def documents(self) -> CodePoints:
        return decode(self.read("text").tobytes())

    def arrays(self, kind: type[T]) -> T:
        return kind(*map(self.read, kind._fields))  # type: ignore[attr-defined]


class Meeting(NamedTuple):
    """The probing text ``x`` meets the indexed ones from ``lows[x]`` to before ``highs[x]``.

    Both blocks are numbered together: the indexed one from 0, and the probing one from ``shift``.
    """

    lows: ndarray
    highs: ndarray
    shift: int
    squares: ndarray

    @classmethod
    def of(cls, ours: ndarray, theirs: ndarray, ratio: float, lead: int | None) -> "Meeting":
        """From the probing and the indexed block's squares, the smaller of which, in any match, is
        at least ``ratio`` times the larger.

        With a ``lead``, the probing block's position less the other's, a text meets only those
        before it: by square, then by block, and then by place.
        """
        lows, shift = theirs.searchsorted(ratio * ours), len(theirs)
        if lead is None:
            highs = (ratio * theirs).searchsorted(ours, "right")
        elif lead:
            highs = theirs.searchsorted(ours, "right" if lead > 0 else "left")
        else:
            highs, shift = np.arange(len(ours)), 0
        return cls(lows, highs, shift, np.append(theirs[:shift], ours).astype(float))
