"""Where in a corpus each n-gram and pattern occurs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dask_sk.subsumption.hierarchy import NODES, PATTERN_NODES, ngram_node
from dask_sk.subsumption.tokens import NO_WORD, Tokens


@dataclass(frozen=True)
class Occurrences:
    """Every occurrence of one node's features, in document order.

    `words` is (occurrences, slots). Each lies between the tokens `first` and `last` of the stream.
    """

    node: int
    words: np.ndarray
    first: np.ndarray
    last: np.ndarray


@dataclass(frozen=True)
class FeatureSource:
    """A corpus from which features are drawn. `matches` is `parser.parse`'s array, if any."""

    tokens: Tokens
    ngrams: tuple[int, int]
    matches: np.ndarray | None = None

    def __iter__(self) -> Iterator[Occurrences]:
        shortest, longest = self.ngrams
        for n in range(shortest, longest + 1):
            yield _ngrams(self.tokens, n)
        if self.matches is not None:
            for node in PATTERN_NODES:
                yield _patterns(self.tokens, self.matches[self.matches[:, 1] == node], node)


def _ngrams(tokens: Tokens, n: int) -> Occurrences:
    total = max(len(tokens.words) - n + 1, 0)
    slots = [tokens.words[i : i + total] for i in range(n)]
    whole = np.logical_and.reduce([slot != NO_WORD for slot in slots])
    words = np.column_stack([slot[whole] for slot in slots])
    first = np.flatnonzero(whole)
    return Occurrences(ngram_node(n), words, first, first + (n - 1))


def _patterns(tokens: Tokens, matches: np.ndarray, node: int) -> Occurrences:
    slots = matches[:, 2 : 2 + NODES[node].size]
    positions = tokens.starts[matches[:, :1]] + np.maximum(slots, 0)
    words = np.where(slots >= 0, tokens.words[positions], slots)
    last = positions.max(axis=1)
    first = np.where(slots >= 0, positions, last[:, None]).min(axis=1)
    return Occurrences(node, words, first, last)
