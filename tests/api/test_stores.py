import json
import shutil
from collections import namedtuple
from unittest.mock import Mock

import distributed
import numpy as np
import pytest
import reference
from corpora import make_reviews, write_csv
from hypothesis import given, settings
from hypothesis import strategies as st

import dask_sk
from dask_sk import DamagedError, InputError, PlanError, open_kernel, string_kernel
from dask_sk.inference.sealed import seal, unseal
from dask_sk.inference.text import PARTITION_CHARACTERS, bounds

ROWS = make_reviews(50)
TEXTS = [row[0] for row in ROWS]


@pytest.fixture
def corpus(tmp_path):
    return write_csv(tmp_path / "corpus.csv", ROWS)


@pytest.fixture
def store(tmp_path, corpus):
    """Three partitions, so six tiles for each of two n."""
    dask_sk.kernel(corpus, store=tmp_path / "store", ngrams="5-6", tile_size=20)
    return tmp_path / "store"


def work(result):
    return result["tiles_computed"], result["tiles_reused"], result["tiles_reduced"]


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")
@settings(max_examples=15)
@given(
    texts=st.lists(st.text("ab 漢😀", max_size=20), max_size=8),
    tile_size=st.integers(2, 10),
    kernel=st.sampled_from(reference.KERNELS),
)
def test_any_tile_size_gives_the_reference(tmp_path_factory, texts, tile_size, kernel):
    folder, texts = tmp_path_factory.mktemp("any"), [*texts, "abab"]
    (folder / "in.json").write_text(json.dumps([{"text": t, "label": "x"} for t in texts]))
    store = folder / "store"
    dask_sk.kernel(
        folder / "in.json", store=store, kernel=kernel, ngrams="1-2", tile_size=tile_size
    )
    counts = open_kernel(store, kernel=kernel, normalize=False).compute()
    np.testing.assert_array_equal(counts, reference.kernel(texts, None, kernel, (1, 2), False))
    normalised = open_kernel(store, kernel=kernel).compute()
    np.testing.assert_allclose(normalised, reference.kernel(texts, None, kernel, (1, 2)), atol=1e-7)


def test_only_what_is_new_is_computed(corpus, store):
    assert work(dask_sk.kernel(corpus, store=store, ngrams="5-6")) == (0, 12, 0)
    assert work(dask_sk.kernel(corpus, store=store, ngrams="6")) == (0, 6, 6)
    assert work(dask_sk.kernel(corpus, store=store, ngrams="5-7")) == (6, 12, 6)
    both = ["presence", "spectrum"]
    assert work(dask_sk.kernel(corpus, store=store, ngrams="5-6", kernel=both)) == (12, 12, 6)
    for ngrams in [(5, 5), (6, 7), (5, 7)]:
        expected = reference.kernel(TEXTS, ngrams=ngrams)
        np.testing.assert_allclose(open_kernel(store, ngram_range=ngrams), expected, atol=1e-7)
    with pytest.raises(InputError, match="no tiles for presence 4-6"):
        open_kernel(store, ngram_range=(4, 6))


@pytest.mark.slow
def test_appending_computes_only_the_new_tiles_and_only_once(tmp_path, corpus, store):
    new = [*make_reviews(9, seed=5), ("a" * 70_000, "pos", "books")]
    dask_sk.kernel(corpus, store=store, ngrams="5", kernel="spectrum")
    more = write_csv(tmp_path / "more.csv", new)
    first, again = (dask_sk.kernel(more, store=store, append=True) for _ in range(2))
    assert (first["documents"], first["tiles_computed"]) == (60, 3 * 4)
    assert (again["documents"], again["tiles_computed"]) == (60, 0)
    texts = TEXTS + [row[0] for row in new]
    counts = open_kernel(store, kernel="spectrum", normalize=False).compute()
    np.testing.assert_array_equal(counts, reference.kernel(texts, None, "spectrum", (5, 5), False))
    np.testing.assert_allclose(
        open_kernel(store), reference.kernel(texts, ngrams=(5, 6)), atol=1e-7
    )
    for inputs in ([corpus], [corpus, more]):
        assert dask_sk.evaluate(inputs, store=store, ngrams="5-6", folds=2)["tiles_computed"] == 0


def test_a_long_document_shrinks_only_its_own_partition(tmp_path):
    lengths = np.array([10] * 30 + [PARTITION_CHARACTERS + 1] + [10] * 30)
    assert list(bounds(lengths, 20)) == [(0, 20), (20, 30), (30, 31), (31, 51), (51, 61)]


def test_a_test_by_train_kernel(tmp_path, corpus):
    rows = make_reviews(25, seed=3)
    test, store = write_csv(tmp_path / "test.csv", rows), tmp_path / "store"
    assert dask_sk.kernel(test, against=corpus, store=store, tile_size=20)["shape"] == [25, 50]
    expected = reference.kernel([row[0] for row in rows], TEXTS)
    np.testing.assert_allclose(open_kernel(store), expected, atol=1e-7)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS[:-1], {}, "another corpus"),
        (ROWS[::-1], {}, "some differ or are in another order"),
        ([("An edited review.", "neg", "books"), *ROWS[1:]], {}, "edited since"),
        (ROWS, {"lowercase": False}, "made without --no-lowercase"),
    ],
)
def test_another_corpus_is_refused_and_changes_nothing(corpus, store, rows, options, message):
    before = contents(store)
    with pytest.raises(InputError, match=message):
        dask_sk.kernel(write_csv(corpus, rows), store=store, **options)
    assert contents(store) == before


