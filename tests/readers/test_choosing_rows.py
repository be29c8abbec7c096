"""Rows that are not examples: those that options leave out, second headers, and totals."""

import json

import pandas as pd
import pytest

ROWS = [
    (f"review {at}", ("pos", "neg")[at % 2], ("train", "test")[at % 3 // 2]) for at in range(18)
]
PAIRS = [row[:2] for row in ROWS]


@pytest.fixture(params=["csv", "xlsx", "jsonl", "json", "parquet", "frame"])
def save(request, tmp_path):
    """It gives the input, and the number that --skip-rows has for its first row."""

    def save(rows, columns=("text", "label", "part")):
        frame, kind = pd.DataFrame(rows, columns=columns), request.param
        path = tmp_path / f"a.{kind}"
        if kind.startswith("json"):
            frame.to_json(path, orient="records", lines=kind == "jsonl")
        elif kind != "frame":
            getattr(frame, f"to_{kind.replace('xlsx', 'excel')}")(path, index=False)
        return frame if kind == "frame" else path, 1 + (kind in ("csv", "xlsx"))

    return save


tables = pytest.mark.parametrize("save", ["csv", "xlsx"], indirect=True)


def test_where_keeps_matching_rows_and_their_ids(save, read, refusal):
    given, _ = save(ROWS)
    kept = [at for at, row in enumerate(ROWS) if row[2] == "train"]
    for where in ("part=train", ["Part = TRAIN"], {"part": "train"}):
        result = read(given, where=where)
        assert (result.pairs, result.ids) == ([PAIRS[at] for at in kept], list(map(str, kept)))
    assert result.report.skipped == {"rows that --where leaves out": 6}
    assert read(given, where=["part=train", "part=test"]).pairs == PAIRS
    assert read(given, where=["part=test", "label=neg"]).pairs == PAIRS[5::6]
    assert read(given, where="part=test", labels="ignored", limit=2).ids == ["2", "5"]
    assert "no column 'prat' for --where" in refusal(given, where="prat=test")
    assert "rows that --where leaves out: 18" in refusal(given, where="part=dev")


def test_where_compares_numbers_and_truth_values_as_they_are_typed(save, read):
    given, _ = save([("a", "x", 1.0, True), ("b", "y", None, False)], ["text", "label", "n", "ok"])
    assert [read(given, where=each).texts for each in ("n=1", "ok=True", "n=", {"ok": False})] == [
        *[["a"]] * 2,
        *[["b"]] * 2,
    ]


def test_skipped_rows_are_as_if_deleted(save, read):
    given, first = save([("what?", "which?", ""), ("id1", "id2", ""), *ROWS])
    clean = read(save(ROWS)[0]).records
    given, _ = save([("what?", "which?", ""), ("id1", "id2", ""), *ROWS])
    for rows in (f"{first},{first + 1}", f"{first}-{first + 1}", [first, first + 1]):
        result = read(given, skip_rows=rows)
        assert (result.records, result.report.skipped) == (clean, {"rows named by --skip-rows": 2})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text,label\n"two\nlines",pos\nbare, comma,neg\nbad,neg\n'),
        ("a.csv", 'sep=,\ntext,label\n\ngood,pos\n"opens,neg\nbad,neg\n'),
        ("a.jsonl", '{"text": "good", "label": "pos"}\n# note\n{"text": "bad", "label": "neg"}'),
    ],
)
def test_a_refusal_s_row_number_is_its_remedy(name, content, write, read, refusal):
    row = refusal(path := write(name, content)).rpartition("--skip-rows ")[2].rstrip(".")
    assert [label for _, label in read(path, skip_rows=row).pairs] == ["pos", "neg"]


@tables
def test_qualtrics_extra_header_rows_are_not_documents(save, read):
    ids = [json.dumps({"ImportId": f"QID{at}"}) for at in range(3)]
    given, _ = save([("How was it?\nSay why.", "Your verdict", "Part"), ids, *ROWS])
    assert read(given).pairs == read(given, skip_rows="2,3").pairs == PAIRS
    assert read(given, labels="ignored").ids == list(map(str, range(18)))


@tables
@pytest.mark.parametrize(
    ("rows", "number"),
    [
        ([("How was it?", "Your verdict", ""), *ROWS], 2),
        ([*ROWS, ("Yhteensä", 18, "")], 20),
        ([*ROWS, ("", "All", "")], 20),
    ],
)
def test_a_second_header_or_a_total_with_a_label_is_refused(rows, number, save, read, refusal):
    assert f"give --skip-rows {number}." in refusal(given := save(rows)[0])
    assert read(given, skip_rows=number).pairs == PAIRS
    assert read(given, literal_labels=True).report.documents == 19


@tables
@pytest.mark.parametrize(
    "total",
    [
        ("Total", 171, ""),
        ("Grand total:", "", 171),
        ("TOTAL: 18", "", ""),
        ("\u202fTotal", 171, ""),
    ],
)
def test_a_total_that_says_so_is_skipped(total, save, read):
    given, _ = save([*((text, at, "") for at, (text, _) in enumerate(PAIRS, 1)), total])
    for how in ({"task": "regress"}, {"labels": "ignored"}):
        result = read(given, **how)
        assert (len(result.records), result.report.skipped) == (18, {"rows with a total": 1})


@tables
def test_a_last_target_that_sums_the_others_is_refused(save, read, refusal):
    given, _ = save([*((text, at, "") for at, (text, _) in enumerate(PAIRS, 1)), ("All", 171, "")])
    assert "--skip-rows 20" in refusal(given, task="regress")
    assert read(given, task="regress", literal_labels=True).pairs[-1] == ("All", 171)


@tables
def test_documents_that_look_a_little_like_a_total_stay(save, read):
    rows = [(text, at % 2, "") for at, (text, _) in enumerate(PAIRS)]
    for last in (("total", 1, ""), ("a rare kind of review", 2, ""), ("Total waste", 0, "")):
        assert read(save([*rows, last])[0]).texts[-1] == last[0]
    assert read(save([*rows[:9], ("Total", 7, ""), *rows[9:]])[0]).texts[9] == "Total"


def test_a_column_named_id_gives_the_ids(save, read):
    given, _ = save([("a", "x", "k7", "p"), ("b", "y", "k3", "q")], ["text", "label", "ID", "key"])
    assert (read(given).ids, read(given, id_column="key").ids) == (["k7", "k3"], ["p", "q"])
