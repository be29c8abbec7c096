"""Folders of tables, as Spark, Hive, dask and Hugging Face's datasets write them."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dask_sk import CorpusWarning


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


def test_a_file_s_own_label_is_kept_beside_a_folder_s(part, read):
    assert read(part("label=x/a.parquet", text="good", label="pos")).pairs == [("good", "pos")]
    path = part("category=books/a.parquet", text="good", sentiment="pos")
    with pytest.warns(CorpusWarning, match="'sentiment', 'category' the first is read"):
        assert read(path).pairs == [("good", "pos")]
    assert read(path, label_column="category").pairs == [("good", "books")]


@pytest.mark.parametrize("given", ["", "part*"])
def test_parts_are_read_in_the_order_of_their_numbers(given, part, read, tmp_path):
    for number in range(12):
        part(f"part.{number}.parquet", text=str(number))
    assert read(tmp_path / given, labels="ignored").texts == list(map(str, range(12)))


def test_a_delta_table_with_a_history_gets_a_warning(part, write, read, tmp_path):
    part("part-0.parquet", text="good", label="pos")
    write("_delta_log/00.json", "{}")
    assert read(tmp_path).pairs == [("good", "pos")]
    write("_delta_log/01.json", "{}")
    with pytest.warns(CorpusWarning, match="Delta table"):
        read(tmp_path)


def test_a_folder_from_save_to_disk(part, write, read, refusal, tmp_path):
    write("dataset_dict.json", '{"splits": ["train", "test"]}')
    for split in ("train", "test"):
        part(f"{split}/data-00000-of-00001.arrow", text=split, label=1)
        part(f"{split}/cache-0a1b.arrow", text="mapped", label=1)
        for name in ("state.json", "dataset_info.json"):
            write(f"{split}/{name}", "{}")
    assert read(tmp_path / "train").pairs == [("train", "1")]
    assert "splits of a corpus" in refusal(tmp_path)
