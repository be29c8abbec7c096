"""Posting lists: for each feature, the documents that hold it."""

from typing import NamedTuple

import numpy as np


class Index(NamedTuple):
    """Feature ``f`` is held by the ascending documents ``postings[starts[f]:starts[f + 1]]``.

    A document is listed as many times as the feature's value in it.
    """

    keys: np.ndarray
    starts: np.ndarray
    postings: np.ndarray
    totals: np.ndarray  # (2, documents): the sums of each one's values and of their squares

    @property
    def diagonal(self) -> np.ndarray:
        """Each document's kernel with itself."""
        return self.totals[1]
