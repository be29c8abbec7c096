"""The commands behave alike with their inputs, stores, models and outputs on a disk and on S3."""

import csv
import io

import numpy as np
import pytest
from corpora import make_reviews, write_csv
from services.s3 import PASSWORD, USER

from dask_sk import StringKernelKDA, load_model, open_kernel, read_corpus, string_kernel
from dask_sk.errors import DamagedError
from dask_sk.storage.folder import Folder

ROWS = make_reviews(60)
TEXTS, LABELS, _ = map(list, zip(*ROWS, strict=True))
SMALL = ["--ngrams", "4-5", "--tile-size", 20, "--json"]

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(place, tmp_path):
    """The place, holding the corpus in two files."""
    folder = Folder.at(place)
    for name, rows in [("a.csv", ROWS[:40]), ("b.csv", ROWS[40:])]:
        folder.write(f"in/{name}", write_csv(tmp_path / name, rows).read_bytes())
    return folder


def test_a_file_that_is_added_between_two_readings_is_read(folder):
    for given in (f"{folder}/in", f"{folder}/in/*.csv"):
        before = len(list(read_corpus(given)))
        folder.write(f"in/{before}.csv", b"text\nnew\n")
        assert [record.text for record in read_corpus(given)].count("new") == before - 59


def test_a_kernel_is_stored_appended_to_and_exported(cli, folder):
    store = f"{folder}/store"
    first = cli("kernel", f"{folder}/in/a.csv", "--store", store, *SMALL).json
    append = ["kernel", f"{folder}/in/b.csv", "--store", store, "--append", "--json"]
    runs = [first, cli(*append).json, cli(*append).json]
    assert [(run["documents"], run["tiles_computed"]) for run in runs] == [
        (40, 6),
        (60, 6),
        (60, 0),
    ]

    status = cli("status", store, "--json").json
    assert (status["documents"], status["complete"]) == (60, True)
    assert status["bytes"] == sum(folder.child("store").sizes().values())
    assert cli("verify", store, "--json").json["ok"]

    assert cli("export", store, "--format", "npy", "--output", f"{folder}/out/k.npy").status == 0
    exported = np.load(io.BytesIO(folder.read("out/k.npy")))
    np.testing.assert_allclose(exported, string_kernel(TEXTS, ngram_range=(4, 5)), atol=1e-6)
    np.testing.assert_array_equal(open_kernel(store).compute(), exported)


@pytest.mark.parametrize("gram", ["tiles", "implicit"])
def test_a_model_predicts_without_its_store_and_neither_holds_a_secret(cli, folder, gram):
    store, model = f"{folder}/store", f"{folder}/model"
    train = ["train", f"{folder}/in/*.csv", "--store", store, "--model", model, "--gram", gram]
    assert cli(*train, "--preset", "paper", *SMALL).json["documents"] == 60
    assert all(
        key.startswith(("solution-", "zarr.json")) for key in folder.child("store/work").sizes()
    )
    for key in folder.sizes():
        data = folder.read(key).tobytes()
        assert USER.encode() not in data
        assert PASSWORD.encode() not in data

    folder.remove("store")
    assert cli("predict", model, f"{folder}/in/b.csv", "--output", f"{folder}/p.csv").status == 0
    rows = list(csv.DictReader(io.StringIO(folder.read("p.csv").tobytes().decode())))
    expected = StringKernelKDA(ngram_range=(4, 5)).fit(TEXTS, LABELS)
    assert [row["label"] for row in rows] == list(expected.predict(TEXTS[40:]))
    scores = load_model(model).decision_function(TEXTS)
    np.testing.assert_allclose(scores, expected.decision_function(TEXTS), atol=1e-4)


def test_shards_are_filtered_into_a_folder_once(cli, folder, two_classes):
    words = ["predict", two_classes, f"{folder}/in", "--only", "pos", "--keep-columns", "all"]

    def written():
        return cli(*words, "--output", f"{folder}/out", "--json").json["shards"]["written"]

    assert [written(), written()] == [2, 0]
    answers = zip(TEXTS, load_model(two_classes).predict(TEXTS), strict=True)
    liked = [text for text, answer in answers if answer == "pos"]
    assert [record.text for record in read_corpus(f"{folder}/out")] == liked
    folder.write("in/a.csv", folder.read("in/a.csv").tobytes().replace(b"books", b"cooks"))
    assert written() == 1
    folder.remove("out/b.csv")
    assert written() == 1
    for output in (f"{folder}/in", f"{folder}/in/out", folder.url):
        assert "which is an input" in cli(*words, "--output", output).err


def test_a_corpus_is_searched_and_deduplicated(cli, folder):
    words = ["similar", f"{folder}/in", f"{folder}/in/a.csv", "--store", f"{folder}/store"]
    assert cli(*words, "--output", f"{folder}/pairs.parquet", "--json").json["written"] == 40
    assert cli(*words, "--deduplicate", "--output", f"{folder}/kept.csv").status == 0
    assert [record.text for record in read_corpus(f"{folder}/kept.csv")] == TEXTS
    assert "would replace" in cli(*words, "--output", f"{folder}/in/b.csv").err


def test_rows_to_label_are_suggested(cli, folder, two_classes):
    folder.write("pool.txt", "\n".join(TEXTS).encode())
    words = [two_classes, f"{folder}/pool.txt", "--count", 5, "--output", f"{folder}/next.csv"]
    chosen = cli("suggest", *words, "--json").json["ids"]
    texts = [record.text for record in read_corpus(f"{folder}/next.csv")]
    assert (len(texts), texts) == (5, [TEXTS[int(each)] for each in chosen])


def test_missing_and_damaged_chunks_are_found_and_recomputed(cli, folder):
    store = folder.child("store")
    command = ["kernel", f"{folder}/in/a.csv", "--store", store, *SMALL]
    assert cli(*command).status == 0
    before = open_kernel(store.url, normalize=False).compute()
    chunks = sorted(key for key in store.sizes() if key.startswith("counts") and "/c." in key)
    store.remove(chunks[0])
    store.write(chunks[1], store.read(chunks[1]) ^ 1)

    assert cli("verify", store).status == 1
    with pytest.raises(DamagedError):
        open_kernel(store.url, normalize=False).compute()
    assert cli(*command).json["tiles_computed"] == 2
    assert cli("verify", store).status == 0
    np.testing.assert_array_equal(open_kernel(store.url, normalize=False).compute(), before)


def test_a_folder_of_other_files_is_left_alone(cli, folder):
    before = folder.sizes()
    for command, option in [("kernel", "--store"), ("train", "--model")]:
        ran = cli(command, f"{folder}/in/a.csv", option, f"{folder}/in")
        assert (ran.status, "holds other files" in ran.err) == (2, True)
    assert folder.sizes() == before


def test_an_output_never_replaces_an_input(cli, folder):
    source, model = f"{folder}/in/a.csv", f"{folder}/model"
    assert cli("train", source, "--model", model, *SMALL).status == 0
    before = folder.sizes()
    for output in (source, f"{model}/model.json"):
        ran = cli("predict", model, source, "--output", output)
        assert (ran.status, "would replace" in ran.err) == (2, True)
    assert folder.sizes() == before
