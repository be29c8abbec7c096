"""Numbering and sorting evenly spread 64-bit keys, in linear time."""

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled


@compiled
def _bits_for(count: int) -> int:
    """The bits that address a table of more than twice ``count`` slots."""
    bits = 1
    while 1 << bits <= 2 * count:
        bits += 1
    return bits


@compiled
def number_keys(
    keys: ndarray, table: ndarray, numbers: ndarray, distinct: ndarray, sizes: ndarray
) -> np.int64:
    """Number the distinct keys in order of appearance, count each, and return how many."""
    size = 1 << _bits_for(len(keys))
    table[:size] = 0
    sizes[: len(keys)] = 0
    mask, one, count = uint64(size - 1), uint64(1), uint64(0)
    for i in range(len(keys)):
        key = keys[i]
        # Entering the key as if it were new leaves no unpredictable branch but a collision.
        distinct[count] = key
        slot = key & mask
        while True:
            entry = uint64(table[slot])
            number = entry - one + (count + one) * uint64(entry == 0)
            if distinct[number] == key:
                break
            slot = (slot + one) & mask
        table[slot] = number + one
        numbers[i] = number
        sizes[number] += 1
        count += uint64(entry == 0)
    return np.int64(count)


@compiled
def sort_keys(keys: ndarray, skip: int, table: ndarray, ordered: ndarray, order: ndarray) -> None:
    """Sort evenly spread keys that share ``skip`` bits: a counting sort, then insertion."""
    bits = _bits_for(len(keys))
    left, right, one = uint64(skip), uint64(64 - bits), uint64(1)
    table[: 1 << bits] = 0
    for key in keys:
        table[key << left >> right] += 1
    total = 0
    for slot in range(1 << bits):
        table[slot], total = total, total + table[slot]
    for i in range(len(keys)):
        place = keys[i] << left >> right
        ordered[table[place]], order[table[place]] = keys[i], i
        table[place] += 1
    for i in range(1, len(keys)):
        at = uint64(i)
        key, number = ordered[at], order[at]
        while at and ordered[at - one] > key:
            ordered[at], order[at] = ordered[at - one], order[at - one]
            at -= one
        ordered[at], order[at] = key, number