def test_paths_labels_and_case_are_no_part_of_the_identity(tmp_path, store):
    other = write_csv(tmp_path / "other.csv", [(text.upper(), "x") for text in TEXTS])
    assert work(dask_sk.kernel(other, store=store, ngrams="5-6", tile_size=7)) == (0, 12, 0)


def delete(chunk, _):
    chunk.unlink()


def truncate(chunk, chance):
    chunk.write_bytes(chunk.read_bytes()[: chance.integers(chunk.stat().st_size)])


def flip(chunk, chance):
    data = bytearray(chunk.read_bytes())
    data[chance.integers(len(data))] ^= 1 << chance.integers(8)
    chunk.write_bytes(data)


def swap(chunk, _):
    others = (each for each in chunk.parents[2].rglob(chunk.name) if each != chunk)
    shutil.copy(next(others), chunk)


@pytest.mark.slow
@pytest.mark.parametrize("damage", [delete, truncate, flip, swap])
@pytest.mark.parametrize(
    ("section", "lost"),
    [
        ("counts", (1, 11, 0)),
        ("kernels", (0, 12, 1)),
        ("index", (0, 12, 0)),
        ("partitions", (0, 12, 0)),
    ],
)
def test_damage_is_never_data_and_only_it_is_recomputed(corpus, store, damage, section, lost):
    chance, before = np.random.default_rng(len(section)), contents(store)
    damage(chance.choice(sorted((store / section).rglob("c.0*"))), chance)
    assert len(dask_sk.verify(store)["damaged"]) == 1
    if section in ("counts", "kernels"):
        with pytest.raises(DamagedError, match=section):
            open_kernel(store, normalize=section == "kernels").compute()
    assert work(dask_sk.kernel(corpus, store=store, ngrams="5-6")) == lost
    assert contents(store) == before
    assert dask_sk.verify(store)["ok"]


def test_status_and_verify_see_a_missing_tile(store):
    assert dask_sk.status(store)["complete"]
    assert dask_sk.status(store)["bytes"] == sum(map(len, contents(store).values()))
    shutil.rmtree(next((store / "kernels").rglob("c.0.0")).parent)
    assert not dask_sk.status(store)["complete"]
    assert len(dask_sk.verify(store)["missing"]) == 1


def test_a_damaged_manifest_is_reported_and_its_remedy_works(corpus, store):
    manifest = store / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"documents": 20', '"documents": 21'))
    with pytest.raises(DamagedError, match=r"manifest.json is damaged.*delete that file"):
        dask_sk.kernel(corpus, store=store)
    manifest.unlink()
    assert work(dask_sk.kernel(corpus, store=store, ngrams="5-6", tile_size=20)) == (0, 12, 0)


def test_a_newer_format_asks_for_an_upgrade(store):
    manifest = store / "manifest.json"
    manifest.write_bytes(seal({**unseal(manifest.read_bytes()), "format_version": 99}))
    with pytest.raises(InputError, match=r"format version 99.*Upgrade"):
        open_kernel(store)


def test_a_kernel_larger_than_the_disk_is_refused_with_its_size(monkeypatch, tmp_path, corpus):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(20_000))
    with pytest.raises(PlanError, match=r"needs [\d.]+ kB of disk.* has 20.0 kB free"):
        dask_sk.kernel(corpus, store=tmp_path / "store")
    assert not (tmp_path / "store").exists()


def test_a_job_past_the_memory_limit_is_refused_before_any_worker_starts(
    monkeypatch, tmp_path, corpus
):
    class StartedError(Exception):
        pass

    monkeypatch.setattr(distributed, "LocalCluster", Mock(side_effect=StartedError))
    novel = write_csv(tmp_path / "novel.csv", [("word " * 2_000_000, "pos")])
    with pytest.raises(PlanError, match=r"needs .* of memory .* limit is 500 MB. Raise"):
        dask_sk.kernel(novel, store=tmp_path / "store", memory_limit="500MB")
    assert not (tmp_path / "store").exists()
    with pytest.raises(StartedError):
        dask_sk.kernel(corpus, store=tmp_path / "store", memory_limit="500MB")


def test_a_document_past_the_limit_is_refused():
    with pytest.raises(InputError, match="limit is 20,000,000"):
        string_kernel(["a" * 20_000_001])


def test_auto_turns_to_the_implicit_form_when_the_kernel_outgrows_the_workers(tmp_path):
    corpus = write_csv(tmp_path / "corpus.csv", make_reviews(12_000))
    options = {"preset": "paper", "workers": 1}
    plans = [dask_sk.plan(corpus, memory_limit=size, **options) for size in ("4GB", "600MB")]
    assert [plan["gram"] for plan in plans] == ["tiles", "implicit"]
    assert "the workers can hold" in plans[1]["reason"]
    assert plans[1]["tile_size"] <= plans[0]["tile_size"]


def test_more_than_65_536_documents(tmp_path):
    texts = [f"{'good' if at % 2 else 'poor'} {at % 7}" for at in range(66_000)]
    texts[-2:] = ["zebras", "yachts"]
    model = dask_sk.StringKernelKDA(gram="implicit").fit(texts, np.arange(66_000) % 2)
    assert model.predict(["zebras", "yachts", "poor 3", "good 4"]).tolist() == [0, 1, 0, 1]
