"""The string kernels: which substrings each one counts, and what it makes of a count."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray, uint64

HASH_VERSION = 1
SEED = 0x9E3779B97F4A7C15
# The keys of all occurrences of a substring share this many leading bits.
COMMON_BITS = 12


def mix(x: Any) -> Any:
    """The SplitMix64 finaliser, a bijection of uint64."""
    x = (x ^ (x >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> uint64(27))) * uint64(0x94D049BB133111EB)
    return x ^ (x >> uint64(31))


def ngram_keys(codes: ndarray, n: int) -> ndarray:
    """The key of the n-gram at each position.

    Three 21-bit code points enter each round, so keys cannot collide for n up to 3.
    """
    count, codes = max(len(codes) - n + 1, 0), codes.astype(uint64)
    keys = np.full(count, n * SEED % 2**64, uint64)
    for at in range(0, n, 3):
        # The last round repeats a code point in place of those past the n-gram's end.
        a, b, c = (codes[min(at + step, n - 1) :][:count] for step in range(3))
        keys = mix(keys ^ (a | b << uint64(21) | c << uint64(42)))
    return keys


class Kernel(NamedTuple):
    """A substring that two documents have ``x`` and ``y`` times adds ``value(x) * value(y)``.

    With ``by_minimum`` it adds the smaller of the two. That is an inner product too, of a feature
    for each substring and occurrence number. ``value`` maps an array of counts to whole numbers
    from 1 to the count. ``substrings(codes, n)`` gives an evenly spread key for each window of n
    characters, or several rows of such keys.
    """

    value: Callable[[ndarray], ndarray]
    by_minimum: bool = False
    substrings: Callable[[ndarray, int], ndarray] = ngram_keys


KERNELS = {
    "presence": Kernel(np.ones_like),
    "intersection": Kernel(lambda counts: counts, by_minimum=True),
    "spectrum": Kernel(lambda counts: counts),
}
