"""Folders of tables, as Spark, Hive, dask and Hugging Face's datasets write them."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture
def part(write):
    def part(name, **columns):
        path, table = write(name, ""), pa.table({k: [v] for k, v in columns.items()})
        if name.endswith(".arrow"):
            with pa.ipc.new_stream(path, table.schema) as writer:
                writer.write_table(table)
        else:
            pq.write_table(table, path)
        return path

    return part


@pytest.mark.parametrize("given", ["", "**/*.parquet"])
def test_a_folder_from_spark(given, part, write, read, tmp_path):
    part("label=007/shop=a%2Fb/part-0.snappy.parquet", text="good")
    part("label=__HIVE_DEFAULT_PARTITION__/shop=c/part-0.snappy.parquet", text="new")
    part("_temporary/0/label=neg/part-0.parquet", text="unfinished")
    for name in ("_SUCCESS", "_committed_1", "label=007/_started_1", "_spark_metadata/0"):
        write(name, "{}")
    records = read(tmp_path / given, labels="optional", domain_column="shop").records
    assert [(r.text, r.label, r.domain) for r in records] == [
        ("good", "007", "a/b"),
        ("new", None, "c"),
    ]


def test_a_file_s_own_label_is_kept_beside_a_folder_s(part, read, refusal):
    assert read(part("label=x/a.parquet", text="good", label="pos")).pairs == [("good", "pos")]
    path = part("category=books/a.parquet", text="good", sentiment="pos")
    assert "several columns that could be the label" in refusal(path)
    assert read(path, label_column="category").pairs == [("good", "books")]


@pytest.mark.parametrize("given", ["", "part*"])
def test_parts_are_read_in_the_order_of_their_numbers(given, part, read, tmp_path):
    for number in range(12):
        part(f"part.{number}.parquet", text=str(number))
    assert read(tmp_path / given, labels="ignored").texts == list(map(str, range(12)))


@pytest.mark.parametrize("given", ["", "*/*.parquet", "day=1", "day=1/part-0.parquet"])
@pytest.mark.parametrize(
    "log",
    [
        ["_delta_log/00.json", "_delta_log/01.json"],
        ["_delta_log/10.json"],
        ["_delta_log/10.checkpoint.parquet"],
        [".hoodie/hoodie.properties"],
    ],
)
def test_a_table_with_a_history_is_refused(given, log, part, write, refusal, tmp_path):
    part("day=1/part-0.parquet", text="deleted", label="pos")
    for name in log:
        write(name, "{}")
    assert "table with a history" in refusal(tmp_path / given.replace("*/", "day*/"))


def test_a_delta_table_s_first_version_is_read(part, write, read, tmp_path):
    part("part-0.parquet", text="good", label="pos")
    write("_delta_log/00000000000000000000.json", "{}")
    assert read(tmp_path).pairs == [("good", "pos")]


@pytest.mark.parametrize(
    "name", ["{}/0.parquet", "data/{}-00000-of-00001.parquet", "split={}/0.parquet", "a_{}.arrow"]
)
@pytest.mark.parametrize("given", ["", "**/*.*"])
def test_splits_are_not_merged(name, given, part, read, refusal, tmp_path):
    paths = [part(name.format(split), text=split, label="pos") for split in ("train", "test")]
    assert "'test', 'train', which are splits" in refusal(tmp_path / given)
    assert read(*paths).texts == ["train", "test"]
    assert read(tmp_path / given, labels="ignored").texts == ["test", "train"]
    if "=" in name:
        assert read(tmp_path / given, where="split=train").texts == ["train"]


def test_a_class_label_has_its_names_and_minus_one_is_none(read, tmp_path):
    names = {"names": ["neg", "pos"], "_type": "ClassLabel"}
    features = {"label": names, "tags": {"feature": names, "_type": "Sequence"}}
    table = pa.table({"text": ["a", "b", "c"], "label": [1, -1, 0], "tags": [[0, 1], [], [1]]})
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(table.replace_schema_metadata(about), path := tmp_path / "a.parquet")
    assert read(path).pairs == [("a", "pos"), ("c", "neg")]
    assert read(path, literal_labels=True).pairs == [("a", "1"), ("c", "0")]
    several = read(path, task="multilabel", label_column="tags").pairs
    assert several == [("a", ("neg", "pos")), ("b", ()), ("c", ("pos",))]


def test_a_folder_from_save_to_disk(part, write, read, refusal, tmp_path):
    write("dataset_dict.json", '{"splits": ["train", "test"]}')
    for split in ("train", "test"):
        part(f"{split}/data-00000-of-00001.arrow", text=split, label=1)
        part(f"{split}/cache-0a1b.arrow", text="mapped", label=1)
        for name in ("state.json", "dataset_info.json"):
            write(f"{split}/{name}", "{}")
    assert read(tmp_path / "train").pairs == [("train", "1")]
    assert "splits of a corpus" in refusal(tmp_path)
