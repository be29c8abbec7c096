"""`predict` as a filter: formats, kept columns and chosen labels, against the estimator."""

import csv
import datetime
import io
import json
from decimal import Decimal

import numpy as np
import pandas
import pyarrow
import pyarrow.feather
import pyarrow.parquet
import pytest
from corpora import make_reviews, read_csv, read_lines, texts_and_labels, write_csv, write_lines
from xopen import xopen

import dask_sk
from dask_sk import InputError
from dask_sk.reports.answers import AnswerFile

TEXTS, LABELS = texts_and_labels(30, seed=1)
ANSWERS = ["label", "score", "p_neg", "p_pos"]
pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """Batches are small, so that every input has several."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dask_sk.jobs.prediction.projecting.BATCH_DOCUMENTS", 7)


@pytest.fixture(scope="module")
def expected(two_classes):
    model = dask_sk.load_model(two_classes)
    return model.predict(TEXTS).tolist(), model.predict_proba(TEXTS)[:, 1]


def table(name):
    return pyarrow.parquet.read_table(name)


def plain(name="in.jsonl", **columns):
    columns = {"text": TEXTS} | columns
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return write_lines(name, rows)


@pytest.mark.parametrize(
    "name", ["o.csv", "o.tsv.gz", "o.CSV.bz2", "o.jsonl", "o.ndjson.xz", "o.jsonl.zst", "o.parquet"]
)
def test_the_suffix_gives_the_format(two_classes, expected, name):
    assert dask_sk.predict(two_classes, plain(), output=name)["written"] == len(TEXTS)
    if name.endswith("parquet"):
        rows = table(name).to_pylist()
    else:
        with xopen(name, threads=0) as file:
            delimited = csv.DictReader(file, delimiter="\t" if "tsv" in name else ",")
            rows = list(map(json.loads, file) if "json" in name else delimited)
        with open(name, "rb") as file:
            assert (b"label" in file.read(30)) == (name.count(".") == 1) or "zst" in name
    assert list(rows[0]) == ["id", *ANSWERS]
    assert [(r["id"], r["label"]) for r in rows] == [(str(i), y) for i, y in enumerate(expected[0])]
    np.testing.assert_allclose([float(row["p_pos"]) for row in rows], expected[1])


@pytest.mark.parametrize("name", ["o.xlsx", "o.json", "o.csv.zip", "o.parquet.gz", "o.arrow"])
def test_a_format_that_is_not_written_is_refused(two_classes, name, tmp_path):
    with pytest.raises(InputError, match=r"cannot be written\. End it in"):
        dask_sk.predict(two_classes, plain(), output=name)
    assert not (tmp_path / name).exists()


def test_standard_output_takes_any_format(two_classes, cli, capfdbinary):
    lines = cli("predict", two_classes, plain(), "--output-format", "jsonl").out.splitlines()
    dask_sk.predict(two_classes, "in.jsonl", output_format="parquet")
    assert table(io.BytesIO(capfdbinary.readouterr().out)).to_pylist() == [*map(json.loads, lines)]


def test_json_keeps_its_values_and_its_gaps(two_classes):
    odd = [
        {"n": 2**70, "meta": {"a": [1, {"b": None}], "é": 1.5}, "flag": True},
        {"n": None, "cut": "\ud83d", "meta": {}, "line": "a\u2028b\n"},
    ]
    rows = [{"text": text, **odd[at % 2]} for at, text in enumerate(TEXTS)]
    dask_sk.predict(
        two_classes, write_lines("in.jsonl", rows), output="o.jsonl", keep_columns="all"
    )
    for given, written in zip(rows, read_lines("o.jsonl"), strict=True):
        assert list(written) == [*given, "id", *ANSWERS]
        assert json.dumps({key: written[key] for key in given}) == json.dumps(given)
    dask_sk.predict(two_classes, "in.jsonl", output="o.csv", keep_columns=["flag,meta.a", "N"])
    first, second = (list(row.items())[:3] for row in read_csv("o.csv")[:2])
    assert first == [("flag", "true"), ("meta.a", '[1, {"b": null}]'), ("N", str(2**70))]
    assert second == [("flag", ""), ("meta.a", ""), ("N", "")]


def test_an_array_of_objects_keeps_its_numbers(two_classes, tmp_path):
    (tmp_path / "in.json").write_text('[{"text": "superb", "x": 0.1, "n": 3}]')
    dask_sk.predict(two_classes, "in.json", output="o.jsonl", keep_columns="x,n")
    assert (tmp_path / "o.jsonl").read_text().startswith('{"x": 0.1, "n": 3, "id": "0"')


def test_cells_stay_as_typed_and_never_become_formulas(two_classes):
    cells = ["007", "1.50", "NA", "", 'a,"b"\nc', "=1+1"]
    rows = [(text, cell, "x") for text, cell in zip(TEXTS, cells, strict=False)]
    write_csv("in.csv", rows, ("text", "code", "code"))
    for name in ("o.csv", "o.jsonl", "o.parquet"):
        dask_sk.predict(two_classes, "in.csv", output=name, keep_columns="all")
    assert [row["code"] for row in read_csv("o.csv")] == [*cells[:-1], "'=1+1"]
    assert [row["code"] for row in read_lines("o.jsonl")] == cells
    assert table("o.parquet").select(["code", "code.1"]).to_pydict() == {
        "code": cells,
        "code.1": ["x"] * 6,
    }


@pytest.mark.parametrize("write", [pyarrow.parquet.write_table, pyarrow.feather.write_feather])
def test_parquet_keeps_its_schema(two_classes, expected, write):
    count = len(TEXTS)
    columns = {
        "text": pyarrow.array(TEXTS, pyarrow.large_string()),
        "small": pyarrow.array([None, 1] * (count // 2), pyarrow.int8()),
        "when": pyarrow.array(range(count), pyarrow.timestamp("ns", "UTC")),
        "price": pyarrow.array([Decimal("1.10")] * count),
        "kind": pyarrow.array(LABELS).dictionary_encode(),
        "nested": pyarrow.array([{"at": at, "bytes": b"\xff"} for at in range(count)]),
    }
    given = pyarrow.table(columns, metadata={"from": "here"})
    write(given, "in.table")
    dask_sk.predict(two_classes, "in.table", output="o.parquet", keep_columns="all", only="pos")
    written = table("o.parquet").select(list(columns))
    assert (written.schema, written.schema.metadata) == (given.schema, {b"from": b"here"})
    assert written.to_pylist() == given.filter(np.equal(expected[0], "pos")).to_pylist()
    dask_sk.predict(two_classes, "in.table", output="o.jsonl", keep_columns="price,nested,when")
    assert list(read_lines("o.jsonl")[0].values())[:3] == [
        1.1,
        {"at": 0, "bytes": "/w=="},
        datetime.datetime.fromtimestamp(0, datetime.UTC).isoformat(),
    ]


def test_parquet_widens_a_type_for_later_rows_or_refuses_them(two_classes):
    rows = [{"text": text, "n": None, "meta": {"a": 1}} for text in TEXTS]
    rows[10]["n"], rows[20]["n"], rows[-1]["meta"]["b"], rows[-1]["late"] = 1, 2.5, "x", [1]
    strict = pyarrow.schema([("text", "string"), pyarrow.field("must", "int8", nullable=False)])
    pyarrow.parquet.write_table(pyarrow.table([["superb"], [1]], schema=strict), "more.parquet")
    inputs = write_lines("in.jsonl", rows), "more.parquet"
    dask_sk.predict(two_classes, inputs, output="o.parquet", keep_columns="all")
    written = table("o.parquet").to_pydict()
    assert written["n"] == [*(row["n"] for row in rows), None]
    assert (written["meta"][-2], written["late"][-2]) == ({"a": 1, "b": "x"}, [1])
    assert written["must"] == [None] * len(rows) + [1]
    rows[-1]["n"] = "text"
    with pytest.raises(InputError, match="no one type of Parquet"):
        dask_sk.predict(
            two_classes, write_lines("in.jsonl", rows), output="o.parquet", keep_columns="n"
        )


@pytest.mark.parametrize("kind", ["csv", "jsonl", "json", "parquet", "xlsx", "frame"])
@pytest.mark.parametrize("choice", [{"where": "odd=1"}, {"skip_rows": "3-9"}, {"sample": 9}])
def test_kept_columns_stay_with_their_rows(two_classes, expected, kind, choice):
    frame = pandas.DataFrame({"text": TEXTS, "at": range(30), "odd": [0, 1] * 15})
    frame.to_csv("in.csv", index=False)
    frame.to_json("in.jsonl", orient="records", lines=True)
    frame.to_json("in.json", orient="records")
    frame.to_parquet("in.parquet", row_group_size=4)
    if kind == "xlsx":
        frame.to_excel("in.xlsx", index=False)
    given = frame if kind == "frame" else f"in.{kind}"
    dask_sk.predict(two_classes, given, output="o.jsonl", keep_columns="text,at", **choice)
    places = [int(row["at"]) for row in read_lines("o.jsonl")]
    assert len(places) == {"where": 15, "skip_rows": 23, "sample": 9}[next(iter(choice))]
    assert [row["text"] for row in read_lines("o.jsonl")] == [TEXTS[at] for at in places]
    np.testing.assert_allclose([row["p_pos"] for row in read_lines("o.jsonl")], expected[1][places])


def test_plain_text_has_the_column_text(two_classes, tmp_path):
    (tmp_path / "a.txt").write_text("superb\n\nawful\n")
    (tmp_path / "b.txt").write_text("__label__x superb\n")
    dask_sk.predict(two_classes, "a.txt", "b.txt", output="o.jsonl", keep_columns="all")
    found = [(row["text"], row.get("label")) for row in read_lines("o.jsonl")]
    assert found == [("superb", None), ("", None), ("awful", None), ("superb", ["x"])]


def test_an_input_keeps_its_names_and_the_answers_give_way(two_classes, expected):
    plain(id=range(30), Label=LABELS[::-1], predicted_label=["old"] * 30, key=["k"] * 30)
    result = dask_sk.predict(two_classes, "in.jsonl", output="o.jsonl", keep_columns="all")
    rows = read_lines("o.jsonl")
    assert list(rows[0])[5:] == ["predicted_predicted_label", *ANSWERS[1:]]
    assert [(row["id"], row["Label"]) for row in rows] == list(enumerate(LABELS[::-1]))
    assert [row["predicted_predicted_label"] for row in rows] == expected[0]
    assert "'predicted_predicted_label'" in result["read"]["notes"][-1]
    dask_sk.predict(two_classes, "in.jsonl", output="o.jsonl", keep_columns="id", id_column="key")
    assert list(read_lines("o.jsonl")[1].items())[:2] == [("id", 1), ("predicted_id", "k")]


@pytest.mark.parametrize(
    ("late", "name", "message"),
    [("score", "o.jsonl", "an answer has taken that name"), ("more", "o.csv", "the header lacks")],
)
def test_a_column_that_comes_too_late_is_not_lost(two_classes, monkeypatch, late, name, message):
    monkeypatch.setattr("dask_sk.readers.json_files.HEAD_OBJECTS", 2)
    write_lines("in.jsonl", [*[{"text": "superb"}] * 400, {"text": "awful", late: 1}])
    with pytest.raises(InputError, match=f"column '{late}', .*{message}"):
        dask_sk.predict(two_classes, "in.jsonl", output=name, keep_columns="all")


@pytest.mark.parametrize("name", ["in.csv", "in.jsonl", "in.parquet"])
def test_a_missing_column_is_refused_with_the_others(two_classes, name):
    write_csv("in.csv", [("superb", "u")], ("text", "url"))
    pyarrow.parquet.write_table(pyarrow.table({"text": ["superb"], "url": ["u"]}), "in.parquet")
    plain(url=TEXTS)
    with pytest.raises(InputError, match=r"no column 'uri' for --keep-columns.*'text', 'url'"):
        dask_sk.predict(two_classes, name, output="o.csv", keep_columns="url,uri")


def test_only_keeps_the_sure_rows_of_a_label(cli, two_classes, expected):
    least = float(np.sort(expected[1])[-6:-4].mean())
    words = ["--only", "pos", "--min-probability", least, "--keep-columns", "text"]
    result = cli("predict", two_classes, plain(), "--output", "o.csv", *words, "--json").json
    wanted = [text for text, odds in zip(TEXTS, expected[1], strict=True) if odds >= least]
    assert [row["text"] for row in read_csv("o.csv")] == wanted
    assert (result["documents"], result["written"], result["predicted"]["pos"]) == (30, 5, 5)
    ran = cli("predict", two_classes, "in.jsonl", "--only", "pos", "--only", "nag")
    assert (ran.status, ran.out) == (2, "")
    assert "'nag', but the model's labels are 'neg', 'pos'" in ran.err


def test_the_columns_of_the_classes_may_be_left_out(cli, two_classes, expected):
    ran = cli("predict", two_classes, plain(), "--no-class-columns", "--top", 1)
    rows = list(csv.DictReader(io.StringIO(ran.out)))
    assert list(rows[0])[1:] == ["label", "score", "top_1", "top_1_score", "top_1_probability"]
    best = np.maximum(expected[1], 1 - expected[1])
    np.testing.assert_allclose([float(row["top_1_probability"]) for row in rows], best)


def test_no_row_still_gives_the_columns_and_their_types(two_classes):
    pyarrow.parquet.write_table(pyarrow.table({"text": ["awful waste"], "n": [1]}), "in.parquet")
    for name in ("o.csv", "o.parquet"):
        dask_sk.predict(two_classes, "in.parquet", output=name, keep_columns="all", only="pos")
    assert [*map(str, table("o.parquet").schema.types)][:4] == [
        "string",
        "int64",
        "string",
        "string",
    ]
    assert list(pandas.read_csv("o.csv")) == ["text", "n", "id", *ANSWERS]


@pytest.mark.slow
def test_only_takes_any_of_several_labels_and_no_number(tagged, ratings):
    dask_sk.train(tagged, model="tags", task="multilabel", label_column="tags", label_separator=";")
    dask_sk.predict("tags", tagged, output="all.csv")
    more = {"only": ["books", "neg"], "top": 1, "details": True}
    dask_sk.predict("tags", tagged, output="o.parquet", **more)
    labels = [row["label"].split(";") for row in read_csv("all.csv")]
    wanted = [each for each in labels if {"books", "neg"} & {*each}]
    assert table("o.parquet")["label"].to_pylist() == wanted != labels
    dask_sk.train(ratings, model="stars", task="regress", label_column="stars")
    dask_sk.predict("stars", ratings, output="o.parquet", details=True)
    assert set(table("o.parquet")["label"].to_pylist()) <= {1, 2, 3, 4, 5}
    with pytest.raises(InputError, match="predicts numbers: leave out --top, --only"):
        dask_sk.predict("stars", ratings, only=5)


def test_a_batch_is_small_in_scores_and_in_kept_columns(two_classes, monkeypatch):
    sizes, write = [], AnswerFile.write

    def noting(answers, batch, projected):
        sizes.append(len(batch.texts))
        write(answers, batch, projected)

    monkeypatch.setattr("dask_sk.reports.answers.AnswerFile.write", noting)
    write_lines("in.jsonl", [{"text": "superb", "pages": ["x" * 1_100_000]}] * 4)
    dask_sk.predict(two_classes, "in.jsonl", output="o.jsonl", keep_columns="all")
    monkeypatch.setattr("dask_sk.jobs.prediction.projecting._BATCH_SCORES", 6)
    dask_sk.predict(two_classes, write_csv("in.csv", make_reviews(4)), output="o.csv")
    assert sizes == [2, 2, 3, 1]
