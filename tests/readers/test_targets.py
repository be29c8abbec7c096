"""Numbers, several labels and weights, as people save them."""

import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

LABELS = [("a", "b c"), ("a",), ()]
SEVERAL = {"task": "multilabel"}


def labels(result):
    return [record.label for record in result.records]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["3,5", "4", " -1.25 ", "\u22122", "1e3", "+,5", "３"], [3.5, 4, -1.25, -2, 1000, 0.5, 3]),
        (["1,250", "2,5"], [1.25, 2.5]),
        (["1,250", "0,125"], [1.25, 0.125]),
        (["1.250", "3"], [1.25, 3]),
        (["0", "", "1"], [0, 1]),
    ],
)
def test_numbers(write, read, cells, numbers):
    result = read(
        write("in.csv", "text;label\n" + "".join(f"so;{cell}\n" for cell in cells)), task="regress"
    )
    assert (labels(result), result.report.labels) == (numbers, {})


@pytest.mark.parametrize("cell", ["good", "nan", "inf", "1e999", "4/5", "1,234.5", "3%", "1_0"])
def test_what_is_not_a_number_is_refused_with_its_row(write, refusal, tmp_path, cell):
    book, rows = openpyxl.Workbook(), [{"text": "so", "label": each} for each in ("1", cell)]
    for row in (["A title"], ["text", "label"], ["so", 1], ["so", cell]):
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "in.parquet")
    places = {
        write("in.csv", f'text;label\n"two\nlines";1\n\nso;{cell}\n'): "line 5",
        write("in.jsonl", "\n\n".join(map(json.dumps, rows))): "line 3",
        write("in.json", json.dumps(rows)): "item 2",
        tmp_path / "in.xlsx": "row 4",
        tmp_path / "in.parquet": "row 2",
    }
    for file, place in places.items():
        assert f"{place}, has the target {cell!r}" in refusal(file, task="regress")


@pytest.mark.parametrize("cells", [["7", "1,250"], ["2,5", "1.250"], ["2.5", "1,250"]])
def test_a_mark_that_may_part_thousands_is_refused(write, refusal, cells):
    file = write("in.csv", "text;label\n" + "".join(f"so;{cell}\n" for cell in cells))
    assert f"line 3, has the target {cells[1]!r}, where" in refusal(file, task="regress")


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["b c,a", "a", ""], None),
        ([" a , b c,", "a,a", " "], None),
        (["a|b c", "a", ""], "|"),
        (["a; b c", "a", ""], "; "),
        (["['a', 'b c']", "['a']", "[]"], None),
        (["['a' 'b c']", "('a',)", "()"], None),
        (['[""a"", ""b\\u0020c""]', "[a]", "{}"], ";"),
    ],
)
def test_several_labels_in_a_cell(write, read, cells, separator):
    file = write("in.csv", "text,label\n" + "".join(f'so,"{cell}"\n' for cell in cells))
    result = read(file, label_separator=separator, **SEVERAL)
    assert (labels(result), result.report.labels) == (LABELS, {"a": 2, "b c": 1})
    assert "none of the labels, kept as such: 1." in result.notes


def test_several_labels_in_a_list_or_in_columns(write, read, refusal, tmp_path):
    rows = [
        {"text": "so", "label": each, "a": "a" in each, "b c": int("b c" in each)}
        for each in LABELS
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "in.parquet")
    for file in (write("in.json", json.dumps(rows)), tmp_path / "in.parquet"):
        assert labels(read(file, **SEVERAL)) == LABELS
        assert labels(read(file, label_column=["A", "b_c"], **SEVERAL)) == LABELS
        assert "--task multilabel" in refusal(file)
    file = write("in.csv", "text,a,b c\nso,x,1.0\nso,TRUE,0\nso,,\n")
    assert labels(read(file, label_column=["a", "b c"], **SEVERAL)) == LABELS


def test_a_list_keeps_a_comma_and_numbers_are_labels(write, read):
    file = write(
        "in.jsonl", '{"text": "so", "label": ["x, y", 4]}\n{"text": "so", "label": "[0 4]"}'
    )
    assert labels(read(file, **SEVERAL)) == [("4", "x, y"), ("0", "4")]


def test_several_fasttext_labels(write, read, refusal):
    file = write("in.txt", "__label__b __label__a so\n__label__a well\n")
    assert read(file, **SEVERAL).pairs == [("so", ("a", "b")), ("well", ("a",))]
    assert "--task multilabel" in refusal(file)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("text,label\nso,a;b\nso,c\n", {}, "--label-separator ';'"),
        ("text,label\nso,a b\nso,a\nso,b\n", {}, "--label-separator ' '"),
        ('text,label\nso,"[0, 1, 0]"\n', {}, "marks labels and does not name them"),
        (
            "text,a,b\nso,0,1\nso,2,0\n",
            {"label_column": ["a", "b"]},
            "line 3, has '2' in the column 'a'",
        ),
    ],
)
def test_unclear_labels_are_refused(write, refusal, content, options, message):
    assert message in refusal(write("in.csv", content), **options, **SEVERAL)


def test_weights(write, read, refusal):
    first, second = read(
        write("in.csv", "text;label;w\nso;a;0,5\nso;b;2\n"), weight_column="W"
    ).records
    assert (first.weight, second.weight, len(first)) == (0.5, 2, 5)
    for cell in ("-1", "", "1e10"):
        file = write("in.csv", f"text;label;w\nso;a;1\nso;b;{cell}\n")
        assert f"line 3, has the weight {cell!r}" in refusal(file, weight_column="w")


def test_a_sample_of_numbers_is_spread_over_the_file(write, read):
    file = write("in.csv", "text,label\n" + "".join(f"so,{at}\n" for at in range(1000)))
    numbers = labels(read(file, task="regress", sample=100))
    assert (len(numbers), 400 < sum(numbers) / 100 < 600) == (100, True)
