"""Exact grouping and look-up of integer rows, which is how features are compared."""

import numpy as np

from dask_sk.compute.jit import compiled, inlined


def empty_slots(keys: int) -> np.ndarray:
    """Make a hash table whose size is a power of two, and which stays at most 2/3 full."""
    return np.full(1 << (keys * 3 // 2).bit_length(), -1, np.int32)


def group_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct rows by first appearance. Give each row's group and each group's row."""
    return _group(np.ascontiguousarray(rows, np.int32), empty_slots(len(rows)))


def find_rows(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Give the position of each row in a table of distinct rows, or -1."""
    groups = group_rows(np.concatenate([table, rows]))[0][len(table) :]
    return np.where(groups < len(table), groups, -1)


@compiled
def _group(rows: np.ndarray, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fill an open-addressed hash table. Rows are compared in full, so no two are confused."""
    mask = np.uint64(len(slots) - 1)
    groups = np.empty(len(rows), np.int32)
    distinct = np.empty_like(rows)
    found = 0
    for i in range(len(rows)):
        slot = _hash(rows, i) & mask
        while slots[slot] >= 0 and not _equal(rows, i, distinct, slots[slot]):
            slot = (slot + np.uint64(1)) & mask
        if slots[slot] < 0:
            slots[slot] = found
            for k in range(rows.shape[1]):
                distinct[found, k] = rows[i, k]
            found += 1
        groups[i] = slots[slot]
    return groups, distinct[:found]


@inlined
def _hash(rows: np.ndarray, i: int) -> np.uint64:
    value = np.uint64(0)
    for k in range(rows.shape[1]):
        value = (value + np.uint64(rows[i, k] + 4)) * np.uint64(0x9E3779B97F4A7C15)
        value ^= value >> np.uint64(32)
    return value


@inlined
def _equal(rows: np.ndarray, i: int, others: np.ndarray, j: int) -> bool:
    same = True
    for k in range(rows.shape[1]):
        same &= rows[i, k] == others[j, k]
    return same
