"""The commands on sequences: stores, tests, studies, clusters and what they say."""

import html
import re
import shlex
from pathlib import Path

import distributed
import dna
import numpy as np
import pytest
import zarr
from clusters import local_cluster
from corpora import make_reviews, write_csv

import dask_sk
from dask_sk import CorpusWarning, InputError

SEQUENCES, LABELS = dna.make_sequences(40, 20)
# Every fourth label is wrong, so that a report has errors to show.
NEW, TRUTH = dna.make_sequences(12, 20, seed=1)[0], ["neg", "pos", "neg", "neg"] * 3
WORDS = {"word_length": 6, "informative": 4, "mismatches": 2}
COUNTS, PLAIN = {"kernel": "gapped-counts", **WORDS}, {"weights": (15, 5, 1), "length": 6}
TEXT_MODEL = Path(__file__).parents[1] / "fixtures/format-3/model"
SHOWN = WORDS | {"single_strand": False}


def written(file, sequences, labels):
    return write_csv(file, list(zip(sequences, labels, strict=True)))


def bytes_of(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


@pytest.fixture
def old(tmp_path):
    return written(tmp_path / "old.csv", SEQUENCES, LABELS)


@pytest.fixture
def new(tmp_path):
    return written(tmp_path / "new.csv", NEW, TRUTH)


@pytest.fixture
def model(tmp_path, old):
    dask_sk.train(old, model=tmp_path / "model", **COUNTS)
    return tmp_path / "model"


@pytest.fixture
def store(tmp_path, old):
    dask_sk.kernel(old, store=tmp_path / "store", tile_size=25, **COUNTS)
    return tmp_path / "store"


def read_libsvm(file):
    rows = (line.split()[2:] for line in file.read_text().splitlines())
    return [[float(entry.partition(":")[2]) for entry in row] for row in rows]


@pytest.mark.parametrize("normalize", [True, False])
def test_a_kernel_against_training_in_every_format(tmp_path, old, new, normalize):
    dask_sk.kernel(new, against=old, store=(store := tmp_path / "store"), tile_size=25, **COUNTS)
    readers = {"npy": np.load, "libsvm": read_libsvm, "zarr": zarr.load, "text": np.loadtxt}
    for name, read in readers.items():
        dask_sk.export(store, format=name, output=tmp_path / name, normalize=normalize)
        expected = dna.kernel(NEW, SEQUENCES, normalize=normalize and name != "text", **PLAIN)
        np.testing.assert_allclose(read(tmp_path / name), expected, atol=1e-6)


def test_a_store_grows_with_no_flags(store, new):
    dask_sk.kernel(new, store=store, append=True)
    found = dask_sk.open_kernel(store).compute()
    np.testing.assert_allclose(found, dna.kernel(SEQUENCES + NEW, **PLAIN), atol=1e-6)
    assert dask_sk.verify(store)["ok"]


def test_two_settings_in_a_store_are_never_mixed_up(tmp_path, store, old):
    single = COUNTS | {"single_strand": True}
    assert dask_sk.kernel(old, store=store, **single)["tiles_reused"] == 0
    assert [each["single_strand"] for each in dask_sk.status(store)["kernels"]] == [False, True]
    with pytest.raises(InputError, match="l6-k4-d2, gapped-counts-l6-k4-d2-single"):
        dask_sk.export(store, format="npy", output=tmp_path / "kernel.npy")
    for given, meant in (({}, COUNTS), (single, single)):
        result = dask_sk.train(old, store=store, model=tmp_path / "model", **given)
        assert result["tiles_computed"] == 0
        found = dask_sk.load_model(tmp_path / "model").decision_function(NEW)
        expected = dask_sk.StringKernelKDA(**meant).fit(SEQUENCES, LABELS).decision_function(NEW)
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(("gram", "pieces"), [("tiles", "tiles"), ("implicit", "segments")])
def test_a_rerun_and_an_append_reuse_the_store(tmp_path, old, new, gram, pieces):
    how = {"model": tmp_path / "model", "gram": gram, "calibrate": False, **COUNTS}
    kept = {"store": tmp_path / "store", **how}
    computed = [dask_sk.train(old, **kept)[f"{pieces}_computed"] for _ in range(2)]
    assert computed == [1, 0]
    dask_sk.train(old, new, append=True, **kept)
    assert dask_sk.verify(kept["store"])["ok"]
    grown = dask_sk.load_model(how["model"]).decision_function(NEW)
    dask_sk.train(old, new, **how)
    np.testing.assert_allclose(
        grown, dask_sk.load_model(how["model"]).decision_function(NEW), atol=1e-4
    )


def test_the_same_flags_again_are_not_taken_for_the_stores(cli, tmp_path, old):
    flags = "--kernel", "gapped", "--word-length", 7, "--store", tmp_path / "store", "--folds", 2
    _, again = (cli("evaluate", old, *flags) for _ in range(2))
    assert "0 computed" in again.out
    assert "keeps the settings" not in again.err


def test_results_give_the_words_settings_only_for_sequences(old, model):
    status, of_text = dask_sk.status(model), dask_sk.status(TEXT_MODEL)
    for result in (status, dask_sk.plan(old, **COUNTS), dask_sk.evaluate(old, model=model)):
        assert SHOWN.items() <= result.items()
    assert not {*SHOWN, "nucleotides"} & {*of_text, *of_text["options"], *status["options"]}


def test_auto_names_only_flags_that_sequences_have(old):
    result = dask_sk.evaluate(old, folds=2, auto=True, **COUNTS)
    assert result["accuracy"] > 0.9
    assert result["auto_options"].startswith("--learner")


@pytest.mark.slow
@pytest.mark.parametrize("how", ["folds", "test", "model"])
def test_a_report_gives_the_nearest_sequences_by_their_kernel(tmp_path, old, new, model, how):
    files = {"report": tmp_path / "report.html", "suspects": tmp_path / "suspects.csv"}
    inputs = [old, new] if how == "folds" else [old]
    more = {"folds": {"folds": 3}, "test": {"test": new}, "model": {"test": new, "model": model}}
    kernel = {} if how == "model" else COUNTS
    result = dask_sk.evaluate(*inputs, near_duplicates=0.8, **files, **more[how], **kernel)
    assert result["accuracy"] >= 0.75
    assert NEW[3] in files["suspects"].read_text()
    if how != "folds":
        nearest = dna.kernel(NEW[3:4], SEQUENCES, **PLAIN)[0]
        assert f"{nearest.argmax()} · {nearest.max():.2f}" in files["report"].read_text()


def test_suggest_chooses_different_sequences(tmp_path, model):
    rows = [[each] for each in (*NEW, NEW[0].lower(), "N" * 20)]
    pool = write_csv(tmp_path / "pool.csv", rows, ["text"])
    assert dask_sk.suggest(model, pool, count=20, output=tmp_path / "out.csv")["written"] == 13


@pytest.mark.slow
@pytest.mark.parametrize("are_sequences", [True, False])
def test_a_study_runs_and_its_command_repeats_it(cli, tmp_path, old, are_sequences):
    file = old if are_sequences else write_csv(tmp_path / "reviews.csv", make_reviews(40))
    how = COUNTS if are_sequences else {"kernel": "presence", "baseline": False}
    result = dask_sk.study(file, output=tmp_path / "study", folds=2, **how)
    (only,) = result["results"]
    assert ("word_length" in result["settings"]) == are_sequences
    assert only["accuracy"] > 0.9 * are_sequences
    page = html.unescape((tmp_path / "study/report.html").read_text())
    words = shlex.split(re.search("dask-sk (study .*) --output", page)[1])
    again = cli(*words, "--output", tmp_path / "again", "--json").json
    assert again["results"] == result["results"]


def test_messages_speak_of_words_and_bases(tmp_path, model):
    short = written(tmp_path / "short.csv", ["ACG", "TTGA"], "ab")
    with pytest.raises(InputError, match=r"length of 6: the longest has 4 bases\. Lower --word-l"):
        dask_sk.train(short, model=tmp_path / "other", **COUNTS)
    with pytest.warns(CorpusWarning, match="shorter than 6 bases, so it has no word"):
        dask_sk.StringKernelKDA(**COUNTS).fit([*SEQUENCES, "ACG"], [*LABELS, "neg"])
    unknown = ["N" * length for length in range(8, 12)]
    with pytest.warns(CorpusWarning, match="no word of 6 bases with the model.*N are skipped"):
        dask_sk.load_model(model).predict(unknown)
    with pytest.warns(CorpusWarning, match="learnt nothing.*N are skipped"):
        dask_sk.StringKernelSVC(**COUNTS).fit(unknown, list("abab"))


def test_a_cut_that_leaves_the_kernel_far_from_positive_is_warned_of():
    model = dask_sk.StringKernelKDA(**COUNTS | {"informative": 2, "mismatches": 1})
    with pytest.warns(CorpusWarning, match="the cut at --mismatches 1 .* alpha is only 0.2"):
        model.fit(SEQUENCES, LABELS)


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["svm", "kda"])
def test_a_cluster_gives_the_bits_that_threads_do(tmp_path, monkeypatch, old, new, learner):
    monkeypatch.setattr("dask_sk.sequences.indexing._SEGMENT_BITS", (7, 8, 8))
    how = {"gram": "implicit", "tile_size": 7, "learner": learner, **COUNTS}

    def trained(name):
        result = dask_sk.train(old, model=tmp_path / name / "model", **how)
        dask_sk.predict(tmp_path / name / "model", new, output=tmp_path / name / "out.csv")
        assert result["segments_computed"] > 2
        return bytes_of(tmp_path / name)

    expected = trained("threads")
    with local_cluster(n_workers=2, threads_per_worker=1) as cluster, distributed.Client(cluster):
        assert trained("cluster") == expected
