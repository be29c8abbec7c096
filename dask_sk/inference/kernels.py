"""The string kernels: which substrings each one counts, and what it makes of a count."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray, uint64

HASH_VERSION = 1
SEED = 0x9E3779B97F4A7C15
# The keys of all occurrences of a substring share this many leading bits.
COMMON_BITS = 12
_SHIFTS = uint64(30), uint64(27), uint64(31)
_FACTORS = uint64(0xBF58476D1CE4E5B9), uint64(0x94D049BB133111EB)
# A round's word for one, two or three code points. The last stands in for those past the end.
_PACKINGS = np.array([[1 + 2**21 + 2**42, 0, 0], [1, 2**21 + 2**42, 0], [1, 2**21, 2**42]], uint64)


def mix(x: Any) -> Any:
    """The SplitMix64 finaliser, a bijection of uint64."""
    x = (x ^ (x >> _SHIFTS[0])) * _FACTORS[0]
    x = (x ^ (x >> _SHIFTS[1])) * _FACTORS[1]
    return x ^ (x >> _SHIFTS[2])


def ngram_keys(codes: ndarray, n: int) -> ndarray:
    """The key of the n-gram at each position."""
    return keys_of_each_n(codes, range(n, n + 1))[0]


def keys_of_each_n(codes: ndarray, ns: range) -> list[ndarray]:
    """`ngram_keys` for several n together, since a short text's cost is in the calls to NumPy.

    Three 21-bit code points enter each round, so keys cannot collide for n up to 3.
    """
    count, padded = len(codes), np.zeros(len(codes) + ns[-1] + 1, uint64)
    padded[:count] = codes
    words = _PACKINGS.dot([padded[:-2], padded[1:-1], padded[2:]])
    seeds, rounds = _rounds(ns)
    keys = seeds.repeat(count, axis=1)
    for at, packings in rounds:
        longer = keys[-len(packings) :]
        longer[:] = mix(longer ^ words[:, at : at + count].take(packings, axis=0))
    # A row's last n - 1 windows run into the padding.
    return [keys[row, : 1 - n or None] for row, n in enumerate(ns)]


@cache
def _rounds(ns: range) -> tuple[ndarray, list[tuple[int, ndarray]]]:
    """Each n's seed; and each round's offset, with the packing for each n that reaches it."""
    seeds = np.array([[n * SEED % 2**64] for n in ns], uint64)
    offsets = range(0, ns[-1], 3)
    return seeds, [(at, np.array([min(n - 1 - at, 2) for n in ns if n > at])) for at in offsets]


class Kernel(NamedTuple):
    """A substring that two documents have ``x`` and ``y`` times adds ``value(x) * value(y)``.

    With ``by_minimum`` it adds the smaller of the two. That is an inner product too, of a feature
    for each substring and occurrence number. ``value`` maps an array of counts to whole numbers
    from 1 to the count. ``substrings(codes, n)`` gives an evenly spread key for each window of n
    characters, or several rows of such keys. A kernel of another ``family`` is defined by that
    family's FeatureMap.
    """

    value: Callable[[ndarray], ndarray]
    by_minimum: bool = False
    substrings: Callable[[ndarray, int], ndarray] = ngram_keys
    family: str = "ngrams"

    def keys(self, codes: ndarray, ns: range) -> list[ndarray]:
        """For each n, the keys of all its substrings."""
        if self.substrings is ngram_keys:
            return keys_of_each_n(codes, ns)
        return [self.substrings(codes, n).ravel() for n in ns]


KERNELS = {
    "presence": Kernel(np.sign),
    "intersection": Kernel(lambda counts: counts, by_minimum=True),
    "spectrum": Kernel(lambda counts: counts),
    "gapped": Kernel(lambda counts: counts, family="words"),
    "gapped-counts": Kernel(lambda counts: counts, family="words"),
}
