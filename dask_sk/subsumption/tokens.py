"""Texts as arrays of word numbers."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np

from dask_sk.ngrams.text import batches
from dask_sk.subsumption.rows import group_runs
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
    words: np.ndarray
    starts: np.ndarray

    @property
    def documents(self) -> int:
        return len(self.starts) - 1


def fold(text: str) -> str:
    """Give the spelling under which a word is counted."""
    return text.lower().replace("’", "'")


def renumber(words: np.ndarray, numbers: Iterable[int]) -> np.ndarray:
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


def _tokenize_batch(texts: list[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Give the distinct spellings, the stream of their numbers, and each document's share of it."""
    joined = " . ".join([*texts, ""])
    tokens = scan(joined)
    starts, stops = tokens.starts[tokens.is_word], tokens.ends[tokens.is_word]
    words = np.full(len(tokens.starts), NO_WORD, np.int32)
    words[tokens.is_word], firsts = group_runs(tokens.codes, starts, stops)
    spans = zip(starts[firsts].tolist(), stops[firsts].tolist(), strict=True)
    ends = np.cumsum([0, *(len(text) + len(" . ") for text in texts)], dtype=np.int32)
    return [joined[a:b] for a, b in spans], words, np.diff(np.searchsorted(tokens.starts, ends))
