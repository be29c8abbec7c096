"""Word features: their occurrences, a table of them, and their presence in documents."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from dask_sk.options.groups import MAX_WORDS
from dask_sk.subsumption.hierarchy import NODES, PATTERN_NODES, ngram_node
from dask_sk.subsumption.rows import find_rows, group_rows
from dask_sk.subsumption.tokens import BE, HAVE, NO_WORD, Tokens, renumber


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


@dataclass(frozen=True)
class Features:
    """Feature f has the type `NODES[nodes[f]]` and the words `words[f]`, padded with `NO_WORD`."""

    vocabulary: list[str]
    nodes: np.ndarray
    words: np.ndarray

    def __len__(self) -> int:
        return len(self.nodes)

    def of_node(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """Give the numbers of one node's features, and their words without padding."""
        numbers = np.flatnonzero(self.nodes == node)
        return numbers, self.words[numbers, : NODES[node].size]

    def find(self, node: int, words: np.ndarray) -> np.ndarray:
        """Give the number of the feature of this node with each row's words, or -1."""
        numbers, table = self.of_node(node)
        return np.append(numbers, -1)[find_rows(table, words)]

    def take(self, chosen: np.ndarray) -> "Features":
        """Keep some features, and only the words that they use."""
        words = self.words[chosen]
        real = words >= 0
        used, words[real] = np.unique(words[real], return_inverse=True)
        return Features([self.vocabulary[word] for word in used], self.nodes[chosen], words)

    def names(self) -> list[str]:
        spell = dict(enumerate(self.vocabulary)) | {NO_WORD: "", BE: "BE", HAVE: "HAVE"}
        return [
            NODES[node].template.format(*map(spell.__getitem__, words))
            for node, words in zip(self.nodes.tolist(), self.words.tolist(), strict=True)
        ]


def collect_features(
    source: FeatureSource, min_df: int, stop_words: Collection[str]
) -> tuple[Features, sparse.csr_array]:
    """Find the features of at least `min_df` documents, and the (documents, features) presence."""
    is_stop = np.array([word in stop_words for word in source.tokens.vocabulary], bool)
    nodes, words, columns = [], [], []
    for found in source:
        groups, distinct = group_rows(found.words)
        presence = presence_of(source.tokens, found.first, groups, len(distinct))
        wanted = np.bincount(presence.indices, minlength=len(distinct)) >= min_df
        if found.node not in PATTERN_NODES:
            wanted &= ~is_stop[distinct].all(axis=1)
        chosen = np.flatnonzero(wanted)
        chosen = chosen[np.lexsort(distinct[chosen].T[::-1])]
        nodes.append(np.full(len(chosen), found.node, np.uint8))
        padding = [(0, 0), (0, MAX_WORDS - distinct.shape[1])]
        words.append(np.pad(distinct[chosen], padding, constant_values=NO_WORD))
        columns.append(presence[:, chosen])
    features = Features(source.tokens.vocabulary, np.concatenate(nodes), np.concatenate(words))
    return features, sparse.hstack(columns, format="csr")


def match_features(source: FeatureSource, features: Features) -> sparse.csr_array:
    """Give the (documents, features) presence of known features in another corpus."""
    columns = []
    for found in renumbered(source, features):
        table = features.of_node(found.node)[1]
        rows = find_rows(table, found.words)
        known = rows >= 0
        columns.append(presence_of(source.tokens, found.first[known], rows[known], len(table)))
    return sparse.hstack(columns, format="csr")


def renumbered(source: FeatureSource, features: Features) -> FeatureSource:
    """Put a corpus in the features' vocabulary. Other words are in no feature, like punctuation."""
    numbers = {word: number for number, word in enumerate(features.vocabulary)}
    tokens = source.tokens
    words = renumber(tokens.words, (numbers.get(word, NO_WORD) for word in tokens.vocabulary))
    return replace(source, tokens=Tokens(features.vocabulary, words, tokens.starts))


def presence_of(
    tokens: Tokens, positions: np.ndarray, columns: np.ndarray, width: int
) -> sparse.csr_array:
    """Mark each column in the document of its position. Positions must be in document order."""
    starts = np.searchsorted(positions, tokens.starts).astype(np.int32)
    marks = np.ones(len(columns), bool)
    shape = (tokens.documents, width)
    presence = sparse.csr_array((marks, columns.astype(np.int32), starts), shape)
    presence.sum_duplicates()
    return presence
