"""Counting a tile: the exact inner products between two partitions' documents.

A feature that few column documents hold adds its outer product directly. A frequent one is a row
of bits, one per column document, and each row document adds up its features' rows with carry-save
adders (Harley-Seal). Column values above one go in further layers, one per binary digit.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from dask_sk.core.index import Index
from dask_sk.core.jit import compiled, inlined
from dask_sk.core.lanes import LANES, add_planes, load, prefetch, store, zeros_like
from dask_sk.core.lookup import directory, find

_BLOCK = 64 * LANES  # columns whose bits fill one vector
_GROUP = 16  # bit rows that one round of adders takes
_RUN = 15 * _GROUP  # bit rows whose sum fits eight bit planes
_RARE_PER_BLOCK = 2  # a bit row costs about as much as this many direct additions a block


class _Layer(NamedTuple):
    """Binary features of the column documents, each worth ``1 << shift``."""

    keys: np.ndarray
    starts: np.ndarray
    postings: np.ndarray
    row_numbers: np.ndarray  # a frequent feature's bit row; 0 for a rare one
    bit_rows: np.ndarray  # (blocks, rows, LANES); row 0 is empty, and pads the groups
    shift: int


def count_type(largest: int) -> np.dtype:
    """The narrowest unsigned type, from 16 bits up, that holds ``largest``."""
    return np.promote_types(np.min_scalar_type(largest), np.uint16)


class Columns:
    """One partition's index, laid out once for all the tiles whose columns it is."""

    def __init__(self, index: Index) -> None:
        self._size = len(index.diagonal)
        self._blocks = -(-self._size // _BLOCK)
        self._largest = int(index.diagonal.max())
        lists = (index.keys, index.starts, index.postings)
        if np.array_equal(*index.totals):
            self._layers = [self._layer(*lists, shift=0)]
            return
        # value = 1 + the binary digits of (value - 1)
        starts, postings, *repeats = _split_repeats(index.starts, index.postings)
        self._layers = [self._layer(index.keys, starts, postings, shift=0)]
        features, documents, extra = repeats
        for shift in range(int(extra.max()).bit_length()):
            held = np.flatnonzero(extra >> shift & 1)
            firsts = np.flatnonzero(np.diff(features[held], prepend=-1))
            keys = index.keys[features[held[firsts]]]
            starts = np.append(firsts, len(held)).astype(np.uint32)
            self._layers.append(self._layer(keys, starts, documents[held], shift))

    def _layer(
        self, keys: np.ndarray, starts: np.ndarray, postings: np.ndarray, shift: int
    ) -> _Layer:
        frequent = np.flatnonzero(np.diff(starts) > _RARE_PER_BLOCK * self._blocks)
        row_numbers = np.zeros(len(keys), np.uint32)
        row_numbers[frequent] = np.arange(1, len(frequent) + 1)
        bit_rows = _aligned_zeros((self._blocks, len(frequent) + 1, LANES))
        _set_bits(frequent, starts, postings, bit_rows)
        return _Layer(keys, starts, postings, row_numbers, bit_rows, shift)

    def count(self, rows: Index) -> np.ndarray:
        """The (row documents, column documents) counts, in a type that cannot overflow."""
        # Cauchy-Schwarz bounds every entry by the two diagonals.
        dtype = count_type(math.isqrt(int(rows.diagonal.max()) * self._largest))
        counts = np.zeros((len(rows.diagonal), self._blocks * _BLOCK), dtype)
        firsts = np.append(0, np.cumsum(rows.totals[0].astype(np.int64) + _GROUP))
        lists = np.empty(firsts[-1], np.uint32)
        which, where = np.empty((2, len(self._layers[0].keys)), np.uint32)
        places = directory(rows.keys)
        for layer in self._layers:
            shared = find(layer.keys, rows.keys, *places, which, where)
            ends = firsts[:-1].astype(uint64)
            pairs = (which[:shared], where[:shared])
            _add_rare(*pairs, rows.starts, rows.postings, layer, lists, ends, counts)
            _add_frequent(lists, firsts, ends, layer.bit_rows, layer.shift, counts)
        return counts[:, : self._size]


def _aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + LANES, uint64)
    skip = -spare.ctypes.data % 64 // 8
    return spare[skip : skip + size].reshape(shape)


@compiled
def _split_repeats(starts: np.ndarray, postings: np.ndarray) -> tuple[np.ndarray, ...]:
    """Lists without repeats, then the feature, document and value - 1 of each repeated one."""
    new_starts, once = np.zeros_like(starts), np.empty_like(postings)
    room = len(postings) // 2
    features, documents = np.empty(room, np.int64), np.empty(room, postings.dtype)
    extra = np.empty(room, np.uint32)
    kept = repeated = 0
    for feature in range(len(starts) - 1):
        at, stop = np.int64(starts[feature]), np.int64(starts[feature + 1])
        while at < stop:
            first, document = at, postings[at]
            while at < stop and postings[at] == document:
                at += 1
            once[kept] = document
            kept += 1
            if at - first > 1:
                features[repeated], documents[repeated] = feature, document
                extra[repeated] = at - first - 1
                repeated += 1
        new_starts[feature + 1] = kept
    return new_starts, once[:kept], features[:repeated], documents[:repeated], extra[:repeated]


