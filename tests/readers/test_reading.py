import io
import random
import subprocess
import sys
import tracemalloc
from collections import Counter

import fsspec
import pytest

from dask_sk.api.functions import read_corpus
from dask_sk.errors import InputError, MissingFileError
from dask_sk.readers import Reading, ReadOptions, Record
from dask_sk.readers.sampling import share_out

CSV = "text,label\ngood,pos\nbad,neg\n"
TABS = "good\tfilm\nbad\tfilm\ndull\tbook\nfine\tfilm\n"


@pytest.fixture
def sorted_file(write):
    rows = (f"t{n},{'a' if n < 80 else 'b'},{'xy'[n % 2]}\n" for n in range(100))
    return write("sorted.csv", "text,label,shop\n" + "".join(rows))


def test_a_record_has_every_column(write):
    path = write("a.csv", "key,title,text,label,shop,user\nk1,T,Body, pos ,north,u1\n")
    records = read_corpus(
        path,
        text_column=["title", "text"],
        id_column="key",
        domain_column="shop",
        group_column="user",
    )
    assert list(records) == [Record("T Body", "pos", "k1", "north", "u1")]


def test_ratings(write, read, refusal):
    path = write("a.csv", "text;stars\na;5\nb;3.0\nc;2,5\nd;\ne;4 stars\n")
    result = read(path, rating_column="stars")
    assert result.pairs == [("a", "positive"), ("c", "negative"), ("e", "positive")]
    assert sum(result.report.skipped.values()) == 2
    assert ("b", "neutral") in read(path, rating_column="stars", keep_neutral=True).pairs
    assert read(path, rating_column="stars", labels="ignored").report.documents == 5
    assert "--rating-column" in refusal(path)
    assert "'8'" in refusal(write("b.csv", "text,stars\na,8\n"), rating_column="stars")


def test_a_limit_takes_the_first_documents(sorted_file, read):
    assert read(sorted_file, limit=10).texts == [f"t{n}" for n in range(10)]


def test_a_sample_is_stratified_seeded_and_in_order(sorted_file, read):
    first, again, other = (
        read(sorted_file, sample=20, seed=seed, domain_column="shop") for seed in (0, 0, 1)
    )
    strata = Counter((record.label, record.domain) for record in first.records)
    assert strata == {("a", "x"): 8, ("a", "y"): 8, ("b", "x"): 2, ("b", "y"): 2}
    assert first.records == again.records != other.records
    assert first.texts == [f"t{n}" for n in sorted(map(int, first.ids))]
    assert read(sorted_file, sample=1000).report.documents == 100


@pytest.mark.parametrize("seed", range(30))
def test_shares_add_up_and_leave_no_label_out(seed):
    rng = random.Random(seed)
    sizes = {(str(n), None): rng.choice([1, 2, 30, 900]) for n in range(rng.randint(1, 6))}
    wanted = rng.randint(1, 40)
    shares = share_out(sizes, wanted)
    assert sum(shares.values()) == min(wanted, sum(sizes.values()))
    assert all(int(wanted >= len(sizes)) <= shares[key] <= sizes[key] for key in sizes)


def test_a_second_pass_gives_the_same_records_and_report(sorted_file):
    reading = Reading([sorted_file], ReadOptions(), "required")
    assert (list(reading), reading.report) == (list(reading), reading.report)


@pytest.mark.parametrize(
    ("content", "texts"),
    [(CSV, ["good", "bad"]), ("a\n\nb", ["a", "", "b"]), (TABS, TABS.splitlines())],
)
def test_standard_input(content, texts, monkeypatch, read):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert read("-", labels="ignored").texts == texts


def test_urls(read, tmp_path):
    root = f"memory://{tmp_path.name}"
    for name, content in {"a.csv": CSV, "f/pos/1.txt": "good", "f/neg/2.txt": "bad"}.items():
        with fsspec.open(f"{root}/{name}", "w") as file:
            file.write(content)
    assert read(f"{root}/*.csv").texts == ["good", "bad"]
    assert read(f"{root}/f/").ids == ["neg/2.txt", "pos/1.txt"]


def test_urls_that_cannot_be_opened(monkeypatch, refusal):
    assert "nowhere://a.csv" in refusal("nowhere://a.csv")

    def without_s3fs(url, **_):
        raise ImportError("Install s3fs")

    monkeypatch.setattr(fsspec.core, "url_to_fs", without_s3fs)
    assert "pip install s3fs" in refusal("s3://bucket/a.csv")


def test_a_path_that_exists_is_not_a_pattern(write, read):
    write("a1.csv", "text,label\nother,x\n")
    assert read(write("a[1].csv", CSV)).texts == ["good", "bad"]
    assert read(write("b[1]/a.csv", CSV).parent).texts == ["good", "bad"]


@pytest.mark.parametrize("name", ["missing.csv", "*.tsv"])
def test_every_path_is_checked_before_reading(name, write, tmp_path):
    with pytest.raises(MissingFileError, match=name.lstrip("*")):
        read_corpus(write("a.csv", CSV), tmp_path / name)


def test_an_unreadable_file_is_named(write, refusal, tmp_path):
    write("pos/1.txt", "good")
    (tmp_path / "pos/2.txt").symlink_to(tmp_path / "gone")
    assert "2.txt cannot be read" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"encoding": "utf-9"}, "--encoding"),
        ({"encoding": "hex"}, "--encoding"),
        ({"input_format": "xml"}, "--input-format"),
        ({"delimiter": "::"}, "--delimiter"),
        ({"limit": 0}, "--limit"),
        ({"sample": 1.5}, "--sample"),
        ({"limit": 1, "sample": 1}, "--sample"),
        ({"keep_neutral": True}, "--rating-column"),
        ({"label_column": "a", "rating_column": "b"}, "--rating-column"),
        ({"text_column": [""]}, "name"),
        ({"where": "split"}, "COLUMN=VALUE"),
        ({"where": "split!=test"}, "COLUMN=VALUE"),
        ({"skip_rows": "0"}, "--skip-rows"),
        ({"skip_rows": "3-2"}, "--skip-rows"),
        ({"skip_rows": "1-999999999999"}, "--skip-rows"),
        ({"task": "regress", "label_column": ["a", "b"]}, "--label-column once"),
    ],
)
def test_bad_options(options, named):
    with pytest.raises(InputError, match=named):
        ReadOptions(**options)


@pytest.mark.slow
def test_a_corpus_is_streamed_even_for_a_sample(write):
    path = write("a.csv", "text,label\n" + ("x" * 4000 + ",a\n") * 5000)
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_corpus(path, sample=4000)) == 4000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()


def test_importing_is_light():
    heavy = "{'pyarrow', 'openpyxl', 'ijson', 'pandas'}"
    code = f"import sys, dask_sk.readers; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_batches_span_small_files_and_hold_few_long_documents(write):
    paths = [write(f"{n}.csv", "text,label\nshort,a\nbrief,b\n") for n in range(3)]
    paths.append(write("long.csv", "text,label\n" + f"{'long ' * 120_000},a\n" * 4))
    batches = list(Reading(paths, ReadOptions(), "required").batches())
    assert ["".join(batch.ids) for batch in batches] == ["0", "12", "3456", "7", "8", "9"]
