"""A worksheet is read back with whatever options its corpus needed. All texts are model-written."""

import csv

import openpyxl
import pyarrow.parquet
import pytest
from corpora import read_csv, read_lines, write_csv, write_lines
from hypothesis import given
from hypothesis import strategies as st

from dask_sk import InputError
from dask_sk.readers import Reading, ReadOptions
from dask_sk.readers.examples import RecordPass
from dask_sk.readers.worksheets import guarded, unguarded
from dask_sk.reports.worksheet import Suggestion, check_worksheet, write_worksheet

TEXTS = [
    *("=SUM(A1:A9) is wrong", "+1 from me", "- a point", "@bank help", "  =padded", "\tindented"),
    *("'tis fine", "'=quoted", "007", "10/10", "1e5", "TRUE", 'she said "no", twice'),
    *("two\nlines", "three\r\nmore\rlines", "naïve café; ok", "the last is left blank"),
]
SUFFIXES = [".csv", ".tsv", ".jsonl", ".parquet", ".csv.gz"]


def blank(path, remembered=None, texts=TEXTS):
    suggestions = [Suggestion(["guess"] * len(texts), [0.5] * len(texts))] * 2
    ids = [f"r{at}" for at in range(len(texts))]
    write_worksheet(path, remembered or {}, ids, texts, suggestions, ["given"] * len(texts))
    return path


def fill(path, labels, column="label", encoding="utf-8", delimiter=None):
    """Give the first rows these labels."""
    own = "\t" if path.suffix == ".tsv" else ","
    if path.suffix in (".jsonl", ".parquet"):
        is_lines = path.suffix == ".jsonl"
        rows = read_lines(path) if is_lines else pyarrow.parquet.read_table(path).to_pylist()
    else:
        with open(path, newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file, delimiter=own))
    for row, label in zip(rows, labels, strict=False):
        assert not row[column]
        row[column] = label
    if path.suffix == ".jsonl":
        return write_lines(path, rows)
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
        return path
    with open(path, "w", newline="", encoding=encoding) as file:
        writer = csv.writer(file, delimiter=delimiter or own)
        writer.writerows([rows[0], *(row.values() for row in rows)])
    return path


def read(*paths, **options):
    return [record[:2] for record in Reading(paths, ReadOptions(**options), "required")]


LABELS = ["a", "b"] * 8
FILLED = list(zip(TEXTS, LABELS, strict=False))


@given(st.text("'=+-@ \t\r\n1e/a", max_size=5))
def test_a_guard_comes_off_again(text):
    assert unguarded(guarded(text)) == text


def test_no_text_is_left_for_a_spreadsheet_to_change(tmp_path):
    written = [row["text"] for row in read_csv(blank(tmp_path / "new.csv"))]
    assert written == [f"'{text}" for text in TEXTS[:12]] + TEXTS[12:]


@pytest.mark.parametrize("suffix", SUFFIXES[:4])
def test_the_filled_rows_come_back_as_they_were_typed(tmp_path, suffix):
    assert read(fill(blank(tmp_path / f"new{suffix}"), LABELS)) == FILLED


@pytest.mark.parametrize(("encoding", "delimiter"), [("utf-8-sig", ";"), ("utf-16", "\t")])
def test_a_spreadsheet_may_save_it_its_own_way(tmp_path, encoding, delimiter):
    assert read(fill(blank(tmp_path / "new.csv"), LABELS, "label", encoding, delimiter)) == FILLED


def test_it_may_be_saved_as_a_workbook(tmp_path):
    texts, book = [text for text in TEXTS if "\r" not in text], openpyxl.Workbook()
    rows = read_csv(fill(blank(tmp_path / "new.csv", texts=texts), LABELS))
    for row in [list(rows[0]), *(list(row.values()) for row in rows)]:
        book.active.append(row)
    book.save(tmp_path / "new.xlsx")
    assert read(tmp_path / "new.xlsx") == list(zip(texts, LABELS, strict=True))


def test_other_tables_keep_their_apostrophes(tmp_path):
    assert read(write_csv(tmp_path / "old.csv", [("'=1", "a")])) == [("'=1", "a")]


