"""The phrases of a model of sequences: its strongest words, and only a few for each motif."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from numpy import ndarray, uint64

from dask_sk.inference.gapped import LOW_BITS, GappedMap, known_words
from dask_sk.inference.text import code_points, decode
from dask_sk.learn.phrases import PHRASES, Ngram, Phrases
from dask_sk.sequences.kmers import spelled
from dask_sk.sequences.words import Words

# Two words show one motif if, at some shift, this share of their bases agree.
_ALIKE, _WORDS_A_MOTIF = 0.6, 3
_SAMPLED_SEQUENCES, _SAMPLED_BASES = 2000, 200_000


class Motifs(Phrases):
    features: GappedMap

    def name(self, ngrams: Sequence[Ngram], texts: Iterable[str]) -> list[str]:
        """A word is spelt on the strand that fits a stronger one, or else on its commoner one."""
        length = self.features.length
        words = self.features.words_in(np.array([key for _, key in ngrams], uint64))
        strands = np.stack(self.features.both_strands(words))
        fits, copies = np.zeros(strands.shape, int), np.zeros(len(words), int)
        sample = " ".join(islice(texts, _SAMPLED_SEQUENCES))[:_SAMPLED_BASES]
        kept = list[str]()
        for at in range(len(words)):
            if copies[at] < _WORDS_A_MOTIF and len(kept) < PHRASES:
                forms = spelled(strands[:, at], length).astype(str).tolist()
                strand = np.argmax(fits[:, at] if copies[at] else list(map(sample.count, forms)))
                kept.append(forms[strand])
                agreeing = _agreeing(strands[strand, at], strands, length)
                fits = np.maximum(fits, agreeing)
                copies += agreeing.max(axis=0) >= _ALIKE * length
        return kept

    def count(
        self, lines: bytes, members: Sequence[ndarray], phrases: Sequence[Sequence[str]]
    ) -> ndarray:
        """A sequence holds a word if any strand that counts does."""
        features, length = self.features, self.features.length
        wanted = [known_words(code_points("N".join(some)), length) for some in phrases]
        is_wanted = np.zeros(4**length, bool)
        is_wanted[np.concatenate(features.both_strands(np.concatenate(wanted)))] = True
        starts, words = Words.of(decode(lines), length)
        places = np.flatnonzero(is_wanted[words])
        holders, keys = starts.searchsorted(places, "right") - 1, features.keys_of(words[places])
        counts = np.zeros((len(phrases), PHRASES), np.int64)
        for rows, some, out in zip(members, wanted, counts, strict=True):
            is_ours = np.isin(holders, rows)
            for at, key in enumerate(features.keys_of(some)):
                out[at] = len(np.unique(holders[is_ours & (keys == key)]))
        return counts


def _agreeing(word: int, others: ndarray, length: int) -> ndarray:
    """The most bases in which each of the others agrees with a word, over all shifts."""
    most = np.zeros(others.shape, int)
    for shift in range(length):
        overlap = LOW_BITS & 4 ** (length - shift) - 1
        for differing in (others >> 2 * shift ^ word, others ^ word >> 2 * shift):
            most = np.maximum(most, np.bitwise_count(~(differing | differing >> 1) & overlap))
    return most
