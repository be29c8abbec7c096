"""Stores, models and exports, as zarr, dask and xarray see them."""

import shutil
from pathlib import Path

import dask.array
import numpy as np
import pytest
import reference
import xarray
import zarr
from corpora import make_reviews, write_csv

import dask_sk

ROWS = make_reviews(50)
TEXTS = [row[0] for row in ROWS]
FORMAT_1 = Path(__file__).parents[1] / "fixtures/format-1"
# zarr remarks on manifest.json and model.json as it lists a group.
pytestmark = pytest.mark.filterwarnings("ignore:Object at .*json is not recognized")


@pytest.fixture
def store(tmp_path):
    """Its partitions have 20, 13 and 17 documents."""
    options = {"store": tmp_path / "store", "ngrams": "5-6", "tile_size": 20}
    dask_sk.kernel(write_csv(tmp_path / "a.csv", ROWS[:33]), **options)
    dask_sk.kernel(write_csv(tmp_path / "b.csv", ROWS[33:]), append=True, **options)
    return options["store"]


def assert_is_a_hierarchy(folder):
    members = dict(zarr.open(folder, mode="r").members(max_depth=None))
    arrays = {key for key, each in members.items() if isinstance(each, zarr.Array) and each.size}
    assert arrays == {str(chunk.parent.relative_to(folder)) for chunk in folder.rglob("c.0*")}


def test_every_array_is_reached_from_the_top(store, tmp_path):
    dask_sk.train(tmp_path / "[ab].csv", store=store, model=tmp_path / "model", ngrams="5-6")
    for folder in (store, tmp_path / "model"):
        assert_is_a_hierarchy(folder)
    for section, ngrams in {"kernels": (5, 6), "counts": (5, 5)}.items():
        key = min((store / section).rglob("c.0.0")).parent.relative_to(store)
        expected = reference.kernel(TEXTS[:20], None, "presence", ngrams, section == "kernels")
        np.testing.assert_allclose(dask.array.from_zarr(store, str(key)), expected, atol=1e-7)
    assert dask_sk.verify(store)["ok"]


def test_format_1_survives_zarr_and_becomes_a_hierarchy_with_its_next_job(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "fixture")
    places = {name: folder / name for name in ("store", "model")}
    for each in places.values():
        zarr.open(each)
    dask_sk.train(folder / "corpus.json", kernel="spectrum", ngrams="3-4", **places)
    for each in places.values():
        assert_is_a_hierarchy(each)
    assert dask_sk.verify(places["store"])["ok"]


@pytest.mark.parametrize("normalize", [True, False])
def test_an_export_is_one_ordinary_array(store, tmp_path, normalize):
    output = tmp_path / "all.zarr/kernel"
    dask_sk.export(store, format="zarr", output=output, normalize=normalize)
    expected = reference.kernel(TEXTS, None, "presence", (5, 6), normalize)
    labelled = xarray.open_zarr(output.parent, consolidated=False)["kernel"]
    for opened in (zarr.open(output, mode="r")[...], dask.array.from_zarr(output), labelled):
        np.testing.assert_allclose(opened, expected, atol=1e-7)
    assert (labelled.dims, zarr.open(output).chunks) == (("row", "column"), (20, 20))


@pytest.mark.slow
def test_an_export_replaces_only_another_and_only_when_it_is_whole(cli, store, tmp_path):
    def export(source, output):
        return cli("export", source, "--format", "zarr", "--output", output).status

    small, output = tmp_path / "small", tmp_path / "kernel.zarr"
    dask_sk.kernel(tmp_path / "b.csv", against=tmp_path / "a.csv", store=small)
    assert (export(store, output), export(small, output)) == (0, 0)
    assert len(list(output.glob("c/*/*"))) == 1
    next(store.glob("kernels/**/c.0.0")).unlink()
    assert export(store, output) == 1
    np.testing.assert_allclose(
        zarr.open(output)[...], reference.kernel(TEXTS[33:], TEXTS[:33]), 1e-6
    )
    zarr.create_array(tmp_path / "mine.zarr", data=np.ones(3))
    for refused in (tmp_path / "mine.zarr", tmp_path, tmp_path / "a.csv", small / "k.zarr", "-"):
        assert export(small, refused) == 2
