"""The tokeniser: where the words and punctuation marks of a text are.

A word is a run of letters, digits and combining marks, with any inner hyphens and apostrophes.
English clitics are words of their own, as they are for the parser: "isn't" is "is" and "n't".
Every other character but white space is a punctuation mark.
"""

import sys
import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from dask_sk.compute.jit import compiled, inlined

PUNCTUATION, SPACE, LETTER, HYPHEN, APOSTROPHE = range(5)

# No clitic has more characters than this, so the scan may look that far past the last one.
LOOK_AHEAD = 3


class Scan(NamedTuple):
    """Token t is `codes[starts[t]:ends[t]]`, the code points of the text."""

    codes: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    is_word: np.ndarray


def scan(text: str) -> Scan:
    padded = text + " " * LOOK_AHEAD
    codes = np.frombuffer(padded.encode("utf-32-le", "surrogatepass"), np.uint32)
    starts, ends, is_word = (np.empty(len(text), kind) for kind in (np.int32, np.int32, bool))
    found = _scan(codes, _kinds(), starts, ends, is_word)
    return Scan(codes, starts[:found], ends[:found], is_word[:found])


@cache
def _kinds() -> np.ndarray:
    """The kind of every code point."""
    characters = np.arange(sys.maxunicode + 1, dtype=np.uint32).view("U1")
    kinds = np.full(len(characters), PUNCTUATION, np.uint8)
    kinds[np.strings.isspace(characters)] = SPACE
    kinds[np.strings.isalnum(characters)] = LETTER
    # Hindi and Tamil write vowels as marks. The range ends before the emoji variation selectors.
    kinds[[c for c in range(0xFE00) if unicodedata.category(chr(c))[0] == "M"]] = LETTER
    kinds[ord("_")] = LETTER
    kinds[ord("-")] = HYPHEN
    kinds[[ord("'"), ord("’")]] = APOSTROPHE
    return kinds


@compiled
def _scan(
    codes: np.ndarray, kinds: np.ndarray, starts: np.ndarray, ends: np.ndarray, is_word: np.ndarray
) -> int:
    found = i = 0
    while i < len(starts):
        if kinds[codes[i]] == SPACE:
            i += 1
            continue
        end = _word_end(codes, kinds, i)
        starts[found], ends[found], is_word[found] = i, max(end, i + 1), end > i
        i = ends[found]
        found += 1
    return found


@inlined
def _word_end(codes: np.ndarray, kinds: np.ndarray, start: int) -> int:
    """Give the end of the word that starts here, or `start` where none does."""
    if kinds[codes[start]] != LETTER:
        return _clitic_end(codes, kinds, start)
    i = start
    while True:
        while kinds[codes[i]] == LETTER:
            i += 1
        if kinds[codes[i]] < HYPHEN or kinds[codes[i + 1]] != LETTER:
            return i
        if _is_negation(codes, kinds, i):
            return i + 2 if i - 1 == start else i - 1
        if _clitic_end(codes, kinds, i) > i:
            return i
        i += 1


@inlined
def _is_negation(codes: np.ndarray, kinds: np.ndarray, i: int) -> bool:
    """Whether this is the apostrophe of an "n't" that ends a word."""
    spelt = (_lower(codes[i - 1]) == ord("n")) & (_lower(codes[i + 1]) == ord("t"))
    return spelt & (kinds[codes[i]] == APOSTROPHE) & (kinds[codes[i + 2]] != LETTER)


@inlined
def _clitic_end(codes: np.ndarray, kinds: np.ndarray, i: int) -> int:
    """Give the end of the 's, 'm, 'd, 'll, 're or 've that starts here, or `i` where none does."""
    end = i
    if kinds[codes[i]] == APOSTROPHE:
        first, second = _lower(codes[i + 1]), _lower(codes[i + 2])
        if first in (ord("s"), ord("m"), ord("d")):
            end = i + 2
        elif first == second == ord("l") or (first in (ord("r"), ord("v")) and second == ord("e")):
            end = i + 3
    return i if kinds[codes[end]] == LETTER else end


@inlined
def _lower(code: int) -> int:
    """Lower-case an ASCII letter. No other character becomes one."""
    return code | 0x20
