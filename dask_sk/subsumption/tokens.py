"""Texts as arrays of word numbers."""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import count

import numpy as np

# Words are numbered from 0. Punctuation and unused slots hold no word, and the two verb classes
# of the auxiliary patterns equal no word.
NO_WORD, BE, HAVE = -1, -2, -3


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


@cache
def token_pattern() -> re.Pattern[str]:
    """Match a word, in group 1, or one punctuation mark.

    Inner hyphens and apostrophes stay in a word, but English clitics are words of their own, as
    they are for the parser: "isn't" is "is" and "n't".
    """
    # \w leaves out combining marks, which would cut Hindi or Tamil words at every vowel.
    marks = "".join(c for c in map(chr, range(0xFE00)) if unicodedata.category(c)[0] == "M")
    letter = rf"[\w{marks}]"
    clitic = rf"(?i:n['’]t|['’](?:s|m|d|ll|re|ve))(?!{letter})"
    word = rf"{letter}(?:(?!{clitic})(?:{letter}|[-'’](?={letter})))*+"
    return re.compile(rf"({clitic}|{word})|\S")


def fold(text: str) -> str:
    """Give the spelling under which a word is counted."""
    return text.lower().replace("’", "'")


def tokenize(texts: Iterable[str]) -> Tokens:
    """Number the words of a corpus.

    `str.split` is many times faster than the pattern and no token holds a space, so the pattern
    sees each distinct space-delimited chunk only once.
    """
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    stream, ends = array("i"), [0]
    for text in texts:
        stream.extend(map(numbers.__getitem__, text.split()))
        stream.append(numbers["."])
        ends.append(len(stream))
    vocabulary, chunk_words, chunk_sizes = _tokenize_chunks(numbers)

    chunks = np.asarray(stream)
    sizes = chunk_sizes[chunks]
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    sources = np.repeat((np.cumsum(chunk_sizes) - chunk_sizes)[chunks] - offsets[:-1], sizes)
    sources += np.arange(len(sources))
    return Tokens(vocabulary, chunk_words[sources], offsets[ends])


def _tokenize_chunks(chunks: Iterable[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Give the vocabulary, every chunk's word numbers end to end, and how many each chunk has."""
    split = token_pattern().findall
    spellings: list[str] = []
    sizes = array("i")
    for chunk in chunks:
        found = (chunk,) if chunk.isalnum() else split(chunk)
        spellings += found
        sizes.append(len(found))
    folded = {spelling: fold(spelling) for spelling in set(spellings)}
    vocabulary = sorted(set(folded.values()) - {""})
    numbers = {"": NO_WORD} | dict(zip(vocabulary, count()))
    words = np.array([numbers[folded[spelling]] for spelling in spellings], np.int32)
    return vocabulary, words, np.asarray(sizes)
