"""Exact grouping and look-up of runs of integers, which is how words and features are compared."""

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled


def group_rows(rows: ndarray) -> tuple[ndarray, ndarray]:
    """Number the distinct rows by first appearance. Give each row's group and each group's row."""
    edges = np.arange(len(rows) + 1) * rows.shape[1]
    groups, firsts = group_runs(np.ascontiguousarray(rows, np.int32).ravel(), edges[:-1], edges[1:])
    return groups, rows[firsts]


def find_rows(table: ndarray, rows: ndarray) -> ndarray:
    """Give the position of each row in a table of distinct rows, or -1."""
    groups = group_rows(np.concatenate([table, rows]))[0][len(table) :]
    return np.where(groups < len(table), groups, -1)


@compiled
def group_runs(values: ndarray, starts: ndarray, ends: ndarray) -> tuple[ndarray, ndarray]:
    """Number the distinct ``values[start:end]``. Give each run's group and each group's first run.

    The hash table stays at most 2/3 full. Runs are compared in full, so no two are confused.
    """
    slots = np.full(2 << int(np.log2(1.5 * len(starts) + 1)), -1, np.int32)
    groups, firsts = np.empty(len(starts), np.int32), np.empty(len(starts), np.int32)
    mask, found = uint64(len(slots) - 1), 0
    for run in range(len(starts)):
        start, length, slot = starts[run], ends[run] - starts[run], uint64(0)
        for i in range(length):
            slot = (slot + uint64(values[start + i] + 4)) * uint64(0x9E3779B97F4A7C15)
            slot ^= slot >> uint64(32)
        while slots[slot & mask] >= 0:
            other = firsts[slots[slot & mask]]
            same = ends[other] - starts[other] == length
            for i in range(length if same else 0):
                same &= values[start + i] == values[starts[other] + i]
            if same:
                break
            slot += uint64(1)
        else:
            slots[slot & mask], firsts[found] = found, run
            found += 1
        groups[run] = slots[slot & mask]
    return groups, firsts[:found]
