"""Prefix trees, merged from any segments into any shards, against counted n-grams."""

from itertools import pairwise

import numpy as np
import pytest
import reference
from corpora import texts_and_labels
from hypothesis import given
from hypothesis import strategies as st

from dask_sk.features.indexing import build_index
from dask_sk.features.prefixes import bands_of, prefix_trees
from dask_sk.index import forest
from dask_sk.index.records import SLICES
from dask_sk.index.sweeps import collect, from_lanes, in_lanes, lane_groups, spread
from dask_sk.inference import FeatureMap
from dask_sk.inference.text import Preparation, decode, pack
from dask_sk.learn.weights import Scaled, feature_weights

each_kernel = pytest.mark.parametrize("kernel", reference.KERNELS)
some_texts = st.lists(st.text("ab é漢😀", max_size=30), min_size=1, max_size=12)


def coded(texts):
    return decode(pack(map(Preparation(), texts)))


def shards(texts, kernel, ngrams, documents, count):
    firsts = np.array([*range(0, len(texts), documents), len(texts)])
    trees = [
        prefix_trees(coded(texts[a:b]), FeatureMap(kernel, ngrams)) for a, b in pairwise(firsts)
    ]
    words, starts = np.hstack([w for w, _ in trees]), np.cumsum([0, *(len(w) for w, _ in trees)])
    edges = np.array([edges for _, edges in trees]) + starts[:-1, None]
    ends = pairwise(SLICES * at // count for at in range(count + 1))
    return [forest.merge(words, edges[:, a : b + 1].copy(), firsts) for a, b in ends]


def gram(merged, size):
    total = np.zeros((size, size))
    for trees, found in merged:
        for group in lane_groups(size):
            vectors = in_lanes(np.eye(size)[group])
            out, scales = np.zeros_like(vectors), np.ones(len(trees.parents), np.float32)
            spread(trees, collect(trees, vectors), scales, 1, out)
            total[group] += from_lanes(out, group)
        alone = found.holder[~found.is_shared]
        np.add.at(total, (alone, alone), found.total[~found.is_shared] ** 2)
    return total


@each_kernel
@given(some_texts, st.integers(1, 4), st.integers(0, 4), st.integers(1, 12), st.integers(1, 3))
def test_the_shards_add_up_to_the_kernel(kernel, texts, low, more, documents, count):
    merged = shards(texts, kernel, (low, low + more), documents, count)
    expected = reference.kernel(texts, None, kernel, (low, low + more), normalize=False)
    np.testing.assert_array_equal(gram(merged, len(texts)), expected)


@each_kernel
@given(some_texts, st.integers(1, 3), st.integers(1, 12))
def test_the_weights_are_those_of_a_flat_index(kernel, texts, low, documents):
    coefficients, expected = np.random.default_rng(0).random((4, len(texts))), {}
    for n in range(low, low + 3):
        keys, starts, postings, _ = build_index(coded(texts), FeatureMap(kernel), n)
        for key, holders in zip(keys.tolist(), np.split(postings, starts[1:-1]), strict=False):
            expected[key] = [*coefficients[:, holders].sum(axis=1), len(holders), n]
    for trees, found in shards(texts, kernel, (low, low + 2), documents, 2):
        for one, n in zip(
            feature_weights(trees, found, Scaled(coefficients, None)).records,
            found.levels,
            strict=True,
        ):
            actual = [*one["values"], one["total"], n]
            np.testing.assert_allclose(actual, expected.pop(int(one["key"])), rtol=1e-6)
        among = np.arange(len(found.keys))[::3]
        whole = feature_weights(trees, found, Scaled(coefficients, None)).records
        assert (
            feature_weights(trees, found, Scaled(coefficients, None), among).records == whole[among]
        ).all()
    assert not expected


@pytest.mark.slow
@each_kernel
def test_long_lists_in_several_blocks(kernel, monkeypatch):
    monkeypatch.setattr(forest, "BLOCK_DOCUMENTS", 140)
    texts, _ = texts_and_labels(200)
    merged = shards(texts, kernel, (1, 4), 70, 1)
    assert (set(merged[0][0].runs[:, 0]), merged[0][0].runs[:, 2].max()) == ({0, 140}, 64)
    expected = reference.kernel(texts, None, kernel, (1, 4), normalize=False)
    np.testing.assert_array_equal(gram(merged, 200), expected)


def test_trees_share_their_postings():
    texts, _ = texts_and_labels(300)
    flat = sum(len(build_index(coded(texts), FeatureMap(), n).postings) for n in range(5, 9))
    assert len(shards(texts, "presence", (5, 8), 300, 1)[0][0].postings) < flat / 3


@given(st.integers(1, 64), st.integers(0, 63))
def test_bands_cover_a_range_once(low, more):
    bands = [band.ngrams for band in bands_of(FeatureMap(ngrams=(low, low + more)))]
    assert [n for a, b in bands for n in range(a, b + 1)] == list(range(low, low + more + 1))
    assert max(b - a for a, b in bands) < 5
