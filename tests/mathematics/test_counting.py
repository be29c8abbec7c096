import random

import numpy as np
import pytest
import reference
from corpora import texts_and_labels
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from dask_sk import PlanError, string_kernel
from dask_sk.features.indexing import build_index
from dask_sk.features.ngrams import position_keys
from dask_sk.index.counting import TileCounter
from dask_sk.inference import FeatureMap
from dask_sk.inference.text import Preparation, decode, pack

each_kernel = pytest.mark.parametrize("kernel", reference.KERNELS)
texts = st.lists(st.text("abA é\t\n漢😀\u0301\x00\x85İ", max_size=40), min_size=1, max_size=12)


def index(documents, kernel, n):
    return build_index(decode(pack(map(Preparation(), documents))), FeatureMap(kernel), n)


def tile(rows, columns, kernel, n):
    return TileCounter(index(columns, kernel, n)).count(index(rows, kernel, n))


@pytest.mark.parametrize(
    ("kernel", "value"), [("spectrum", 7), ("presence", 3), ("intersection", 4)]
)
def test_banana_by_hand(kernel, value):
    assert tile(["banana"], ["bandana"], kernel, 2).tolist() == [[value]]


@each_kernel
@given(rows=texts, columns=texts, n=st.integers(1, 7))
def test_a_tile_equals_a_brute_force_count(kernel, rows, columns, n):
    for other in (columns, rows):
        expected = reference.kernel(rows, other, kernel, (n, n), normalize=False)
        np.testing.assert_array_equal(tile(rows, other, kernel, n), expected)


@each_kernel
@given(rows=st.lists(st.text(max_size=30), min_size=1, max_size=6), lowercase=st.booleans())
def test_any_text_gives_the_normalised_reference(kernel, rows, lowercase):
    expected = reference.kernel(rows, None, kernel, (1, 3), lowercase=lowercase)
    actual = string_kernel(rows, kernel=kernel, ngram_range=(1, 3), lowercase=lowercase)
    np.testing.assert_allclose(actual, expected, rtol=1e-12)


@each_kernel
@pytest.mark.parametrize("width", [1, 63, 511, 512, 513, 1100])
def test_frequent_ngrams_at_every_edge_of_a_bit_row(kernel, width):
    chance = random.Random(width)
    # Up to 625 n-grams a document, which is more than one run of the adders takes.
    rows = ["".join(chance.choices("abcde", k=size)) for size in (0, 3, 17, 250, 300, 4000)]
    columns = [
        "".join(chance.choices("abcde", k=chance.choice([2, 90, 900]))) for _ in range(width)
    ]
    expected = reference.kernel(rows, columns, kernel, (4, 4), normalize=False)
    np.testing.assert_array_equal(tile(rows, columns, kernel, 4), expected)
    np.testing.assert_array_equal(tile(columns, rows, kernel, 4), expected.T)


@pytest.mark.slow
@each_kernel
def test_100_000_equal_characters_do_not_overflow(kernel):
    documents = ["a" * 100_000, "a" * 70_000 + "b", "", "aaaaaaa"] * 3
    expected = reference.kernel(documents, None, kernel, normalize=False)
    np.testing.assert_array_equal(
        string_kernel(documents, kernel=kernel, normalize=False), expected
    )
    assert (expected.max() > 2**32) == (kernel == "spectrum")


def test_several_partitions_in_memory_equal_a_sparse_product():
    documents, _ = texts_and_labels(2100)
    counts = CountVectorizer(analyzer="char", ngram_range=(5, 6)).fit_transform(documents)
    actual = string_kernel(documents, kernel="spectrum", ngram_range=(5, 6), normalize=False)
    np.testing.assert_array_equal(actual, (counts @ counts.T).toarray())


def test_white_space_and_unicode_forms_do_not_matter():
    kernel = string_kernel(["Café\tau lait", " cafe\u0301\t\tAU\nlait ", "tiny"])
    np.testing.assert_array_equal(kernel, [[1, 1, 0], [1, 1, 0], [0, 0, 0]])


def test_a_lone_surrogate_is_a_character():
    assert string_kernel(["a\ud800"], ["\ud800"], ngram_range=1, normalize=False).tolist() == [[1]]


def test_keys_are_those_of_the_hash_version_that_models_carry():
    def mix(x):
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    key = 4 * 0x9E3779B97F4A7C15 % 2**64
    for three in ("aé漢", "😀😀😀"):
        key = mix(key ^ sum(ord(each) << 21 * at for at, each in enumerate(three)))
    assert position_keys(decode(pack(["aé漢😀"])).codes[:-1], FeatureMap(), 4).tolist() == [key]


def test_a_kernel_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr("dask_sk.jobs.forms.dense.MEMORY_LIMIT", 9000)
    with pytest.raises(PlanError, match=r"12\.8 kB of memory, and there are 9\.0 kB"):
        string_kernel(["a text"] * 40)
