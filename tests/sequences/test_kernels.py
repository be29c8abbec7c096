"""The gapped kernels: every way of computing them gives the plain definition's values."""

import json
import os
from math import comb
from pathlib import Path

import dna
import numpy as np
import pytest
from corpora import write_csv
from hypothesis import given
from hypothesis import strategies as st

import dask_sk
from dask_sk.inference import GappedMap, gapped
from dask_sk.inference.text import Preparation, code_points, decode, pack
from dask_sk.jobs.planning.plan import plan_job
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.search.searching import Search
from dask_sk.jobs.search.texts import Side
from dask_sk.learn.splits import Split
from dask_sk.options.groups import KernelOptions
from dask_sk.sequences import indexing, squares, tiles
from dask_sk.sequences.words import Words
from dask_sk.storage.corpus import Corpus

SEQUENCES = [
    *dna.make_sequences(7)[0],
    "acgtacgtacgtacgtacgtacgt",
    "A" * 40,
    "GGCAATGCTGAGTNATAATCCACTCGTGCRGACAGATGTGGTTG",
    "NNNNNNNNNNNNNNN",
    "ACG",
]


def through_the_implicit_product(sequences, **keywords):
    options, count = KernelOptions.parse({"gram": "implicit", **keywords}), len(sequences)
    with Session() as session, Corpus(sequences, options.preparation) as corpus:
        (plan := plan_job(session, options, corpus)).prepare()
        splits = [Split.whole(np.arange(count) % 2)]
        operator = plan.form.operator(options.feature_maps[0], splits)
        return operator.product(np.eye(count), np.zeros(count, int))


def through_stored_tiles(sequences, folder, **keywords):
    file = write_csv(folder / "in.csv", [[each] for each in sequences], ["text"])
    dask_sk.kernel(file, store=folder / "store", tile_size=5, **keywords)
    return dask_sk.open_kernel(folder / "store", kernel=keywords["kernel"]).compute()


@pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")
@pytest.mark.parametrize("strands", [1, 2])
def test_the_default_is_ls_gkms(tmp_path, strands):
    expected, how = (
        dna.kernel(SEQUENCES, strands=strands),
        {"kernel": "gapped", "single_strand": strands == 1},
    )
    np.testing.assert_allclose(dask_sk.string_kernel(SEQUENCES, **how), expected, atol=1e-6)
    np.testing.assert_allclose(
        through_stored_tiles(SEQUENCES, tmp_path, **how), expected, atol=1e-6
    )
    np.testing.assert_allclose(through_the_implicit_product(SEQUENCES, **how), expected, atol=1e-6)


@pytest.mark.skipif("DASK_SK_DATA" not in os.environ, reason="DASK_SK_DATA names no corpora")
@pytest.mark.parametrize("number", range(4))
def test_ls_gkms_own_matrices(tmp_path, number):
    given = json.loads(Path(os.environ["DASK_SK_DATA"], "dna/ls-gkm-kernels.json").read_text())
    theirs, sequences = given["kernels"][number], given["sequences"]
    how = {"word_length": theirs["l"], "informative": theirs["k"], "mismatches": theirs["d"]}
    how["kernel"] = {0: "gapped-counts", 2: "gapped"}[theirs["type"]]
    for ours in (
        through_stored_tiles(sequences, tmp_path, **how),
        through_the_implicit_product(sequences, **how),
    ):
        lower = ours[np.tril_indices(len(ours))]
        np.testing.assert_allclose(lower, np.concatenate(theirs["lower_triangle"]), atol=1e-5)


def test_gapped_counts_counts_gapped_kmers():
    found = [dna.gapped_kmers(each, 6, 4) for each in SEQUENCES]
    expected = [[sum(count * b[kmer] for kmer, count in a.items()) for b in found] for a in found]
    how = {"word_length": 6, "informative": 4, "mismatches": 5, "single_strand": True}
    assert dask_sk.string_kernel(
        SEQUENCES, kernel="gapped-counts", normalize=False, **how
    ) == pytest.approx(np.array(expected))


@st.composite
def jobs(draw):
    length = draw(st.integers(3, 9))
    sizes = draw(st.integers(1, length)), draw(st.integers(0, min(length, 4)))
    features = GappedMap(
        "gapped-counts",
        (length, length),
        informative=sizes[0],
        mismatches=sizes[1],
        single_strand=draw(st.booleans()),
    )
    weights = [comb(length - m, sizes[0]) for m in range(sizes[1] + 1)]
    sequences = draw(st.lists(st.text("AAACGTTN", max_size=60), min_size=2, max_size=4))
    return features, sequences, (weights, length, 2 - features.single_strand)


