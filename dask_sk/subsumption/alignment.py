"""Patterns in terms of our own tokens, so that their words are the words of the n-grams."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from dask_sk.subsumption.hierarchy import NODE_NUMBERS, NODES
from dask_sk.subsumption.patterns import find_patterns
from dask_sk.subsumption.scanner import scan
from dask_sk.subsumption.tokens import NO_WORD

if TYPE_CHECKING:
    from spacy.tokens import Doc

SLOTS = 3


class Alignment:
    """The tokens of one document, found by character offset."""

    def __init__(self, text: str) -> None:
        tokens = scan(text)
        self._starts, self._is_word = tokens.starts.tolist(), tokens.is_word.tolist()

    def patterns(self, doc: Doc, offset: int) -> Iterator[tuple[int, ...]]:
        """Give (node, slot, slot, slot) for the parse of the text that starts at `offset`."""
        for name, heads in find_patterns(doc):
            node = NODE_NUMBERS[name]
            slots = [h if isinstance(h, int) else self._position(offset + h.idx) for h in heads]
            if _fits(node, slots):
                yield node, *slots, *[NO_WORD] * (SLOTS - len(slots))

    def _position(self, offset: int) -> int:
        position = bisect_right(self._starts, offset) - 1
        return position if position >= 0 and self._is_word[position] else NO_WORD


def _fits(node: int, slots: list[int]) -> bool:
    """Check that the slots are distinct words in order, adjacent where the hierarchy says so.

    The parser cuts "made-for-TV" into three words, and finds an infinitive in "to boldly go".
    """
    in_order = all(a < b for a, b in pairwise(slot for slot in slots if slot >= 0))
    adjacent = all(slots[i] + 1 == slots[j] for i, j in NODES[node].adjacent)
    return NO_WORD not in slots and in_order and adjacent
