"""A feature's weights as a byte each, times a power of two that they share."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray


class Quantised(NamedTuple):
    steps: ndarray  # int8 (features, components)
    exponents: ndarray  # int8 (features,)
    scales: ndarray  # float16 (features, 1) in a weighted model, and otherwise (features, 0)

    @classmethod
    def of(cls, values: ndarray, components: int) -> "Quantised":
        """From a `WeightTable`'s values. Those that `values` gave lose nothing more."""
        weights = values[:, :components].astype(float)
        exponents = (np.frexp(np.abs(weights).max(axis=1, initial=0))[1] - 7).clip(-126, 120)
        steps = np.rint(np.ldexp(weights, -exponents[:, None])).clip(-127, 127)
        scales = values[:, components:].astype(np.float16)
        return cls(steps.astype(np.int8), exponents.astype(np.int8), scales)

    @property
    def values(self) -> ndarray:
        weights = np.ldexp(self.steps.astype(np.float32), self.exponents[:, None])
        return np.hstack([weights, self.scales], dtype=np.float32)
