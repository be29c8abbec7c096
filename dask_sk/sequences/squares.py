"""Each sequence's kernel with itself: by pairs of words, or for a long one by the transform."""

import numpy as np
from numpy import ndarray, uint32, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.inference.gapped import GappedMap
from dask_sk.sequences.transform import spread_one
from dask_sk.sequences.words import Words, mismatches, other_strand

# A cell of the transform takes as long as so many pairs, and a call of it as so many cells.
_PAIRS_A_CELL, _CELLS_A_CALL = 40, 10_000
_VECTOR, _AT_ONCE = 32, 1 << 14


def squares_of(found: Words, features: GappedMap) -> ndarray:
    (starts, words), squares = found, np.zeros(len(found.starts) - 1)
    longest = int((_PAIRS_A_CELL * (4**features.length + _CELLS_A_CALL)) ** 0.5)
    strands = 2 - features.single_strand
    _by_pairs(found, features.length, strands, features.weights, longest, squares)
    for at in np.flatnonzero(np.diff(starts) > longest):
        own = words[starts[at] : starts[at + 1]]
        squares[at] = spread_one(features, own)[own].sum()
    return squares


@compiled
def _by_pairs(
    found: Words, length: int, strands: int, weights: ndarray, longest: int, squares: ndarray
) -> None:
    """A word meets only those after it, since a pair is as near in either order."""
    (starts, words), most = found, uint32(len(weights))
    others, pairs = np.zeros(longest + _VECTOR, uint32), np.zeros(len(weights), np.int64)
    nearness = np.zeros(8 * ((_AT_ONCE + longest + 2 * _VECTOR) // 8), np.uint8)
    for sequence in range(len(squares)):
        own = words[starts[sequence] : starts[sequence + 1]]
        if len(own) > longest:
            continue
        pairs[:], end = 0, 0
        for strand in range(strands):
            for i in range(len(own)):
                others[i] = other_strand(own[i], length) if strand else own[i]
            for i in range(len(own)):
                word, count = own[i], len(own) - i - 1
                if mismatches(word, others[i]) < most:
                    pairs[mismatches(word, others[i])] += 1
                # Whole vectors: the next word's pairs overwrite those past the end.
                for j in range(-(-count // _VECTOR) * _VECTOR):
                    apart = min(mismatches(word, others[uint64(i + 1 + j)]), most)
                    nearness[uint64(end + j)] = uint32(most - apart)
                end += count
                if end >= _AT_ONCE:
                    end = _tally(nearness, end, pairs)
        _tally(nearness, end, pairs)
        for m in range(len(pairs)):
            squares[sequence] += weights[m] * pairs[m]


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
