"""Information gain of binary features, and selection by it."""

import numpy as np
from scipy import sparse
from scipy.special import xlogy

# Equal gains must compare equal, although their terms were added in different orders.
DECIMALS = 12


def class_counts(presence: sparse.csr_array, classes: np.ndarray) -> np.ndarray:
    """Count the documents of each class that have each feature: (features, classes)."""
    rows = (presence[classes == c] for c in range(classes.max() + 1))
    return np.column_stack([np.bincount(r.indices, minlength=presence.shape[1]) for r in rows])


def information_gain(counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Give H(class) - H(class | feature) in bits, from `class_counts` and the classes' sizes."""
    nats = _total_entropy(sizes) - _total_entropy(counts) - _total_entropy(sizes - counts)
    return np.maximum(nats / (sizes.sum() * np.log(2)), 0).round(DECIMALS)


def _total_entropy(counts: np.ndarray) -> np.ndarray:
    """The entropy of the counts' distribution times their sum: n ln n - sum(c ln c)."""
    total = counts.sum(axis=-1)
    return xlogy(total, total) - xlogy(counts, counts).sum(axis=-1)


def select_top(gain: np.ndarray, candidates: np.ndarray, n: int | None) -> np.ndarray:
    """Mark the n candidates of highest gain, and all that tie with the last of them."""
    if n is None or n >= candidates.sum():
        return candidates
    return candidates & (gain >= np.partition(gain[candidates], -n)[-n])
