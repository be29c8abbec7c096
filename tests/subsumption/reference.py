"""The definitions, written slowly and obviously. A feature is (node name, words)."""

from collections import Counter
from itertools import combinations
from math import log2

import numpy as np
from sklearn.svm import LinearSVC

from dask_sk.subsumption.features import Features
from dask_sk.subsumption.hierarchy import NODE_NUMBERS
from dask_sk.subsumption.tokens import BE, HAVE, NO_WORD

CHAIN = {(0, 1), (1, 2)}
PAIR = {(0, 1)}
NONE = set()

# Name: words, Seq, Syn, parents. Typed apart from the product's table, so that each checks the
# other.
TABLE = {
    "1Gram": (1, NONE, NONE, []),
    "2Gram": (2, PAIR, NONE, ["1Gram"]),
    "3Gram": (3, CHAIN, NONE, ["2Gram"]),
    "4Gram": (4, CHAIN | {(2, 3)}, NONE, ["3Gram"]),
    "<subj> PassVP": (1, NONE, NONE, ["1Gram"]),
    "<subj> ActVP": (1, NONE, NONE, ["1Gram"]),
    "<subj> ActVP Dobj": (2, NONE, PAIR, ["<subj> ActVP"]),
    "<subj> ActInfVP": (3, CHAIN, CHAIN, ["<subj> ActVP", "3Gram"]),
    "<subj> PassInfVP": (3, CHAIN, CHAIN, ["<subj> PassVP", "3Gram"]),
    "<subj> AuxVP Dobj": (2, NONE, PAIR, ["1Gram"]),
    "<subj> AuxVP Adj": (2, NONE, PAIR, ["1Gram"]),
    "ActVP <dobj>": (1, NONE, NONE, ["1Gram"]),
    "InfVP <dobj>": (2, PAIR, PAIR, ["2Gram"]),
    "ActInfVP <dobj>": (3, CHAIN, CHAIN, ["InfVP <dobj>", "3Gram"]),
    "PassInfVP <dobj>": (3, CHAIN, CHAIN, ["InfVP <dobj>", "3Gram"]),
    "Subj AuxVP <dobj>": (2, NONE, PAIR, ["1Gram"]),
    "NP Prep <np>": (2, NONE, PAIR, ["1Gram"]),
    "ActVP Prep <np>": (2, NONE, PAIR, ["1Gram"]),
    "PassVP Prep <np>": (2, NONE, PAIR, ["1Gram"]),
    "InfVP Prep <np>": (3, PAIR, CHAIN, ["2Gram"]),
    "<possessive> NP": (1, NONE, NONE, ["1Gram"]),
    "NP Prep:OF <np>": (2, PAIR, PAIR, ["2Gram"]),
    "ActVP Prep:OF <np>": (2, PAIR, PAIR, ["2Gram"]),
    "PassVP Prep:OF <np>": (2, PAIR, PAIR, ["2Gram"]),
    "InfVP Prep:OF <np>": (3, CHAIN, CHAIN, ["3Gram"]),
}


def is_ancestor(a, b):
    return any(parent == a or is_ancestor(a, parent) for parent in TABLE[b][3])


def subsumes(a, b):
    (a_node, a_words), (b_node, b_words) = a, b
    _, a_seq, a_syn, _ = TABLE[a_node]
    _, b_seq, b_syn, _ = TABLE[b_node]
    return is_ancestor(a_node, b_node) and any(
        tuple(b_words[i] for i in at) == a_words
        and all((at[i], at[j]) in b_seq for i, j in a_seq)
        and all((at[i], at[j]) in b_syn for i, j in a_syn)
        and (at[0] == 0 or not a_node.startswith("<subj>"))
        for at in combinations(range(len(b_words)), len(a_words))
    )


def surviving(gains, delta):
    """Compare all pairs, by recursion rather than in any order of the nodes."""
    known = {}

    def survives(b):
        if b not in known:
            known[b] = not any(
                subsumes(a, b) and gains[a] >= gains[b] - delta - 1e-11 and survives(a)
                for a in gains
            )
        return known[b]

    return set(filter(survives, gains))


def entropy(labels):
    return -sum(n / len(labels) * log2(n / len(labels)) for n in Counter(labels).values())


def gain(present, labels):
    sides = [[y for p, y in zip(present, labels, strict=True) if p == s] for s in (True, False)]
    return entropy(labels) - sum(len(side) / len(labels) * entropy(side) for side in sides)


def ngrams(text, shortest, longest):
    """The n-grams of a text of plain words, with commas as its only punctuation."""
    return {
        (f"{n}Gram", tuple(words[i : i + n]))
        for words in map(str.split, text.lower().split(","))
        for n in range(shortest, longest + 1)
        for i in range(len(words) - n + 1)
    }


class ScaledSVM(LinearSVC):
    """A linear SVM with C = 1 / mean(x.x)."""

    def fit(self, X, y):
        self.set_params(C=1 / X.multiply(X).sum(axis=1).mean(), dual=False)
        return super().fit(X, y)


def as_features(features):
    vocabulary = sorted({word for _, words in features for word in words} - {"BE", "HAVE"})
    numbers = {word: i for i, word in enumerate(vocabulary)} | {"BE": BE, "HAVE": HAVE}
    rows = [[numbers[w] for w in words] + [NO_WORD] * (4 - len(words)) for _, words in features]
    nodes = [NODE_NUMBERS[node] for node, _ in features]
    return Features(vocabulary, np.array(nodes, np.uint8), np.array(rows, np.int32))