MULTI = {"task": "multilabel"}
CORPORA = {
    "usual": ("text,category\nfine,a\npoor,b\n", {}),
    "named": ("ask,intent\nfine,a\npoor,b\n", {"text_column": "ask", "label_column": "intent"}),
    "numbered": (
        "x,id,ask,intent\n,1,fine,a\n,2,poor,b\n",
        {"text_column": "3", "label_column": "4"},
    ),
    "headerless": ("a,x,y,fine\nb,x,y,poor\n", {"text_column": "4", "label_column": "1"}),
    "joined": ("title,text,label\nso,fine,a\nso,poor,b\n", {"text_column": ["title", "text"]}),
    "stars": (
        "text,stars\nfine,5\npoor,1\ngood,4\nbad,2\n",
        {"rating_column": "stars", "keep_neutral": True},
    ),
    "weights": ("text,label,n\nfine,a,2\npoor,b,3\n", {"weight_column": "n"}),
    "groups": (
        "text,label,who,key\nfine,a,x,1\npoor,b,y,2\n",
        {"group_column": "who", "id_column": "key"},
    ),
    "where": ("text,label,split\nfine,a,train\npoor,b,test\n", {"where": "split=train"}),
    "marks": ("text,a,b\nfine,1,0\npoor,0,0\n", MULTI | {"label_column": ["a", "b"]}),
    "lists": (
        "text,tags\nfine,a;b\npoor,\n",
        MULTI | {"label_column": "tags", "label_separator": ";"},
    ),
    "layout": (
        'text|label\nwhat?|which?\n"fine|a\npoor|b\n',
        {"delimiter": "|", "quoting": "none", "skip_rows": 2},
    ),
    "encoded": ("text,label\ntrès bien,a\npoor,b\n", {"encoding": "cp1252"}),
    "fasttext": ("__label__a fine\n__label__b poor\n", {"input_format": "fasttext"}),
}


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
@pytest.mark.parametrize("name", CORPORA)
def test_it_is_read_with_the_options_of_its_corpus(tmp_path, name, suffix):
    (content, options), old = CORPORA[name], tmp_path / "old.csv"
    old.write_text(content, options.get("encoding", "utf-8"))
    alone = Reading(old, ReadOptions(**options), "required")
    earlier = [record[:2] for record in alone]
    column = {"usual": "category", "named": "intent", "numbered": "intent", "lists": "tags"}
    new = fill(blank(tmp_path / f"new{suffix}", alone.columns), LABELS, column.get(name, "label"))
    added = [(text, (label,) if "task" in options else label) for text, label in FILLED]
    both = Reading([old, new], ReadOptions(**options), "required")
    assert [record[:2] for record in both] == earlier + added
    assert both.columns == alone.columns


def test_it_may_be_saved_in_the_encoding_of_its_corpus(tmp_path):
    old = write_csv(tmp_path / "old.csv", [("fine", "a")])
    new = fill(blank(tmp_path / "new.csv"), LABELS, encoding="cp1252")
    assert read(old, new, encoding="cp1252") == [("fine", "a"), *FILLED]


@pytest.mark.parametrize("options", [{}, {"input_format": "documents"}])
@pytest.mark.parametrize("pattern", ["corpus", "corpus/*/*.txt"])
def test_it_joins_a_file_for_each_document(tmp_path, pattern, options):
    for at, label in enumerate(LABELS[:4]):
        (tmp_path / "corpus" / label).mkdir(parents=True, exist_ok=True)
        (tmp_path / "corpus" / label / f"{at}.txt").write_text(f"Document\n{at}")
    old, new = tmp_path / pattern, fill(blank(tmp_path / "new.csv"), LABELS)
    assert read(old, new, **options) == read(old, **options) + FILLED


def test_a_row_counts_once_unless_it_is_given_a_weight(tmp_path):
    header = "id", "text", "label", "suggested_1", "n"
    weighed = write_csv(tmp_path / "weighed.csv", [("1", "fine", "a", "b", "3")], header)
    paths = weighed, fill(blank(tmp_path / "new.csv"), ["b"])
    records = Reading(paths, ReadOptions(weight_column="n"), "required")
    assert [record.weight for record in records] == [3, 1]


def test_empty_brackets_say_that_no_label_applies(tmp_path):
    new = fill(blank(tmp_path / "new.csv"), ["a,b", "[]", " "])
    assert read(new, **MULTI) == [(TEXTS[0], ("a", "b")), (TEXTS[1], ())]


def test_a_new_class_in_its_first_row_is_no_second_header(tmp_path):
    assert read(fill(blank(tmp_path / "new.csv"), ["new", *LABELS]))[0] == (TEXTS[0], "new")


@pytest.mark.parametrize("options", [{}, MULTI, {"label_column": "4"}])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_blank_one_is_refused(tmp_path, suffix, options):
    old = write_csv(tmp_path / "old.csv", [("1", "fine", "x", "a")], ("id", "text", "x", "label"))
    with pytest.raises(InputError, match=r"new\.\S+ has no labels yet.* column 'intent'"):
        read(old, blank(tmp_path / f"new{suffix}", {"label": ["intent"]}), **options)


@pytest.mark.parametrize("suffix", SUFFIXES[:4])
def test_only_a_blank_one_may_be_replaced(tmp_path, suffix):
    new = blank(tmp_path / f"new{suffix}", {"text": ["ask"], "label": ["intent"]})
    check_worksheet(new, [])
    with pytest.raises(InputError, match="may hold labels"):
        check_worksheet(fill(new, [None] * 9 + ["a"], "intent"), [])


def test_a_file_that_cannot_be_read_is_not_replaced(tmp_path):
    with pytest.raises(InputError, match="may hold labels"):
        check_worksheet(fill(blank(tmp_path / "new.csv"), LABELS, encoding="cp1252"), [])


def test_a_pass_on_a_worker_leaves_the_columns_of_the_corpus(tmp_path):
    def apart(examples):
        for source in examples.sources:
            yield from (part := RecordPass([], examples.request.anew())).read([source])
            examples.join(part)

    old = write_csv(tmp_path / "old.csv", [("so", "fine", "a")], ("title", "body", "class"))
    options = ReadOptions(text_column=["title", "body"])
    reading = Reading([old, fill(blank(tmp_path / "new.csv"), LABELS)], options, "required")
    assert sum(len(batch.texts) for batch in reading.batches(apart)) == 1 + 16
    assert reading.columns == {"text": ["title", "body"], "label": ["class"]}


def test_beside_ratings_it_takes_stars_as_well_as_their_classes(tmp_path):
    new = fill(blank(tmp_path / "new.csv"), ["5", "negative", "3"])
    assert read(new, rating_column="stars") == [(TEXTS[0], "positive"), (TEXTS[1], "negative")]
