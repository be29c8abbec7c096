"""Finding keys among sorted, evenly spread keys in constant time."""

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled
from dask_sk.compute.lanes import LANES, count_below, prefetch

_AHEAD = 32
Directory = tuple[ndarray, int]


def directory(keys: ndarray) -> Directory:
    """Where the keys with each value of the leading bits start, and how many bits those are."""
    bits = max(len(keys).bit_length() - 1, 1)
    firsts = np.zeros((1 << bits) + 1, np.uint32)
    _fill(keys, bits, firsts)
    return firsts, bits


def join(wanted: ndarray, keys: ndarray, places: Directory) -> tuple[ndarray, ndarray]:
    """Where the common keys are in ``wanted`` and in ``keys``, whose `directory` is ``places``."""
    which, where = np.empty((2, len(wanted)), np.uint32)
    found = find(wanted, keys, places, which, where)
    return which[:found], where[:found]


@compiled
def _fill(keys: ndarray, bits: int, firsts: ndarray) -> None:
    for i in range(len(keys)):
        firsts[(keys[i] >> uint64(64 - bits)) + uint64(1)] = i + 1
    last = firsts[0]
    for slot in range(len(firsts)):
        last = max(last, firsts[slot])
        firsts[slot] = last


@compiled
def find(
    wanted: ndarray, keys: ndarray, places: Directory, which: ndarray, where: ndarray
) -> np.int64:
    """Fill ``which`` and ``where`` so that ``wanted[which] == keys[where]``; return how many.

    Both must have room for every wanted key.
    """
    firsts, bits = places
    size, shift, found = uint64(len(keys)), uint64(64 - bits), uint64(0)
    if not size:
        return np.int64(0)
    last = len(wanted) - 1
    for i in range(len(wanted)):
        prefetch(firsts, wanted[uint64(min(i + 2 * _AHEAD, last))] >> shift)
        # Eight keys usually lie across two lines of the cache.
        later = uint64(firsts[wanted[uint64(min(i + _AHEAD, last))] >> shift])
        prefetch(keys, later)
        prefetch(keys, later + uint64(LANES - 1))
        key = wanted[i]
        at = uint64(firsts[key >> shift])
        step = count_below(keys, at, key) if at + uint64(LANES) <= size else uint64(LANES)
        if step < uint64(LANES):
            at += step
        else:
            stop = uint64(firsts[(key >> shift) + uint64(1)])
            while at < stop:
                middle = (at + stop) >> uint64(1)
                if keys[middle] < key:
                    at = middle + uint64(1)
                else:
                    stop = middle
            at = min(at, size - uint64(1))
        which[found], where[found] = i, at
        found += uint64(keys[at] == key)
    return np.int64(found)
