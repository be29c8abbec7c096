"""The gapped k-mer kernels of gkm-SVM (Ghandi et al., 2014) and LS-GKM (Lee, 2016).

A word is ``l`` bases, of two bits each. Two sequences' kernel adds ``w[m]`` for every word of one
and every word on either strand of the other, where the two differ in ``m`` places.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations, takewhile
from math import comb
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray, uint64

from .feature_map import FeatureMap, Features
from .kernels import KERNELS, Kernel

UNKNOWN = 4
# The number of each code point below 128.
BASES = np.array([{"A": 0, "C": 1, "G": 2, "T": 3}.get(chr(at), UNKNOWN) for at in range(128)])
LOW_BITS = 0x555555  # of each base
# A word fills the high bits of its key, so that keys are evenly spread. No model has the second.
_IS_WORD, _NO_WORD = uint64(1), uint64(2)
_MOST_PAIRS = 1 << 22


def krawtchouk(length: int) -> list[list[int]]:
    """``P[j][m]``, which links the weights by mismatches to their Walsh-Hadamard spectrum."""

    def value(j: int, m: int) -> int:
        terms = range(j + 1)
        return sum((-1) ** i * 3 ** (j - i) * comb(m, i) * comb(length - m, j - i) for i in terms)

    return [[value(j, m) for m in range(length + 1)] for j in range(length + 1)]


def _of_counts(length: int, informative: int) -> list[float]:
    """LS-GKM's type 0: how many gapped k-mers two words share."""
    return [comb(length - m, informative) for m in range(length + 1)]


def _of_estimates(length: int, informative: int) -> list[float]:
    """LS-GKM's type 2: words' counts as gapped k-mers estimate them, by a truncated filter."""
    table = np.array(krawtchouk(length), object)
    positive = list(takewhile(lambda each: each > 0, table[: informative + 1].sum(axis=0)))
    weights = (positive @ table[: len(positive)]) ** 2 @ table
    return [each / weights[0] for each in weights]


_WEIGHTS = {"gapped": _of_estimates, "gapped-counts": _of_counts}


def reverse_complement(words: Any, length: int) -> Any:
    words = words ^ 0xFFFFFFFF
    words = words >> 2 & 0x33333333 | (words & 0x33333333) << 2
    words = words >> 4 & 0x0F0F0F0F | (words & 0x0F0F0F0F) << 4
    words = words >> 8 & 0x00FF00FF | (words & 0x00FF00FF) << 8
    return (words >> 16 | (words & 0xFFFF) << 16) >> 32 - 2 * length


def words_of(codes: ndarray, length: int) -> tuple[ndarray, ndarray]:
    """The word at each position, and whether all its bases are known."""
    if len(codes) < length:
        return np.empty(0, np.uint32), np.empty(0, bool)
    # An unknown base is so large that any word with one is.
    bases = BASES[np.minimum(codes, len(BASES) - 1)]
    bases[bases == UNKNOWN] = 4**length
    words = np.convolve(bases, 4 ** np.arange(length), "valid")
    return words.astype(np.uint32), words < 4**length


def known_words(codes: ndarray, length: int) -> ndarray:
    words, is_known = words_of(codes, length)
    return words[is_known]


def masks_of(length: int, gaps: int) -> list[int]:
    """Every mask that hides so many of a word's bases."""
    hidden = combinations(range(length), gaps)
    return [4**length - 1 - sum(3 << 2 * place for place in places) for places in hidden]


@dataclass(frozen=True)
class GappedMap(FeatureMap):
    """Its n-grams are the words, so ``ngrams`` is ``(l, l)``.

    A model has a weight for every word. With both strands, a word and its reverse complement are
    one feature, under the lesser of the two.
    """

    family: ClassVar[str] = "words"
    count_type: ClassVar[type] = np.float64

    informative: int = 7
    mismatches: int = 3
    single_strand: bool = False

    def to_plain(self) -> dict[str, Any]:
        return super().to_plain() | {"word_length": self.length}

    @property
    def length(self) -> int:
        return self.ngrams[0]

    @property
    def name(self) -> str:
        sizes = f"l{self.length}-k{self.informative}-d{self.mismatches}"
        return f"{self.kernel}-{sizes}" + "-single" * self.single_strand

    @property
    def definition(self) -> Kernel:
        return KERNELS[self.kernel]._replace(substrings=partial(GappedMap._position_keys, self))

    @cached_property
    def weights(self) -> ndarray:
        """``w``, up to the last that is not 0."""
        weights = _WEIGHTS[self.kernel](self.length, self.informative)[: self.mismatches + 1]
        return np.trim_zeros(np.array(weights, float), "b")

    def both_strands(self, words: ndarray) -> list[ndarray]:
        """The words as each strand that counts has them."""
        return [words] if self.single_strand else [words, reverse_complement(words, self.length)]

    def every_word(self) -> ndarray:
        """The word that stands for each feature, in ascending order."""
        words = np.arange(4**self.length, dtype=np.uint32)
        return words[words <= self.both_strands(words)[-1]]

    def keys_of(self, words: ndarray) -> ndarray:
        least = words if self.single_strand else np.minimum(*self.both_strands(words))
        return least.astype(uint64) << uint64(64 - 2 * self.length) | _IS_WORD

    def words_in(self, keys: ndarray) -> ndarray:
        return (keys >> uint64(64 - 2 * self.length)).astype(np.uint32)

    def _position_keys(self, codes: ndarray, length: int) -> ndarray:
        words, is_known = words_of(codes, length)
        return np.where(is_known, self.keys_of(words), _NO_WORD)

    def pieces(self, codes: ndarray, size: int) -> Iterator[Features]:
        """A feature for each position, since a score needs no word's count."""
        for start in range(0, len(codes) - self.length + 1, size):
            keys = self._position_keys(codes[start : start + size + self.length - 1], self.length)
            yield Features(keys, np.ones(len(keys)), np.full(len(keys), self.length), slice(None))

    def square(self, codes: ndarray, of_features: float) -> float:
        words = known_words(codes, self.length)
        both, weights = np.concatenate(strands := self.both_strands(words)), self.weights
        if len(words) * len(both) > _MOST_PAIRS:
            return self._by_gaps(both) / len(strands)
        differing = words[:, None] ^ both
        mismatches = np.bitwise_count((differing | differing >> 1) & LOW_BITS)
        return float(weights[mismatches[mismatches < len(weights)]].sum())

    def _by_gaps(self, words: ndarray) -> float:
        """The sum of ``w`` over all pairs of these words, in nearly linear time.

        A pair with ``m`` mismatches is equal under ``C(l - m, j - m)`` masks with ``j`` gaps.
        """
        pairs = list[int]()
        for gaps in range(len(self.weights)):
            masked = (words & mask for mask in masks_of(self.length, gaps))
            equal = sum(int(np.square(np.unique_counts(each).counts).sum()) for each in masked)
            fewer = (comb(self.length - m, gaps - m) * count for m, count in enumerate(pairs))
            pairs.append(equal - sum(fewer))
        return float(self.weights @ pairs)
