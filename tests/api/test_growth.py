"""The implicit form in a store: appends, earlier solutions, damage, and the tolerance."""

from functools import partial

import numpy as np
import pytest
import reference
from corpora import make_reviews, texts_and_labels, write_csv

import dask_sk
from dask_sk import DamagedError, InputError, StringKernelKDA, string_kernel
from dask_sk.jobs.forms import indexing, tiles
from dask_sk.storage.bundles import read_pieces, write_bundle
from dask_sk.storage.store import Store

NEW = texts_and_labels(40, seed=9)[0]


@pytest.fixture
def train(tmp_path):
    options = {"model": tmp_path / "model", "preset": "paper", "gram": "implicit", "tile_size": 100}
    return partial(dask_sk.train, store=tmp_path / "store", **options)


def scores(tmp_path):
    return dask_sk.load_model(tmp_path / "model").decision_function(NEW)


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_an_append_indexes_only_the_new_documents(monkeypatch, tmp_path, train, classes):
    old, new = make_reviews(900), make_reviews(6, classes, seed=1)
    files = [write_csv(tmp_path / f"{len(rows)}.csv", rows) for rows in (old, new)]
    cold, indexed, grow = train(files, store=None), [], indexing.prefix_trees
    expected = scores(tmp_path)
    train(files[0])
    monkeypatch.setattr(indexing, "prefix_trees", lambda *a: indexed.append(a[0]) or grow(*a))
    added = dask_sk.kernel(files[1], store=tmp_path / "store", append=True, gram="implicit")
    warm = train(files)
    assert [len(text.lengths) for text in indexed] == [6]
    assert (added["segments_computed"], added["segments_reused"]) == (1, 1)
    assert (warm["segments_computed"], warm["shards_computed"]) == (0, 0)
    assert "counts" not in dask_sk.status(tmp_path / "store")["sections"]
    assert dask_sk.verify(tmp_path / "store")["ok"]
    np.testing.assert_allclose(scores(tmp_path), expected, atol=1e-6)
    assert warm["passes"] != cold["passes"], "it starts from the earlier solution"


@pytest.mark.slow
def test_tiles_and_an_index_grow_together(cli, tmp_path, train, reviews):
    more, store = write_csv(tmp_path / "more.csv", make_reviews(9, seed=1)), tmp_path / "store"
    train(reviews)
    ran = cli("kernel", more, "--store", store, "--append")
    assert (ran.status, "This adds tiles" in ran.err) == (0, True)
    assert dask_sk.open_kernel(store).shape == (249, 249)
    assert train([reviews, more])["segments_reused"] == 1
    with pytest.raises(InputError, match="holds tiles, which grow with it"):
        dask_sk.kernel(more, store=store, append=True, gram="implicit")
    with pytest.raises(InputError, match="stored as tiles"):
        dask_sk.kernel(more, store=tmp_path / "other", against=reviews, gram="implicit")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "lost"), [("trees/**/bytes", (1, 0)), ("forests/**/postings", (0, 1))]
)
def test_damage_to_the_index_is_found_and_repaired(tmp_path, train, reviews, part, lost):
    train(reviews)
    chunk = next((tmp_path / "store").glob(f"{part}/c.0"))
    chunk.write_bytes((whole := chunk.read_bytes())[::-1])
    assert len(dask_sk.verify(tmp_path / "store")["damaged"]) == 1
    result = train(reviews)
    assert (result["segments_computed"], result["shards_computed"]) == lost
    assert chunk.read_bytes() == whole


@pytest.mark.parametrize("place", ["folder", "memory://bundles"])
def test_pieces_of_a_bundle_are_checked_alone(tmp_path, place):
    store, values = Store.at(tmp_path if place == "folder" else place), np.arange(10, dtype="u4")
    for key in "ab":
        write_bundle(store, key, values, np.array([0, 2, 2, 7, 10]))
    data, edges = read_pieces(store, "ab", range(1, 3), "u4")
    assert (data.tolist(), edges.tolist()) == ([2, 3, 4, 5, 6] * 2, [[0, 0, 5], [5, 5, 10]])
    chunk = store.folder.read("b/bytes/c.0")
    for damaged in (chunk[:30], np.append(chunk[:30], ~chunk[30:])):
        store.folder.write("b/bytes/c.0", damaged)
        assert read_pieces(store, "b", range(3), "u4")[0].tolist() == list(range(7))
        with pytest.raises(DamagedError, match="b/bytes"):
            read_pieces(store, "b", range(3, 4), "u4")


@pytest.mark.slow
def test_tiles_are_stored_but_not_reread_where_the_index_is_quicker(monkeypatch, tmp_path, train):
    rows = make_reviews(900)
    monkeypatch.setattr(tiles, "multiply_tile", lambda *_: pytest.fail("a tile was multiplied"))
    result = train(write_csv(tmp_path / "in.csv", rows), gram="tiles", tile_size=500)
    assert (result["gram"], result["tiles_reduced"]) == ("tiles", 3)
    texts, labels, _ = zip(*rows, strict=True)
    kernel = dask_sk.open_kernel(tmp_path / "store").compute().astype(float)
    expected = reference.decisions(kernel, labels, string_kernel(NEW, texts))
    np.testing.assert_allclose(scores(tmp_path), expected, atol=1e-6)


@pytest.mark.slow
def test_scores_are_right_to_the_tolerance_and_a_looser_one_takes_fewer_passes(tmp_path, train):
    rows, passes = make_reviews(2100, noise=0.5), []
    texts, labels, _ = zip(*rows, strict=True)
    expected = reference.decisions(string_kernel(texts), labels, string_kernel(NEW, texts))
    for tolerance in (1e-2, None, 1e-6):
        passes.append(train(write_csv(tmp_path / "in.csv", rows), tolerance=tolerance)["passes"])
        assert np.abs(scores(tmp_path) - expected).max() < (tolerance or 1e-4) * np.ptp(expected)
        assert dask_sk.load_model(tmp_path / "model").tolerance == tolerance
    assert passes[0] < passes[1] < passes[2]


@pytest.mark.parametrize("tolerance", [0, 1, -1e-4, "tight", float("nan"), 1e-20])
def test_a_tolerance_that_cannot_be_met_is_refused(tolerance):
    with pytest.raises(InputError, match=r"tolerance is .* such as 1e-4"):
        StringKernelKDA(tolerance=tolerance).fit(NEW, [0, 1] * 20)


def test_small_segments_and_many_parts_give_the_same_model(monkeypatch):
    texts, labels = texts_and_labels(150, 4)
    model = StringKernelKDA("intersection", (2, 8), weighting="nb", tile_size=10, max_features=900)
    expected, phrases = model.fit(texts, labels).decision_function(NEW), model.phrases_
    monkeypatch.setattr(indexing, "_SEGMENT_BITS", [11])
    monkeypatch.setattr("dask_sk.jobs.training.sorting._PART_BYTES", 9000)
    np.testing.assert_allclose(model.fit(texts, labels).decision_function(NEW), expected, atol=1e-6)
    assert [each[0] for each in model.phrases_.values()] == [each[0] for each in phrases.values()]
