"""Seeded, model-written sequences, and a slow, obvious gapped kernel."""

import random
from collections import Counter
from itertools import combinations

import numpy as np

MOTIF = "TGACTCAGCA"
# LS-GKM's default weights at l = 11, k = 7 and d = 3, by the number of mismatches.
DEFAULT_WEIGHTS = (1, 0.274593, 0.060541, 0.008067)
# Settings under which a table of all words is small, so that a test is quick.
SMALL = {"word_length": 7, "informative": 5, "mismatches": 2}


def reverse_complement(sequence):
    return sequence.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def make_sequences(count, length=50, seed=0):
    """Sequences and labels. Each 'pos' one has the motif, on either strand."""
    chance, sequences = random.Random(seed), []
    for number in range(count):
        bases = "".join(chance.choices("ACGT", k=length + chance.randint(0, 9)))
        if number % 2:
            at, motif = (
                chance.randint(0, length - 10),
                chance.choice([MOTIF, reverse_complement(MOTIF)]),
            )
            bases = bases[:at] + motif + bases[at + 10 :]
        sequences.append(bases)
    return sequences, ["pos" if number % 2 else "neg" for number in range(count)]


def words(sequence, length):
    every = (sequence.upper()[at : at + length] for at in range(len(sequence) - length + 1))
    return [word for word in every if set(word) <= set("ACGT")]


def kernel(rows, columns=None, weights=DEFAULT_WEIGHTS, length=11, strands=2, normalize=True):
    def product(ours, theirs):
        theirs = [theirs.upper(), reverse_complement(theirs.upper())][:strands]
        down = np.array([list(word) for word in words(ours, length)]).reshape(-1, 1, length)
        across = np.array([list(w) for each in theirs for w in words(each, length)]).reshape(
            -1, length
        )
        apart = (down != across).sum(axis=2) if down.size and across.size else np.zeros(0)
        return sum(weight * np.sum(apart == m) for m, weight in enumerate(weights))

    columns = rows if columns is None else columns
    raw = np.array([[product(a, b) for b in columns] for a in rows], float)
    if not normalize:
        return raw
    left, top = ([product(a, a) ** 0.5 or 1 for a in side] for side in (rows, columns))
    return raw / np.outer(left, top)


def gapped_kmers(sequence, length, informative):
    places = list(combinations(range(length), informative))
    return Counter(
        (each, *(word[at] for at in each)) for word in words(sequence, length) for each in places
    )
