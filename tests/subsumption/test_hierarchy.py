import random

import numpy as np
import pytest
from subsumption import reference

from dask_sk.subsumption.hierarchy import NODE_NUMBERS, NODES
from dask_sk.subsumption.selection import best_generals, find_links, survivors


def linked_pairs(features):
    links = find_links(reference.as_features(features))
    return {(features[a], features[b]) for link in links for a, b in zip(*link, strict=True)}


def random_features(rng):
    """Every node, over so few words that many features are related."""
    features = set()
    for node, (size, *_) in reference.TABLE.items():
        for _ in range(6):
            words = rng.choices("abc", k=size)
            if "AuxVP" in node:
                words[node.startswith("Subj")] = rng.choice(["BE", "HAVE"])
            features.add((node, tuple(words)))
    return rng.sample(sorted(features), len(features))


def test_the_nodes_are_those_of_the_table():
    ours = {n.name: (n.size, n.adjacent, n.attached, list(n.parents)) for n in NODES}
    assert ours == reference.TABLE


def test_parents_come_before_their_children():
    assert all(NODE_NUMBERS[p] < NODE_NUMBERS[node.name] for node in NODES for p in node.parents)


@pytest.mark.parametrize(
    ("a_node", "a_words", "b_node", "b_words", "expected"),
    [
        # The paper's examples.
        ("1Gram", "happy", "2Gram", "very happy", True),
        ("1Gram", "recommended", "<subj> ActVP", "recommended", True),
        ("<subj> ActVP", "recommended", "<subj> ActVP Dobj", "recommended movie", True),
        ("2Gram", "to fish", "ActInfVP <dobj>", "like to fish", True),
        ("2Gram", "like fish", "ActInfVP <dobj>", "like to fish", False),
        ("InfVP <dobj>", "to plan", "ActInfVP <dobj>", "want to plan", True),
        ("InfVP <dobj>", "to plan", "ActInfVP <dobj>", "plan to start", False),
        ("2Gram", "affair with", "NP Prep <np>", "affair with", False),
        ("2Gram", "to protest", "InfVP <dobj>", "to protest", True),
        # Our reading.
        ("2Gram", "waste of", "NP Prep:OF <np>", "waste of", True),
        ("2Gram", "resort to", "InfVP Prep <np>", "to resort to", False),
        ("<subj> ActVP", "want", "<subj> ActInfVP", "want to go", True),
        ("<subj> ActVP", "go", "<subj> ActInfVP", "want to go", False),
        ("1Gram", "be", "<subj> AuxVP Adj", "BE happy", False),
    ],
)
def test_representational_subsumption(a_node, a_words, b_node, b_words, expected):
    a, b = (a_node, tuple(a_words.split())), (b_node, tuple(b_words.split()))
    assert linked_pairs([a, b]) == ({(a, b)} if expected else set())


@pytest.mark.parametrize("seed", range(5))
def test_links_equal_a_comparison_of_all_pairs(seed):
    features = random_features(random.Random(seed))
    expected = {(a, b) for a in features for b in features if reference.subsumes(a, b)}
    assert linked_pairs(features) == expected


@pytest.mark.parametrize("seed", range(30))
def test_the_traversal_equals_a_comparison_of_all_pairs(seed):
    rng = random.Random(seed)
    features = random_features(rng)
    delta = rng.choice([0, 0.001, 0.002])
    # Gains on a grid, so that many differ by exactly delta.
    gain = np.array([rng.randrange(4 * len(words)) / 1000 for _, words in features])
    candidates = np.array([rng.random() < 0.8 for _ in features])
    gains = {features[i]: gain[i] for i in np.flatnonzero(candidates)}
    expected = reference.surviving(gains, delta)

    links = find_links(reference.as_features(features))
    alive = survivors(links, gain, candidates, delta)
    assert {features[i] for i in np.flatnonzero(alive)} == expected
    for b, best in zip(features, best_generals(links, gain, alive), strict=True):
        above = [gains[a] for a in expected if reference.subsumes(a, b)]
        assert (gain[best] if best >= 0 else None) == max(above, default=None)


def test_a_discarded_feature_subsumes_nothing():
    features = [("1Gram", ("a",)), ("2Gram", ("a", "b")), ("3Gram", ("a", "b", "c"))]
    links = find_links(reference.as_features(features))
    alive = survivors(links, np.array([0.010, 0.0115, 0.013]), np.ones(3, bool), 0.002)
    assert alive.tolist() == [True, False, True]
