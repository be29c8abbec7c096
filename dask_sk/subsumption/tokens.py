"""Texts as arrays of word numbers."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy import ndarray

from dask_sk.compute.jit import compiled, inlined
from dask_sk.inference.text import batches
from dask_sk.subsumption.rows import empty_slots
from dask_sk.subsumption.scanner import scan

# Words are numbered from 0. Punctuation and unused slots hold no word, and the two verb classes
# of the auxiliary patterns equal no word.
NO_WORD, BE, HAVE = -1, -2, -3

# Python sees each distinct spelling once a batch, and a batch takes some 15 bytes a character.
BATCH_DOCUMENTS, BATCH_CHARACTERS = 100_000, 4_000_000


@dataclass(frozen=True)
class Tokens:
    """A corpus as one stream. Document d is `words[starts[d]:starts[d + 1]]`.

    Each punctuation mark is a `NO_WORD`, and one more ends each document. The vocabulary is
    sorted, so that the order of features does not depend on the order of documents.
    """

    vocabulary: list[str]
    words: ndarray
    starts: ndarray

    @property
    def documents(self) -> int:
        return len(self.starts) - 1


def fold(text: str) -> str:
    """Give the spelling under which a word is counted."""
    return text.lower().replace("’", "'")


def renumber(words: ndarray, numbers: Iterable[int]) -> ndarray:
    """Replace each word w by `numbers[w]`. `NO_WORD`, as an index, takes the last entry."""
    return np.array([*numbers, NO_WORD], np.int32)[words]


def tokenize(texts: Iterable[str]) -> Tokens:
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    streams, sizes = [np.empty(0, np.int32)], [np.zeros(1, np.int64)]
    for batch in batches(texts, BATCH_DOCUMENTS, BATCH_CHARACTERS):
        spellings, words, batch_sizes = _tokenize_batch(batch)
        streams.append(renumber(words, (numbers[fold(spelling)] for spelling in spellings)))
        sizes.append(batch_sizes)
    vocabulary = sorted(numbers)
    ranks = np.argsort([numbers[word] for word in vocabulary])
    words = renumber(np.concatenate(streams), ranks)
    return Tokens(vocabulary, words, np.concatenate(sizes).cumsum())


def _tokenize_batch(texts: list[str]) -> tuple[list[str], ndarray, ndarray]:
    """Give the distinct spellings, the stream of their numbers, and each document's share of it."""
    joined = " . ".join([*texts, ""])
    tokens = scan(joined)
    words, firsts = _intern(*tokens, empty_slots(len(tokens.starts)))
    spans = zip(tokens.starts[firsts].tolist(), tokens.ends[firsts].tolist(), strict=True)
    ends = np.cumsum([0, *(len(text) + len(" . ") for text in texts)], dtype=np.int32)
    return [joined[a:b] for a, b in spans], words, np.diff(np.searchsorted(tokens.starts, ends))


@compiled
def _intern(
    codes: ndarray, starts: ndarray, ends: ndarray, is_word: ndarray, slots: ndarray
) -> tuple[ndarray, ndarray]:
    """Number the spellings in a hash table. Give each token's number and each number's token."""
    mask = np.uint64(len(slots) - 1)
    words, firsts = np.empty_like(starts), np.empty_like(starts)
    found = 0
    for t in range(len(starts)):
        if not is_word[t]:
            words[t] = NO_WORD
            continue
        slot = _hash(codes, starts[t], ends[t]) & mask
        while slots[slot] >= 0 and not _equal(codes, starts, ends, t, firsts[slots[slot]]):
            slot = (slot + np.uint64(1)) & mask
        if slots[slot] < 0:
            slots[slot], firsts[found] = found, t
            found += 1
        words[t] = slots[slot]
    return words, firsts[:found]


@inlined
def _hash(codes: ndarray, start: int, end: int) -> np.uint64:
    value = np.uint64(0)
    for i in range(start, end):
        value = (value + np.uint64(codes[i])) * np.uint64(0x9E3779B97F4A7C15)
    return value >> np.uint64(32)


@inlined
def _equal(codes: ndarray, starts: ndarray, ends: ndarray, t: int, u: int) -> bool:
    same = ends[t] - starts[t] == ends[u] - starts[u]
    for i in range(ends[t] - starts[t] if same else 0):
        same &= codes[starts[t] + i] == codes[starts[u] + i]
    return same
