"""Pairs, neighbours and groups, as `similar` writes them."""

import csv
import json
import random
import shutil
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet
import pytest
import reference
from corpora import read_csv, read_lines, texts_and_labels, write_csv, write_lines
from xopen import xopen

import dask_sk
from dask_sk.errors import PlanError
from dask_sk.reports import links

ODD_IDS = ["a,b", 'say "hi"', "=1+1", "-5", "two\nlines", "tab\there", "é한", ""]


def near_copies(count, seed=0):
    """Texts of which many are others with a word more or less, or in other letter case."""
    chance, texts = random.Random(seed), texts_and_labels(count // 2)[0]
    while len(texts) < count:
        text = chance.choice(texts)
        texts.append(chance.choice([text.upper(), f"{text} Indeed so", text.partition(" ")[2]]))
    chance.shuffle(texts)
    return texts


TEXTS, OTHERS = near_copies(60), near_copies(30, seed=1)


@pytest.fixture(autouse=True)
def here(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write_csv("in.csv", [(text,) for text in TEXTS])
    write_csv("other.csv", [(f"o{at}", text) for at, text in enumerate(OTHERS)], ("id", "text"))


def written(path="out.csv"):
    return {(row["id"], row["other_id"]): float(row["similarity"]) for row in read_csv(path)}


def above(kernel, threshold, prefix=""):
    places = np.argwhere(kernel >= threshold - 1e-9)
    return pytest.approx({(f"{i}", f"{prefix}{j}"): kernel[i, j] for i, j in places})


@pytest.mark.parametrize(
    ("name", "threshold"), [("presence", None), ("intersection", 0.3), ("spectrum", 1)]
)
def test_each_pair_is_written_once(name, threshold):
    said = dask_sk.similar("in.csv", output="out.csv", kernel=name, threshold=threshold)
    assert written() == above(np.triu(reference.kernel(TEXTS, name=name), 1), threshold or 0.8)
    assert said["written"] == len(read_csv("out.csv")) == len(written()) > 0
    assert said["matched"] == len({each for pair in written() for each in pair})
    assert said["threshold"] == (threshold or 0.8)


def test_against_another_corpus_which_is_read_whole():
    options = {"ngrams": "2-4", "lowercase": False, "limit": 20}
    said = dask_sk.similar("in.csv", against="other.csv", output="out.csv", **options)
    kernel = reference.kernel(TEXTS[:20], OTHERS, ngrams=(2, 4), lowercase=False)
    assert written() == above(kernel, 0.8, "o")
    assert (said["against"], said["matched"]) == (30, sum(kernel.max(axis=1) >= 0.8))


@pytest.mark.parametrize("threshold", [None, 0.7])
def test_the_nearest_come_first(threshold):
    said = dask_sk.similar("in.csv", output="out.csv", top=3, threshold=threshold)
    kernel = reference.kernel(TEXTS) * (1 - np.eye(60))
    for at, row in enumerate(kernel):
        found = {int(j): value for (i, j), value in written().items() if i == str(at)}
        best = [value for value in sorted(row)[:-4:-1] if value > (threshold or 0)]
        assert list(found.values()) == pytest.approx(best) == list(row[list(found)])
    assert said["threshold"] == threshold


def test_groups_are_connected_and_named_by_their_first_rows(cli):
    words = ["other.csv", "--groups", "--threshold", 0.7, "--output", "out.csv"]
    said = cli("similar", *words, "--json").json
    reached = np.linalg.matrix_power(reference.kernel(OTHERS) >= 0.7, 30)
    sizes = reached.sum(axis=1)
    assert read_csv("out.csv") == [
        {"id": f"o{at}", "group": f"o{row.argmax()}", "size": str(sizes[at])}
        for at, row in enumerate(reached)
    ]
    assert (said["groups"], said["largest_group"]) == (round(sum(1 / sizes)), sizes.max())
    shared = round(sum(1 / sizes[sizes > 1]))
    assert f"They form {shared} groups of up to {sizes.max()} " in cli("similar", *words).out


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.jsonl.zst", "out.parquet"])
def test_every_format_holds_any_id(name, monkeypatch):
    monkeypatch.setattr(links, "_BATCH_ROWS", 5)
    write_lines("odd.jsonl", [{"id": each, "text": "the same text"} for each in ODD_IDS])
    dask_sk.similar("odd.jsonl", output=name)
    ids, one = ODD_IDS, 1.0
    if "parquet" in name:
        rows = pyarrow.parquet.read_table(name).to_pylist()
    elif "jsonl" in name:
        rows = read_lines(name)
    else:
        with xopen(name, newline="", threads=0) as file:
            rows = list(csv.DictReader(file, delimiter="\t" if "tsv" in name else ","))
        ids, one = [f"'{each}" if each == "=1+1" else each for each in ids], "1.0"
    expected = [{"id": a, "other_id": b, "similarity": one} for a, b in combinations(ids, 2)]
    assert json.dumps(rows) == json.dumps(expected)


def test_no_pair_leaves_the_columns():
    write_csv("few.csv", [("the first text",), ("something else",)])
    for name in ("out.csv", "out.parquet"):
        assert dask_sk.similar("few.csv", output=name)["written"] == 0
    assert Path("out.csv").read_text().split() == ["id,other_id,similarity"]
    assert pyarrow.parquet.read_schema("out.parquet").names == ["id", "other_id", "similarity"]


def test_standard_output_has_the_rows_and_standard_error_the_summary(cli):
    ran = cli("similar", "-", stdin="A fine film\nA dull book\na fine  film\n")
    assert ran.out.split() == ["id,other_id,similarity", "0,2,1.0"]
    assert "2 of 3 documents (66.7%) have a match, at a similarity of at least 0.8" in ran.err


@pytest.mark.parametrize("labels", [["", "a", ""], [0.25, 1e9, "n/a"], ["a;b", "[1, 2]", 3]])
def test_labels_play_no_part(labels):
    write_csv("labelled.csv", [("the same text", label) for label in labels])
    assert dask_sk.similar("labelled.csv", output="out.csv")["written"] == 3


def test_ids_count_on_through_files_and_over_skipped_rows():
    write_csv("a.csv", [("the same text", "x"), ("the same text", "y")])
    dask_sk.similar("a.csv", "a.csv", where="label=y", output="out.csv")
    assert written() == {("1", "3"): 1}


def test_repeated_ids_are_counted_and_never_join_groups(cli):
    write_csv("a.csv", [(7, "one text"), (7, "another"), (8, "another")], ("id", "text"))
    ran = cli("similar", "a.csv", "--groups")
    assert ran.out.split()[1:] == ["7,0,1", "7,1,2", "8,1,2"]
    assert "1 row of 3 has the id of an earlier one" in ran.err
    # Blank rows repeat an id too, but only within their own group.
    Path("b.csv").write_text("id,text\n,\na,one text\n,\n")
    assert cli("similar", "b.csv", "--groups").out.split()[1:] == [",,2", "a,a,1", ",,2"]


def test_short_and_empty_texts_match_their_equals(cli):
    write_csv("short.csv", [("ok",), ("",), ("no",), ("OK",), (" ",)])
    empty, short = cli("similar", "short.csv", "--output", "out.csv", "--json").json["warnings"]
    assert written() == {("0", "3"): 1, ("1", "4"): 1}
    assert empty.startswith("2 of 5 documents are empty")
    assert short.startswith("3 of 5 documents are too short")
    assert "--ngrams 1-4" in short


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"threshold": 0.3}, r"--threshold \d"),
        ({"top": 5}, "lower --top"),
        ({"groups": True}, "more room"),
        ({"deduplicate": True}, "lower --threshold"),
    ],
)
def test_an_output_too_large_for_its_disk_is_refused(monkeypatch, tmp_path, options, remedy):
    def usage(path):
        return SimpleNamespace(free=800 if Path(path).is_relative_to(tmp_path) else 10**12)

    monkeypatch.setattr(shutil, "disk_usage", usage)
    with pytest.raises(PlanError, match=remedy):
        dask_sk.similar("in.csv", output="out.csv", **options)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["in.csv", "other.csv"]
    assert dask_sk.similar("in.csv", output="/dev/null", **options)["written"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--output in.csv --deduplicate", "which is an input"),
        ("--against other.csv --output ./other.csv", "which is an input"),
        ("--store store --output store/out.csv", "which is an input"),
        ("--output out.xlsx", "cannot be written"),
        ("--output out/", "Give the name of a file"),
        ("--top 3 --groups", "Give one"),
        ("--groups --against other.csv", "of one corpus"),
        ("--threshold 80", "at most 1"),
        ("--json", "Give --output"),
    ],
)
def test_a_mistake_is_refused_before_any_work(cli, words, message):
    ran = cli("similar", "in.csv", *words.split())
    assert (ran.status, message in ran.err, "Read " in ran.err) == (2, True, False), ran.err
