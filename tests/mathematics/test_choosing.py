"""The choice of documents to label, against its definition."""

import numpy as np
import pytest

from dask_sk.evaluation.choosing import cover, crowds, doubts


def plain_cover(likeness, weights, count):
    chosen, gains = [], []

    def covered(some):
        return likeness[some].max(axis=0, initial=0)

    def gain(at):
        return weights @ (covered([*chosen, at]) - covered(chosen)) * (1 - covered(chosen)[at])

    for _ in range(count):
        gains.append(gain(best := max(sorted({*range(len(weights))} - {*chosen}), key=gain)))
        chosen.append(best)
    return chosen, gains


@pytest.mark.parametrize("seed", range(5))
def test_the_lazy_cover_is_the_greedy_one(seed):
    chance = np.random.default_rng(seed)
    vectors, weights = chance.random((40, 12)) ** 4, chance.random(40)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    chosen, gains = cover(vectors @ vectors.T, weights, 99)
    expected = plain_cover(vectors @ vectors.T, weights, 40)
    assert chosen.tolist() == expected[0]
    assert gains == pytest.approx(expected[1])
    assert (np.diff(gains) <= 0).all()


def test_documents_with_nothing_to_add_are_still_chosen_once_each():
    assert cover(np.zeros((3, 3)), np.ones(3), 3)[0].tolist() == [0, 1, 2]


def test_a_crowd_is_led_by_the_first_of_it_that_was_chosen():
    kinds = np.repeat([0, 1, 2, 3], [30, 19, 20, 40])
    likeness = np.where(kinds[:, None] == kinds, 0.9, 0.1)
    assert crowds(likeness, np.array([7, 50, 3, 31])) == {7: 30, 50: 20}


def test_doubt_falls_with_the_share_of_the_pool_that_is_no_surer():
    found = doubts(np.array([0, 0.2, 0.25, np.inf]), np.array([0.3, 0.1, 0.2]))
    assert found == pytest.approx([1, 0.25, 0.25, 1 / 16])
