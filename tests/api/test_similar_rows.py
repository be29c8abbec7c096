"""`similar --deduplicate` writes an input's own rows, in a file that reads as the input did."""

import datetime
from decimal import Decimal
from pathlib import Path

import dask.dataframe
import pandas
import pyarrow.parquet
import pytest
from corpora import make_reviews, read_csv, read_lines, write_csv, write_lines

import dask_sk
from dask_sk.api import similar
from dask_sk.errors import InputError

DISTINCT = [(text, label) for text, label, _ in make_reviews(12)]
# Each is followed by a near copy, and the first by an exact one at the end.
ROWS = [row for text, label in DISTINCT for row in [(text, label), (f"{text}!", label)]]
ROWS.append(ROWS[0])


@pytest.fixture(autouse=True)
def here(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write_csv("in.csv", ROWS)


def deduplicate(given, output, **options):
    return dask_sk.similar(given, deduplicate=True, output=output, **options)


def examples(given, **options):
    return [record[:2] for record in dask_sk.read_corpus(given, **options)]


def lines(form, rows):
    return "".join(form.format(text=text, label=label) + "\n" for text, label in rows)


def test_the_first_row_of_each_group_is_kept(cli):
    words = ["similar", "in.csv", "--deduplicate", "--output", "out.csv"]
    said = cli(*words, "--json").json
    assert Path("out.csv").read_bytes() == write_csv(Path("expected.csv"), DISTINCT).read_bytes()
    counts = [said[key] for key in ("written", "dropped", "groups", "largest_group")]
    assert counts == [12, 13, 12, 3]
    assert "Dropped 13 rows after the first of a group, and wrote 12 to out.csv" in cli(*words).out


def test_against_drops_only_what_the_other_has(cli):
    write_csv("test.csv", DISTINCT[1:])
    ran = cli("similar", "in.csv", "--deduplicate", "--against", "test.csv", "--output", "out.csv")
    assert examples("out.csv") == [ROWS[0], ROWS[1], ROWS[0]]
    assert "Dropped 22 rows with a match" in ran.out


@pytest.mark.parametrize(
    ("name", "head", "form"),
    [
        ("a.csv", "text;label\r\n", "{text};{label}\r"),
        ("a.txt", "", "{text}\t{label}\r"),
        ("a.txt", "", "__label__{label} {text}"),
        ("a.txt", "", "{text}"),
        ("a.jsonl", "", '{{"text": "{text}", "label": "{label}", "more": {{"n": [1, null]}}}}'),
    ],
)
def test_a_text_format_is_kept_from_a_file_and_from_a_pipe(cli, name, head, form):
    Path(name).write_text(head + lines(form, ROWS), newline="")
    deduplicate(name, f"out-{name}")
    assert Path(f"out-{name}").read_bytes().decode() == head + lines(form, DISTINCT)
    assert examples(f"out-{name}") == examples(name)[:-1:2]
    ran = cli("similar", "-", "--deduplicate", stdin=Path(name).read_bytes())
    assert ran.out.splitlines() == Path(f"out-{name}").read_text().splitlines()


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl.gz", "out.parquet", "out.txt"])
@pytest.mark.parametrize("given", ["in.csv", "fast.txt", "files", "folders"])
def test_labels_reach_any_output_though_only_names_gave_them(given, output):
    Path("fast.txt").write_text(lines("__label__{label} {text}", ROWS))
    for at, (text, label) in enumerate(ROWS):
        for path in map(Path, [f"files/{label}.txt", f"folders/{label}/{at:02}.txt"]):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a") as file:
                file.write(text + "\n" * (given == "files"))
    deduplicate(given, output)
    assert sorted(examples(output)) == sorted(DISTINCT)


@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out.txt"])
def test_several_labels_of_fasttext_stay_several(output):
    Path("fast.txt").write_text(
        lines("__label__{label} {text}", ROWS).replace("pos", "a __label__b")
    )
    deduplicate("fast.txt", output)
    assert examples(output, task="multilabel") == examples("fast.txt", task="multilabel")[:-1:2]


def test_columns_keep_their_types():
    table = pyarrow.table(
        {
            "text": [text for text, _ in ROWS],
            "small": pyarrow.array([None, *range(24)], "int8"),
            "day": [datetime.date(2020, 1, 1 + at) for at in range(25)],
            "price": [Decimal(at) / 4 for at in range(25)],
        }
    )
    pyarrow.parquet.write_table(table, "in.parquet")
    deduplicate("in.parquet", "out.parquet")
    assert pyarrow.parquet.read_table("out.parquet").equals(table.take([*range(0, 24, 2)]))


def test_frames_are_read_twice_alike_even_if_shuffled():
    frame = pandas.DataFrame(ROWS, columns=["text", "label"]).assign(number=range(25))
    deduplicate(frame, "out.jsonl")
    assert read_lines("out.jsonl") == frame[:-1:2].to_dict("records")
    deduplicate(dask.dataframe.from_pandas(frame, 5).shuffle("number"), "out.csv")
    assert sorted(text.rstrip("!") for text, _ in examples("out.csv")) == sorted(dict(DISTINCT))


@pytest.mark.parametrize(
    "options", [{"where": "label=pos"}, {"limit": 7}, {"sample": 9}, {"skip_rows": "2-4"}]
)
def test_only_the_rows_that_are_read_are_written(cli, options):
    ((name, value),) = options.items()
    flag = "--" + name.replace("_", "-")
    ran = cli("similar", "in.csv", "--deduplicate", flag, value, "--output", "out.csv")
    assert "are not in the output either" in ran.err
    dask_sk.similar("in.csv", groups=True, output="groups.csv", **options)
    firsts = [int(row["id"]) for row in read_csv("groups.csv") if row["id"] == row["group"]]
    assert examples("out.csv") == [ROWS[at + 3 * (name == "skip_rows")] for at in firsts]


def test_a_formula_stays_text_and_that_is_said(cli):
    write_lines("in.jsonl", [{"text": "=1+1 is two"}, {"text": "plain words"}])
    ran = cli("similar", "in.jsonl", "--deduplicate", "--output", "out.csv")
    assert read_csv("out.csv")[0] == {"text": "'=1+1 is two"}
    assert "from running 1 text as a formula" in ran.err


@pytest.mark.parametrize("rows", [ROWS[::-1], ROWS[:-1], [*ROWS, ROWS[3]]])
def test_an_input_that_changes_meanwhile_is_refused(monkeypatch, rows):
    def groups(search, threshold, found=similar.Search.groups):
        write_csv("in.csv", rows)
        return found(search, threshold)

    monkeypatch.setattr(similar.Search, "groups", groups)
    with pytest.raises(InputError, match="changed while it was searched"):
        deduplicate("in.csv", "out.csv")
    assert not Path("out.csv").exists()
