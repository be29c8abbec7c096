"""The string kernels, each defined by what it makes of an n-gram's count."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# A kernel as compiled loops take it: the value of each count from 1, and `by_minimum`.
Valuation = tuple[np.ndarray, bool]


class Kernel(NamedTuple):
    """An n-gram that two documents have ``x`` and ``y`` times adds ``value(x) * value(y)``.

    With ``by_minimum`` it adds the smaller of the two. That is an inner product too, of a feature
    for each n-gram and occurrence number. ``value`` maps an array of counts to whole numbers from
    1 to the count.
    """

    value: Callable[[np.ndarray], np.ndarray]
    by_minimum: bool = False

    def valuation(self, starts: np.ndarray) -> Valuation:
        """For the documents with these starts."""
        counts = np.arange(1, (starts[1:] - starts[:-1]).max(initial=1) + 1, dtype=np.uint32)
        values = self.value(counts).astype(np.uint32, copy=False)
        # The compiled loops check no bounds, and have room for one posting an occurrence.
        assert (values - 1 < counts).all()
        return values, self.by_minimum


PRESENCE = Kernel(np.ones_like)
INTERSECTION = Kernel(lambda counts: counts, by_minimum=True)
SPECTRUM = Kernel(lambda counts: counts)