@given(jobs(), st.booleans())
def test_tiles_and_norms_of_short_and_long_sequences(job, are_long):
    features, sequences, how = job
    expected, codes = dna.kernel(sequences, None, *how, normalize=False), decode(pack(sequences))
    with pytest.MonkeyPatch.context() as patch:
        if are_long:
            patch.setattr(tiles, "PER_PAIR", 1)
            patch.setattr(squares, "_PAIRS_A_CELL", 0)
            patch.setattr(gapped, "_MOST_PAIRS", 0)
        index = tiles.count_words(codes, features, features.length)
        tile = tiles.WordCounter(index, features).count(index)
        by_numpy = [features.square(code_points(each), 0) for each in sequences]
    np.testing.assert_allclose(tile, expected, atol=1e-6)
    np.testing.assert_allclose([index.diagonal, by_numpy], [expected.diagonal()] * 2, atol=1e-6)


@given(jobs())
def test_the_implicit_product_of_any_sequences(job):
    features, sequences, how = job
    keywords = {key: value for key, value in features.to_plain().items() if key != "fold_version"}
    found = through_the_implicit_product(sequences, **keywords)
    np.testing.assert_allclose(found, dna.kernel(sequences, None, *how), atol=1e-9)


def test_no_bit_of_a_product_depends_on_the_segments(monkeypatch):
    sequences, how = dna.make_sequences(40)[0], {"kernel": "gapped", "tile_size": 6, **dna.SMALL}
    whole = through_the_implicit_product(sequences, **how)
    monkeypatch.setattr(indexing, "_SEGMENT_BITS", (8, 9, 9))
    assert (through_the_implicit_product(sequences, **how) == whole).all()


def test_a_long_sequence_is_not_cut():
    (sequence,), features = dna.make_sequences(1, 20_000)[0], GappedMap("gapped", (11, 11))
    compiled = squares.squares_of(Words.of(decode(pack([sequence])), 11), features)
    assert compiled == pytest.approx([features.square(code_points(sequence), 0)], rel=1e-9)
    found = dask_sk.string_kernel([sequence[-30:]], [sequence], kernel="gapped", normalize=False)
    assert found == pytest.approx(
        dna.kernel([sequence[-30:]], [sequence], normalize=False), rel=1e-5
    )


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"word_length": 13}, "limit is 12, since a model has a weight for every word"),
        ({"word_length": 6}, "--informative is 7, and cannot be more than the --word-length of 6"),
        ({"ngram_range": (5, 8)}, "--ngrams has no use with gapped. Give --word-length"),
        ({"fold": True}, "--fold has no use"),
        ({"kernel": "presence", "mismatches": 2}, "--mismatches is for sequences"),
    ],
)
def test_options_that_do_not_go_together(keywords, message):
    with pytest.raises(dask_sk.InputError, match=message):
        dask_sk.string_kernel(SEQUENCES, **{"kernel": "gapped"} | keywords)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("A superb film", "it has 'P'"),
        ("that was bad", "over a quarter of its letters"),
        ("MKTAYIAKQRQISFVKSHFSRQ", "it has 'I'"),
        ("ACGT--ACGT", "Remove an alignment's gaps"),
    ],
)
def test_what_is_not_nucleotides_is_refused(text, reason):
    with pytest.raises(dask_sk.InputError, match=f"not a sequence of nucleotides.*{reason}"):
        dask_sk.string_kernel([*SEQUENCES, text], kernel="gapped")


def test_case_white_space_and_rna_change_nothing():
    sequence = SEQUENCES[0]
    typed = [sequence.lower(), f" {sequence[:9]}\r\n{sequence[9:]} ", sequence.replace("T", "U")]
    assert dask_sk.string_kernel(typed, [sequence], kernel="gapped") == pytest.approx(
        np.ones((3, 1))
    )


def test_the_nearest_sequences_are_found():
    features, sequences = GappedMap("gapped", (11, 11)), SEQUENCES[:7]
    with Session() as session, Corpus(sequences, Preparation(nucleotides=True)) as corpus:
        ((_, others, values),) = Search(session, features, Side(corpus)).nearest(1)
    expected = dna.kernel(sequences) - np.eye(len(sequences))
    assert others.tolist() == expected.argmax(axis=1).tolist()
    assert values == pytest.approx(expected.max(axis=1), abs=1e-6)
