"""Each sequence's kernel with itself: by pairs of words, or for a long one by the transform."""

import numpy as np
from numpy import ndarray, uint8, uint16, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.compute.lanes import set_bits
from dask_sk.inference.gapped import GappedMap
from dask_sk.sequences.transform import meet
from dask_sk.sequences.words import Words, mismatches, other_strand

# A cell of the transform takes as long as so many pairs, and a call of it as so many cells.
_PAIRS_A_CELL, _CELLS_A_CALL = 25, 10_000
_VECTOR, _AT_ONCE = 32, 1 << 14


def squares_of(found: Words, features: GappedMap) -> ndarray:
    (starts, words), squares = found, np.zeros(len(found.starts) - 1)
    longest = int((_PAIRS_A_CELL * (4**features.length + _CELLS_A_CALL)) ** 0.5)
    strands = 2 - features.single_strand
    _by_pairs(found, features.length, strands, features.weights, longest, squares)
    for at in np.flatnonzero(np.diff(starts) > longest):
        own = words[starts[at] : starts[at + 1]]
        squares[at] = meet(features, own, None, own).sum()
    return squares


@compiled
def _by_pairs(
    found: Words, length: int, strands: int, weights: ndarray, longest: int, squares: ndarray
) -> None:
    """A word meets only those after it, since a pair is as near in either order."""
    (starts, words), most, pairs = found, len(weights), np.zeros(len(weights), np.int64)
    # Each base's two bits lie in two words of 16, so that a vector holds twice as many pairs.
    highs, lows = np.zeros(longest + _VECTOR, uint16), np.zeros(longest + _VECTOR, uint16)
    nearness = np.zeros(8 * ((_AT_ONCE + longest + 2 * _VECTOR) // 8), np.uint8)
    for sequence in range(len(squares)):
        own = words[starts[sequence] : starts[sequence + 1]]
        if len(own) > longest:
            continue
        pairs[:], end = 0, 0
        for strand in range(strands):
            for i in range(len(own)):
                other = other_strand(own[i], length) if strand else own[i]
                highs[i], lows[i] = _low_bits(other >> 1), _low_bits(other)
                if mismatches(own[i], other) < most:
                    pairs[mismatches(own[i], other)] += 1
            for i in range(len(own)):
                high, low, count = _low_bits(own[i] >> 1), _low_bits(own[i]), len(own) - i - 1
                # Whole vectors: the next word's pairs overwrite those past the end.
                for j in range(uint64(-(-count // _VECTOR) * _VECTOR)):
                    at = uint64(i + 1) + j
                    apart = uint8(set_bits(uint16(high ^ highs[at] | low ^ lows[at])))
                    nearness[uint64(end) + j] = uint8(most) - min(apart, uint8(most))
                end += count
                if end >= _AT_ONCE:
                    end = _tally(nearness, end, pairs)
        _tally(nearness, end, pairs)
        for m in range(len(pairs)):
            squares[sequence] += weights[m] * pairs[m]


@inlined
def _low_bits(word: int) -> uint16:
    """The low bit of each base, in some order that is the same for every word."""
    return uint16(word & 0x5555 | word >> 15 & 0xAAAA)


@inlined
def _tally(nearness: ndarray, end: int, pairs: ndarray) -> int:
    """Count each near pair twice, by its mismatches. The rest are 0, and skipped by eights."""
    nearness[end : end + 8] = 0
    eights = nearness.view(uint64)
    for at in range((end + 7) // 8):
        some = eights[at]
        while some:
            if some & uint64(255):
                pairs[len(pairs) - np.int64(some & uint64(255))] += 2
            some >>= uint64(8)
    return 0
