"""Numbering and sorting evenly spread 64-bit keys, in linear time."""

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.compute.lanes import prefetch

_AHEAD = 48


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


class Numbering:
    """Numbers for distinct keys, from 0 in order of appearance, over any number of calls."""

    def __init__(self) -> None:
        self.count, self._slots = 0, np.zeros((2, 2), uint64)  # a key, and its number plus one

    def __call__(self, keys: ndarray) -> ndarray:
        numbers = np.empty(len(keys), np.uint32)
        if len(self._slots) < (need := (self.count + len(keys)) * 3 // 2 + 1):
            old, self._slots = self._slots, np.zeros((1 << need.bit_length(), 2), uint64)
            _move(old, self._slots)
        self.count = _enter(keys, self._slots, self.count, numbers)
        return numbers


@inlined
def _slot_of(slots: ndarray, key: uint64) -> uint64:
    mask = uint64(len(slots) - 1)
    slot = key & mask
    while slots[slot, 0] != key and slots[slot, 1]:
        slot = (slot + uint64(1)) & mask
    return slot


@compiled
def _move(old: ndarray, slots: ndarray) -> None:
    for i in range(len(old)):
        if old[i, 1]:
            slot = _slot_of(slots, old[i, 0])
            slots[slot, 0], slots[slot, 1] = old[i, 0], old[i, 1]


@compiled
def _enter(keys: ndarray, slots: ndarray, count: int, numbers: ndarray) -> int:
    mask, last = uint64(len(slots) - 1), len(keys) - 1
    for i in range(len(keys)):
        prefetch(slots, uint64(2) * (keys[uint64(min(i + _AHEAD, last))] & mask))
        slot = _slot_of(slots, keys[i])
        if not slots[slot, 1]:
            count += 1
            slots[slot, 0], slots[slot, 1] = keys[i], count
        numbers[i] = slots[slot, 1] - uint64(1)
    return count
