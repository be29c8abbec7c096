"""Tries and their rows, against sets of substrings."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dask_sk.compute.numbering import Numbering
from dask_sk.features.windows import build_trie, shares_of
from dask_sk.index.rows import Rows
from dask_sk.inference.kernels import ngram_keys
from dask_sk.inference.text import decode, pack

corpora = st.lists(st.text("ab \0漢😀", max_size=25), min_size=1, max_size=12)
ranges = st.lists(st.integers(1, 11), min_size=2, max_size=2).map(sorted).map(tuple)


def keys_of(text, ngrams):
    codes = np.array(list(map(ord, text)), np.uint32)
    return [key for n in range(ngrams[0], ngrams[1] + 1) for key in ngram_keys(codes, n).tolist()]


def tries_of(texts, ngrams, bits, least):
    parts = [decode(pack(texts[at : at + 5])) for at in range(0, len(texts), 5)]
    return [build_trie(parts, share, least) for share in shares_of(ngrams, bits)]


@given(corpora, ranges, st.integers(0, 3), st.integers(1, 2))
def test_rows_hold_each_of_a_documents_ngrams_once(texts, ngrams, bits, least):
    found, documents = [[] for _ in texts], np.arange(len(texts))
    for trie, entries in tries_of(texts, ngrams, bits, least):
        is_kept = np.arange(len(trie.parents)) > 0
        for rows in trie.rows(is_kept, [documents[::2], documents[1::2]]):
            for row, document in enumerate(rows.documents):
                for column in rows.columns[rows.starts[row] : rows.starts[row + 1]]:
                    found[document] += entries.keys[entries.columns == column + 1].tolist()
    expected = [set(keys_of(text, ngrams)) for text in texts]
    holders = Counter(key for own in expected for key in own)
    for ours, theirs in zip(found, expected, strict=True):
        assert len(ours) == len(set(ours))
        assert {key for key in theirs if holders[key] >= least} <= set(ours) <= theirs


@given(corpora, ranges, st.integers(0, 2**32 - 1))
def test_totals_and_joined_rows_agree_with_the_documents(texts, ngrams, seed):
    chance, documents = np.random.default_rng(seed), np.arange(len(texts))
    values, sets = chance.normal(size=(len(texts), 8)), [set(keys_of(t, ngrams)) for t in texts]
    pieces, expected, firsts = [], [], [0]
    for trie, entries in tries_of(texts, ngrams, 1, 1):
        holds = np.zeros((len(texts), len(trie.parents)), bool)
        for key, column in zip(entries.keys.tolist(), entries.columns, strict=True):
            holds[:, column] = [key in own for own in sets]
        np.testing.assert_allclose(trie.totals(values), holds.T @ values, atol=1e-12)
        few = [documents[values[:, lane] > 0] for lane in range(3)]
        found = trie.sparse_totals((some, values[some, 0].copy()) for some in few)
        for some, (columns, totals) in zip(few, found, strict=True):
            assert sorted(columns) == np.flatnonzero(holds[some].any(axis=0)).tolist()
            np.testing.assert_allclose(
                totals, values[some, 0] @ holds[some][:, columns], atol=1e-12
            )
        is_kept = holds.any(axis=0) & (chance.random(len(trie.parents)) < 0.6)
        pieces += trie.rows(is_kept, [documents])
        expected.append(holds[:, is_kept])
        firsts.append(firsts[-1] + is_kept.sum())
    packed, edges = Rows.packed(pieces)
    rows = Rows.joined(documents, packed, edges[:-1], np.array(firsts))
    for row, holds in enumerate(np.hstack(expected)):
        ours = rows.columns[rows.starts[row] : rows.starts[row + 1]]
        assert sorted(ours) == np.flatnonzero(holds).tolist()


@given(st.lists(st.lists(st.integers(0, 300) | st.integers(0, 2**64 - 1))))
def test_keys_are_numbered_in_order_of_appearance(batches):
    numbering, seen = Numbering(), {}
    for keys in batches:
        expected = [seen.setdefault(key, len(seen)) for key in keys]
        assert numbering(np.array(keys, np.uint64)).tolist() == expected
    assert numbering.count == len(seen)
