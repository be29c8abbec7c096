"""Finding keys of many n at once in a model's table."""

from collections.abc import Mapping

import numpy as np
from numpy import ndarray, uint64

# Twice as many would spare a look-up one step, and double the first answer's wait for them.
_MOST_SLOTS = 1 << 17


class Lookup:
    """Bisects for all wanted keys in step, each in its slot: the keys of its n and leading bits.

    ``searchsorted`` takes one key at a time, and in a large table waits for memory at each step.
    """

    def __init__(self, keys: ndarray, spans: Mapping[int, slice]) -> None:
        """``spans`` has the rows of each n of a range, which follow each other to the end."""
        bits = max((min(len(keys), _MOST_SLOTS) // len(spans)).bit_length() - 1, 1)
        leads = np.arange(1 << bits, dtype=uint64) << (64 - bits)
        firsts = [span.start + keys[span].searchsorted(leads) for span in spans.values()]
        # A slot's keys are those after one of these rows, up to the next.
        self._keys, self._lasts = keys, np.concatenate([*firsts, [len(keys)]]) - 1
        self._slots = (np.arange(max(spans) + 1) - min(spans)) << bits  # the first of each n
        depth = int(np.diff(self._lasts).max()).bit_length()
        # Arrays, since NumPy would turn a number into one at each use.
        self._shift = np.array(64 - bits, uint64)
        self._steps = [np.array(1 << bit) for bit in reversed(range(depth))]

    def find(self, n: int | ndarray, wanted: ndarray) -> tuple[ndarray, ndarray]:
        """The mask of the wanted keys that are there, and their rows. Each may have its own n."""
        if not len(self._keys):
            return np.zeros(len(wanted), bool), np.empty(0, int)
        slots = self._slots[n] + (wanted >> self._shift).view(np.int64)
        rows, lasts = self._lasts[slots], self._lasts[1:][slots]
        for step in self._steps:
            probes = np.minimum(rows + step, lasts)
            np.putmask(rows, self._keys[probes] <= wanted, probes)
        is_known = self._keys[rows] == wanted
        return is_known, rows[is_known]
