"""A hash table in which nearly every look-up reads one line of the processor's cache.

A bucket is such a line: four keys, then a word for each. Keys enter in ascending order, and pass
on from a full bucket to the next. So a search goes on only past a bucket whose last key is smaller
than its own, and an empty place has the largest key, with the word 0.
"""

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.compute.lanes import LANES, paired_with, prefetch

_PLACES, _LINE_BYTES, _AHEAD = LANES // 2, 64, 48
_EMPTY = uint64(2**64 - 1)
# Spare buckets cost a small table little, and save it mispredicted searches.
_SPARE = 1024


def make_table(keys: ndarray, words: ndarray, size: int) -> ndarray:
    """A table of about ``size`` bytes, over 16 a key, for ascending keys and their words."""
    length = LANES * (size // _LINE_BYTES + _SPARE)
    room = np.zeros(length + LANES, uint64)
    table = room[-room.ctypes.data % _LINE_BYTES // room.itemsize :][:length]
    _fill(table, keys, words)
    return table


@inlined
def _home(table: ndarray, key: uint64) -> uint64:
    # By the low bits, since the occurrences of one n-gram share their leading ones.
    buckets = uint64(len(table)) // uint64(LANES)
    return uint64(LANES) * (uint64(np.uint32(key)) * buckets >> uint64(32))


@inlined
def _bucket_of(table: ndarray, key: uint64) -> uint64:
    """The offset of the bucket that has this key, if any does."""
    at = _home(table, key)
    while table[at + uint64(_PLACES - 1)] < key:
        at = at + uint64(LANES) if at + uint64(LANES) < uint64(len(table)) else uint64(0)
    return at


@compiled
def _fill(table: ndarray, keys: ndarray, words: ndarray) -> None:
    for bucket in range(0, len(table), LANES):
        for place in range(_PLACES):
            table[bucket + place] = _EMPTY
    for i in range(len(keys)):
        prefetch(table, _home(table, keys[min(i + _AHEAD, len(keys) - 1)]))
        at = bucket = _bucket_of(table, keys[i])
        for place in range(_PLACES):
            at += uint64(table[bucket + uint64(place)] < keys[i])
        table[at], table[at + uint64(_PLACES)] = keys[i], words[i]


@compiled
def look_up(table: ndarray, keys: ndarray, words: ndarray) -> None:
    """Write each key's word, or 0 for a key that the table lacks."""
    ahead = keys[_AHEAD:]
    for key in keys[:_AHEAD]:
        prefetch(table, _home(table, key))
    for i in range(len(keys)):
        if i < len(ahead):
            prefetch(table, _home(table, ahead[i]))
        words[i] = paired_with(table, _bucket_of(table, keys[i]), keys[i])
