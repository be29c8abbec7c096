import bz2
import gzip
import io
import json
import lzma
import random
import re
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dask_sk.errors import InputError

ROWS = [{"text": "good", "label": 1.0}, {"text": None, "label": 0}, {"text": "é", "label": None}]
PAIRS = [("good", "1"), ("", "0")]
CSV = "text,label\ngood,1\n,0\né,\n".encode()
JSON_LINES = "".join(json.dumps(row) + "\n" for row in ROWS).encode()


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def parquet(table):
    out = io.BytesIO()
    pq.write_table(table, out)
    return out.getvalue()


def arrow(table, new=pa.ipc.new_stream):
    out = io.BytesIO()
    with new(out, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)
    return out.getvalue()


def with_saved(value, kind):
    """A workbook whose second text is a formula with this saved value."""
    book = zipfile.ZipFile(io.BytesIO(workbook(A=[*SHEET[:2], ["=A9", 0]])))
    members = {name: book.read(name).decode() for name in book.namelist()}
    cell = f'<c r="A3" t="{kind}"><f>A9</f><v>{value}</v></c>'
    return zipped({k: re.sub('<c r="A3".*?</c>', cell, v) for k, v in members.items()})


def workbook(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


SHEET = [["text", "label"], *(list(row.values()) for row in ROWS)]
FILES = {
    "a.csv": CSV,
    "a.CSV.GZ": gzip.compress(CSV),
    "a.csv.bz2": bz2.compress(CSV),
    "a.csv.xz": lzma.compress(CSV),
    "plain.csv.gz": CSV,
    "gzip.csv": gzip.compress(CSV),
    "a.zip": zipped({"data/a.csv": CSV, "__MACOSX/._a.csv": b"\0"}),
    "a.jsonl": JSON_LINES,
    "a.jsonl.zst": pa.compress(JSON_LINES, "zstd", asbytes=True),
    "a.parquet.gz": gzip.compress(parquet(pa.Table.from_pylist(ROWS))),
    "utf-16.jsonl": JSON_LINES.decode().encode("utf-16"),
    "lines.json": JSON_LINES,
    "lines.txt": JSON_LINES,
    "a.json": json.dumps(ROWS, indent=1).encode(),
    "array.jsonl": json.dumps(ROWS).encode(),
    "wrapped.json": json.dumps({"tags": ["x"], "data": {"reviews": ROWS}}).encode(),
    "a.parquet": parquet(pa.Table.from_pylist(ROWS)),
    "a.arrow": arrow(pa.Table.from_pylist(ROWS)),
    "stream.data": arrow(pa.Table.from_pylist(ROWS)),
    "a.feather": arrow(pa.Table.from_pylist(ROWS), pa.ipc.new_file),
    "parquet.zip": zipped({"a.parquet": parquet(pa.Table.from_pylist(ROWS))}),
    "a.xlsx": workbook(Data=SHEET),
    "titled.xlsx": workbook(Notes=[["About"]], Data=[["Survey"], [], *SHEET, [], SHEET[0]]),
    "a.ft.txt": "__label__1 good\n__label__0\né\n".encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_formats_agree(name, write, read):
    path = write(name, FILES[name])
    required = read(path)
    assert required.pairs == PAIRS
    assert required.report.skipped["rows without a label"] == 1
    assert read(path, labels="optional").pairs == [*PAIRS, ("é", None)]
    assert read(path, labels="ignored").pairs[:3] == [("good", None), ("", None), ("é", None)]


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_gives_documents_or_a_message(name, write, read):
    rng, content = random.Random(name), FILES[name]
    for _ in range(15):
        at = rng.randrange(len(content))
        for damaged in (content[:at], content[:at] + rng.randbytes(3) + content[at + 3 :]):
            path = write(name, damaged)
            try:
                message = f"{name}: {read(path).report.documents}"
            except InputError as error:
                message = str(error)
            assert name in message


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv.gz", gzip.compress(CSV)[:-9], "damaged or cut short"),
        ("a.jsonl.zst", FILES["a.jsonl.zst"][:-9], "damaged or cut short"),
        ("a.zip", FILES["a.zip"][:-30], "damaged or cut short"),
        ("a.zip", zipped({"a.csv": CSV, "b.csv": CSV}), "holds 2 files"),
        ("a.parquet", CSV, "not a whole Parquet file"),
        ("a.xlsx", CSV, "not a whole xlsx workbook"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", "Save it as .xlsx"),
        ("a.xlsx", workbook(A=SHEET, B=SHEET), "several sheets"),
        ("a.xlsx", workbook(A=[*SHEET, ["x", "#N/A"]]), "#N/A in B5"),
        ("a.jsonl", JSON_LINES + b"{oops\n", "line 4, is not valid JSON"),
        ("a.jsonl", b'{"text": "a", "label": [1, 2]}\n', "several values"),
        ("a.json", b'[{"text": "a", "label": 1},', "not valid JSON"),
        ("a.json", json.dumps({"train": ROWS, "test": ROWS}), "several arrays"),
        ("a.json", b'{"version": 1,\n"name": "a"}', "no array of documents"),
        ("a.json", b'{"columns": ["text", "label"], "data": [["a"]]}', "item 1, is not a list"),
        ("a.arrow", CSV, "not a whole Arrow file"),
        ("a.arff", b"caf\xe9", "ARFF"),
        ("a.txt", b"% About\n\n@RELATION r\n\n@attribute text string\n@data\n'a'\n", "ARFF"),
        ("a.xlsx", workbook(A=[*SHEET, ['=UPPER("a")', "x"]]), "no saved value in A5"),
        ("a.xlsx", workbook(A=[*SHEET, ["=A2", "=B2"]]), "no saved value in A5"),
        ("a.txt", b"__label__a __label__b text\n", "--task multilabel"),
        ("a.txt", b"one\ntwo\n", "no labelled documents"),
        ("a.csv", b"text,label\n", "no documents"),
        ("a.csv", b"", "no documents"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(name, content, cause, write, refusal):
    message = refusal(write(name, content))
    assert name in message
    assert cause in message


def test_a_formula_gives_the_value_that_was_saved(write, read, refusal):
    assert read(write("a.xlsx", with_saved("fine", "str"))).texts == ["good", "fine"]
    assert read(write("b.xlsx", with_saved("", "str"))).texts == ["good", ""]
    assert "--skip-rows 3" in refusal(path := write("c.xlsx", with_saved("0", "n")))
    assert read(path, skip_rows=3).texts == ["good"]
    unread = workbook(A=[["text", "label"], ["good", "=1"]])
    assert read(write("d.xlsx", unread), labels="ignored").texts == ["good"]


def test_a_zip_is_read_like_the_file_in_it(write, refusal):
    path = write("a.zip", zipped({"a.csv": "Metin;Durum\niyi;1\n"}))
    assert "'Metin', 'Durum'" in refusal(path, labels="ignored")


def test_wrapped_json_with_ratings_as_strings(write, read):
    reviews = [{"review": {"Text": f"r{stars}"}, "stars": str(stars)} for stars in (5, 3, 1)]
    path = write("a.json", json.dumps({"reviews": reviews}))
    result = read(path, text_column="review.text", rating_column="stars")
    assert result.pairs == [("r5", "positive"), ("r1", "negative")]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_half_an_emoji_can_still_be_encoded(name, write, read):
    row = json.dumps({"text": "cut \ud83d", "label": "x"})
    (text,) = read(write(name, row if name == "a.jsonl" else f"[{row}]")).texts
    assert text.encode().startswith(b"cut ")


def test_parquet_types(write, read):
    table = pa.table(
        {
            "id": [2**60 + 1, 7],
            "text": [b"caf\xc3\xa9", b"b"],
            "label": pa.array(["x", "y"]).dictionary_encode(),
        }
    )
    result = read(write("a.parquet", parquet(table)), id_column="id")
    assert (result.pairs, result.ids) == ([("café", "x"), ("b", "y")], [str(2**60 + 1), "7"])


@pytest.mark.parametrize(
    "lines",
    [
        ["good, really", "", '"bad', "a\x85b\rc", "review, comment", "x\ty"],
        ["one, two", "three, four"],
        ["[sic] fine", "{not json}"],
        ["Review"],
    ],
)
def test_plain_lines_are_not_taken_for_a_table(lines, write, read):
    assert read(write("a.txt", "\r\n".join(lines) + "\r\n"), labels="ignored").texts == lines


def test_the_format_can_be_given(write, read):
    path = write("a.csv", "text,label\nb,c\n")
    assert read(path, labels="ignored", input_format="lines").texts == ["text,label", "b,c"]
