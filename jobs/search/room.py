"""Whether a search's pairs fit the disk, and if not, a threshold at which they would."""

import math

import numpy as np
from numpy import ndarray

from dask_sk.errors import PlanError
from dask_sk.storage.folder import Folder

HUNDREDTHS = 100
# A pair is stored once, and then sorted from each of its ends.
_PAIR_BYTES = 48


def from_each_hundredth(values: ndarray, weights: ndarray | None = None) -> ndarray:
    """How many pairs reach the similarity 0, 0.01, and so on up to 1."""
    places = (np.arange(1, HUNDREDTHS + 1) / HUNDREDTHS).searchsorted(values, "right")
    return np.bincount(places, weights, HUNDREDTHS + 1)[::-1].cumsum()[::-1].astype(float)


def room_for_pairs(most: int | None, *folders: Folder) -> float:
    """How many pairs fit, if ``most`` would fill the output's disk and these hold the work."""
    free = min((each for f in folders if (each := f.free_bytes()) is not None), default=math.inf)
    # They may all be on one disk.
    share = _PAIR_BYTES / max(free, 1) + (0 if most is None else 1 / max(most, 0.5))
    return 1 / share if share else math.inf


def check_room(counts: ndarray, room: float, is_exact: bool) -> None:
    """Refuse pairs whose ``counts``, as `from_each_hundredth` gives them, do not fit."""
    if counts[0] <= room:
        return
    remedy = "Even --threshold 1 gives too many. Use"
    if len(fitting := np.flatnonzero(counts <= room / (1 if is_exact else 2))):
        remedy = f"Try --threshold {fitting[0] / HUNDREDTHS:g}, or use"
    raise PlanError(
        f"The search gives {'' if is_exact else 'at least '}{counts[0]:,.0f} pairs, and the disk "
        f"has room for {room:,.0f}. {remedy} --groups, --deduplicate or --top."
    )
