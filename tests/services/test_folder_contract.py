"""Folders and arrays behave alike on a disk and on S3."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
import zarr
from corpora import texts_and_labels
from services.s3 import PASSWORD, USER

from dask_sk import StringKernelKDA, load_model
from dask_sk.errors import DamagedError, InputError
from dask_sk.inference import FeatureMap
from dask_sk.inference.text import Preparation
from dask_sk.storage.arrays import is_whole, read_array, write_array
from dask_sk.storage.folder import Folder
from dask_sk.storage.groups import arrays_among
from dask_sk.storage.manifest import Manifest, change_manifest, read_manifest
from dask_sk.storage.store import Partition, Store
from dask_sk.storage.tiles import StoredCounts, counted_ns

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(place):
    return Folder.at(f"{place}/folder/")


def test_models_that_are_saved_at_once_leave_one_that_is_whole(folder):
    models = [StringKernelKDA().fit(*texts_and_labels(20, seed=seed % 2)) for seed in range(3)]
    scores = [model.decision_function(["a superb story"])[0] for model in models]

    def save_and_load(model):
        together.wait(60)
        model.save(folder.url)
        return load_model(folder.url).decision_function(["a superb story"])[0]

    together = Barrier(len(models))
    with ThreadPoolExecutor(len(models)) as pool:
        for _ in range(20 if folder.is_local else 3):
            assert set(pool.map(save_and_load, models)) <= set(scores)
    assert len(arrays_among(folder.sizes())) == 2 * 4, "a part for each n, and no other"


def test_a_new_folder_is_empty(folder):
    folder.check_writable()
    folder.remove("absent")
    assert (folder.read("absent"), folder.names(), folder.sizes()) == (None, set(), {})


def test_files_are_replaced_and_listed(folder):
    for key, data in [("a", b"first"), ("a", b"2nd"), ("b/c/d", b""), (".hidden", b"x")]:
        folder.write(key, data)
    assert (folder.read("a").tobytes(), folder.read("b/c/d").tobytes()) == (b"2nd", b"")
    assert folder.names() == {"a", "b"}
    assert folder.sizes() == {"a": 3, "b/c/d": 0, ".hidden": 1}
    assert folder.child("b").sizes() == {"c/d": 0}


@pytest.mark.parametrize("name", ["run", "run[1]", "run*", "a b+c%20", "리뷰"])
def test_a_folder_is_apart_from_those_with_like_names(folder, name):
    for each in (name, "run1", f"{name}2"):
        folder.write(f"{each}/file", b"x")
    assert folder.child(name).sizes() == {"file": 1}
    folder.remove(name)
    assert set(folder.sizes()) == {"run1/file", f"{name}2/file"}


def test_part_of_a_file_is_read_or_found_missing(folder):
    folder.write("file", b"abcdef")
    target = np.zeros(3, np.uint8)
    assert (folder.read_into("file", 2, target), target.tobytes()) == (True, b"cde")
    assert not folder.read_into("file", 4, target)
    assert not folder.read_into("absent", 0, target)


def test_a_file_is_not_a_folder(folder):
    folder.write("file", b"x")
    with pytest.raises(InputError, match="is a file"):
        folder.child("file").names()


def test_a_folder_travels_without_credentials(folder):
    folder.write("file", b"x")
    sent = pickle.dumps(folder)
    assert USER.encode() not in sent
    assert PASSWORD.encode() not in sent
    assert pickle.loads(sent).read("file").tobytes() == b"x"


@pytest.mark.parametrize("compress", [False, True])
def test_arrays_come_back_and_open_in_zarr(folder, compress):
    arrays = [np.arange(12, dtype="u2").reshape(3, 4), np.zeros(5, "f4"), np.empty(0, "u8")]
    for number, values in enumerate(arrays):
        write_array(folder, f"{number}", values, compress)
        np.testing.assert_array_equal(read_array(folder, f"{number}"), values, strict=True)
    np.testing.assert_array_equal(zarr.open_array(f"{folder}/0", mode="r")[...], arrays[0])


@pytest.mark.parametrize("file", ["array/c.0", "array/zarr.json"])
@pytest.mark.parametrize("harm", ["delete", "truncate", "flip"])
def test_a_harmed_array_is_never_read(folder, file, harm):
    write_array(folder, "array", np.arange(100))
    data = folder.read(file)
    data[len(data) // 2] ^= 1
    if harm == "delete":
        folder.remove(file)
    else:
        folder.write(file, data if harm == "flip" else data[:20])
    assert not is_whole(folder, "array")
    with pytest.raises(DamagedError, match="array"):
        read_array(folder, "array")


def test_concurrent_manifest_updates_are_all_kept(folder):
    store, writers = Store(folder), 6
    empty = Manifest(Preparation(), 10, (Partition(0, 0, 0, 10, 100, "digest"),))
    together = Barrier(writers)

    def ask(writer):
        for n in (writer + 1, writer + 1 + writers):
            asked = [StoredCounts(FeatureMap(ngrams=(n, n)), empty.partitions)]
            together.wait(60)
            change_manifest(store, lambda old, asked=asked: (old or empty).asking(asked))

    with ThreadPoolExecutor(writers) as pool:
        list(pool.map(ask, range(writers)))
    assert counted_ns(read_manifest(store).kernels, "presence") == set(range(1, 2 * writers + 1))


@pytest.mark.parametrize("first", [None, b"0"])
def test_an_overtaken_update_on_s3_starts_again(bucket, first):
    folder, seen = Folder.at(bucket), []
    if first:
        folder.write("file", first)

    def change(old):
        if not seen:
            folder.write("file", b"theirs")
        seen.append(old)
        return (old or b"") + b" ours"

    folder.update("file", change)
    assert seen == [first, b"theirs"]
    assert folder.read("file").tobytes() == b"theirs ours"
