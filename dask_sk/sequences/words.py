"""Compiled extraction of sequences' words. It gives what `known_words` does."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint32, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.compute.lanes import set_bits
from dask_sk.inference.gapped import BASES, LOW_BITS, UNKNOWN, reverse_complement
from dask_sk.inference.text import CodePoints

other_strand = inlined(reverse_complement)


class Words(NamedTuple):
    """Sequence ``d`` has the words from ``starts[d]`` to before ``starts[d + 1]``."""

    starts: ndarray
    words: ndarray

    @classmethod
    def of(cls, sequences: CodePoints, length: int) -> "Words":
        found = cls(np.zeros_like(sequences.starts), np.empty(len(sequences.codes), uint32))
        _extract(sequences, length, found)
        return found._replace(words=found.words[: found.starts[-1]])


@compiled
def _extract(sequences: CodePoints, length: int, found: Words) -> None:
    (codes, firsts), (starts, words) = sequences, found
    count, word, known, mask = 0, 0, 0, 4**length - 1
    for sequence in range(len(firsts) - 1):
        # The line feed after a sequence is no base either.
        for code in codes[firsts[sequence] : firsts[sequence + 1]]:
            base = BASES[min(code, len(BASES) - 1)]
            word, known = (word << 2 | base & 3) & mask, (known + 1) * (base != UNKNOWN)
            words[uint64(count)] = word
            count += known >= length
        starts[sequence + 1] = count


@inlined
def mismatches(one: uint32, other: uint32) -> uint32:
    """In how many places two words differ."""
    return set_bits(uint32((one ^ other | (one ^ other) >> 1) & LOW_BITS))