@compiled
def _set_bits(
    frequent: np.ndarray, starts: np.ndarray, postings: np.ndarray, bit_rows: np.ndarray
) -> None:
    for row in range(len(frequent)):
        for at in range(uint64(starts[frequent[row]]), uint64(starts[frequent[row] + 1])):
            document = uint64(postings[at])
            block, word = document // uint64(_BLOCK), document % uint64(_BLOCK) >> uint64(6)
            bit_rows[block, row + 1, word] |= uint64(1) << (document & uint64(63))


@compiled
def _add_rare(
    column_features: np.ndarray,
    row_features: np.ndarray,
    starts: np.ndarray,
    postings: np.ndarray,
    layer: _Layer,
    lists: np.ndarray,
    ends: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add the rare shared features, and append the frequent to their row documents' lists."""
    column_starts, columns, row_numbers = layer.starts, layer.postings, layer.row_numbers
    one, worth = uint64(1), uint64(1) << uint64(layer.shift)
    for pair in range(len(row_features)):
        theirs, ours = uint64(column_features[pair]), uint64(row_features[pair])
        first, stop = uint64(starts[ours]), uint64(starts[ours + one])
        bit_row = row_numbers[theirs]
        if bit_row:
            for at in range(first, stop):
                row = postings[at]
                lists[ends[row]] = bit_row
                prefetch(lists, ends[row] + uint64(16))
                ends[row] += one
        else:
            for other in range(uint64(column_starts[theirs]), uint64(column_starts[theirs + one])):
                column = columns[other]
                for at in range(first, stop):
                    counts[postings[at], column] += worth


@inlined
def _add3(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """A carry-save adder: ``a + b + c = sum + 2 * carry`` at each bit."""
    odd = a ^ b
    return odd ^ c, (a & b) | (odd & c)


@inlined
def _add4(ones: Any, twos: Any, a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any, Any]:
    ones, first = _add3(ones, a, b)
    ones, second = _add3(ones, c, d)
    twos, fours = _add3(twos, first, second)
    return ones, twos, fours


@compiled
def _add_frequent(
    lists: np.ndarray,
    firsts: np.ndarray,
    ends: np.ndarray,
    bit_rows: np.ndarray,
    shift: int,
    counts: np.ndarray,
) -> None:
    planes = np.empty(8 * LANES, uint64)
    for row in range(len(ends)):
        lists[ends[row] : ends[row] + uint64(_GROUP)] = 0
    for block in range(len(bit_rows)):
        bits = bit_rows[block]
        for row in range(len(ends)):
            end, offset = np.int64(ends[row]), row * counts.shape[1] + block * _BLOCK
            for start in range(firsts[row], end, _RUN):
                _sum_rows(bits, lists, start, min(start + _RUN, end), planes)
                for word in range(LANES):
                    add_planes(counts, offset + 64 * word, planes, word, shift)


@compiled
def _sum_rows(
    bits: np.ndarray, lists: np.ndarray, start: int, stop: int, planes: np.ndarray
) -> None:
    """Sum the bit rows ``lists[start:stop]`` into eight planes, one per binary digit."""
    p1 = p2 = p4 = p8 = p16 = p32 = p64 = p128 = zeros_like(bits)
    for at in range(start, stop, _GROUP):
        f1 = f2 = f3 = f4 = zeros_like(bits)
        for quarter in range(0, _GROUP, 4):
            i = uint64(at + quarter)
            a, b = load(bits, LANES * lists[i]), load(bits, LANES * lists[i + uint64(1)])
            c = load(bits, LANES * lists[i + uint64(2)])
            d = load(bits, LANES * lists[i + uint64(3)])
            f1, f2, f3 = f2, f3, f4
            p1, p2, f4 = _add4(p1, p2, a, b, c, d)
        p4, p8, carry = _add4(p4, p8, f1, f2, f3, f4)
        p16, carry = p16 ^ carry, p16 & carry
        p32, carry = p32 ^ carry, p32 & carry
        p64, p128 = p64 ^ carry, p128 ^ (p64 & carry)
    store(planes, 0 * LANES, p1)
    store(planes, 1 * LANES, p2)
    store(planes, 2 * LANES, p4)
    store(planes, 3 * LANES, p8)
    store(planes, 4 * LANES, p16)
    store(planes, 5 * LANES, p32)
    store(planes, 6 * LANES, p64)
    store(planes, 7 * LANES, p128)
