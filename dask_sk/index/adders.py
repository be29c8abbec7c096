"""Adding up rows of bits with carry-save adders (Harley-Seal)."""

from typing import Any

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.compute.lanes import LANES, add_planes, load, prefetch, store, zeros_like

BLOCK = 64 * LANES  # columns whose bits fill one vector
GROUP = 8  # bit rows that one round of adders takes
AHEAD = 32  # list entries between asking for a bit row and adding it
_RUN = 30 * GROUP  # bit rows whose sum fits eight bit planes


@compiled
def add_bit_rows(
    lists: ndarray, firsts: ndarray, ends: ndarray, bit_rows: ndarray, shift: int, counts: ndarray
) -> None:
    """Add to each row of ``counts`` the bit rows at the offsets ``lists[first:end]``.

    Each list needs room for `GROUP` and `AHEAD` more entries.
    """
    planes, eights = np.empty(8 * LANES, uint64), np.empty(32 * LANES, uint64)
    _pad(lists, firsts, ends)
    for block in range(len(bit_rows)):
        bits = bit_rows[block]
        for row in range(len(ends)):
            end, offset = np.int64(ends[row]), row * counts.shape[1] + block * BLOCK
            for start in range(firsts[row], end, _RUN):
                for line in range(0, BLOCK * (start == firsts[row]), 32):
                    prefetch(counts, offset + line)
                stop, step = min(start + _RUN, end), firsts[row + 1] - firsts[row]
                rounds = _sum_low(bits, lists, start, stop, step, planes, eights)
                _sum_high(eights, rounds, planes)
                add_planes(counts, offset, planes, shift)


@compiled
def _pad(lists: ndarray, firsts: ndarray, ends: ndarray) -> None:
    """Fill each last group with the empty row, and follow it with the next list, to prefetch."""
    for row in range(len(ends) - 1, -1, -1):
        end = np.int64(ends[row])
        whole, following = end + (firsts[row] - end) % GROUP, firsts[min(row + 1, len(ends) - 1)]
        for at in range(end, whole):
            lists[at] = 0
        for at in range(AHEAD):
            lists[whole + at] = lists[following + at]


@inlined
def _add3(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """A carry-save adder: ``a + b + c = sum + 2 * carry`` at each bit."""
    odd = a ^ b
    return odd ^ c, (a & b) | (odd & c)


@inlined
def _sum_low(
    bits: ndarray,
    lists: ndarray,
    start: int,
    stop: int,
    next_list: int,
    planes: ndarray,
    eights: ndarray,
) -> int:
    """The first three planes, and each round's carry. More planes would not fit the registers."""
    p1 = p2 = p4 = zeros_like(bits)
    rounds = 0
    for at in range(start, stop, GROUP):
        prefetch(lists, at + next_list)
        first = second = zeros_like(bits)
        for half in range(0, GROUP, 4):
            i = uint64(at + half)
            p1, a = _add3(p1, load(bits, lists[i]), load(bits, lists[i + uint64(1)]))
            prefetch(bits, lists[i + uint64(AHEAD)])
            prefetch(bits, lists[i + uint64(AHEAD + 1)])
            p1, b = _add3(p1, load(bits, lists[i + uint64(2)]), load(bits, lists[i + uint64(3)]))
            prefetch(bits, lists[i + uint64(AHEAD + 2)])
            prefetch(bits, lists[i + uint64(AHEAD + 3)])
            first = second
            p2, second = _add3(p2, a, b)
        p4, carry = _add3(p4, first, second)
        store(eights, LANES * rounds, carry)
        rounds += 1
    store(planes, 0 * LANES, p1)
    store(planes, 1 * LANES, p2)
    store(planes, 2 * LANES, p4)
    return rounds


@inlined
def _sum_high(eights: ndarray, rounds: int, planes: ndarray) -> None:
    p8 = p16 = p32 = p64 = p128 = zeros_like(eights)
    store(eights, LANES * rounds, p8)
    for at in range(0, LANES * rounds, 2 * LANES):
        p8, carry = _add3(p8, load(eights, at), load(eights, at + LANES))
        p16, carry = p16 ^ carry, p16 & carry
        p32, carry = p32 ^ carry, p32 & carry
        p64, p128 = p64 ^ carry, p128 ^ (p64 & carry)
    store(planes, 3 * LANES, p8)
    store(planes, 4 * LANES, p16)
    store(planes, 5 * LANES, p32)
    store(planes, 6 * LANES, p64)
    store(planes, 7 * LANES, p128)
