"""Classes as people and their tools write them, and labels that are something else."""

import csv
import io
import json

import pandas as pd
import pytest

from dask_sk import read_corpus


def labelled(write, labels, header=("text", "label")):
    out = io.StringIO()
    rows = (["so", *each] if isinstance(each, list) else ["so", each] for each in labels)
    csv.writer(out).writerows([header, *rows])
    return write("a.csv", out.getvalue())


def labels_of(result):
    return [record.label for record in result.records]


@pytest.mark.parametrize(
    ("labels", "remedy"),
    [
        (["[a, b]", "[c]"], "--task multilabel"),
        (["['a', 'b']", "['c']"], "--task multilabel"),
        (["0,4", "2"], "--task multilabel"),
        (["joy, fear", "joy"], "--task multilabel"),
        (["a|b", "c"], "--task multilabel"),
        (["a b", "a", "b"], "--task multilabel"),
        ([f"{n / 7:.3f}" for n in range(1, 7)] + [f"1.{n}5" for n in range(30)], "--task regress"),
        ([f"user{n}" for n in range(40)], "ids or texts"),
    ],
)
def test_labels_that_are_something_else_are_refused(labels, remedy, write, read, refusal):
    assert remedy in refusal(path := labelled(write, labels))
    assert labels_of(read(path, literal_labels=True)) == labels


def test_a_sample_is_judged_by_the_whole_input(write, read, refusal):
    labels = [f"intent{n}" for n in range(30)]
    assert len(read(labelled(write, labels * 3), sample=30).report.labels) == 30
    assert "ids or texts" in refusal(labelled(write, labels), sample=5)


def test_ordinary_labels_stay(write, read):
    labels = ["Toys, games", "not spam", "spam", "Sci/Tech", "0.5", "DESC:manner", "(none)"]
    labels += ["[deleted]", "[not sure]", "C", "C++", "-1", "1"]
    assert list(read(labelled(write, labels)).report.labels) == labels


@pytest.mark.parametrize("line", ["__label__good,nice kettle", "__label__good__label__new kettle"])
def test_a_fasttext_label_with_no_space_after_it_is_refused(line, write, refusal):
    message = refusal(write("a.txt", f"__label__bad it broke\n{line}\n"))
    assert ("line 2" in message, "put one after each" in message) == (True, True)


@pytest.mark.parametrize("options", [{}, {"sample": 7}, {"task": "multilabel"}])
def test_spellings_are_one_class_under_the_commonest(options, write, read):
    spelled = ["Positive", "neg", "positive.", "positive", " positive", "ＮＥＧ", "neg"]
    result = read(path := labelled(write, spelled), **options)
    assert result.report.labels == {"positive": 4, "neg": 3}
    assert "'positive', 'Positive', 'positive.' are one class, 'positive'" in result.notes
    assert next(read_corpus(path, **options)).label in ("positive", ("positive",))
    assert len(read(path, literal_labels=True).report.labels) == 5


@pytest.mark.parametrize(
    "cells",
    [
        ['{"choices": ["A", "B"]}', "A", '{"choices": ["B"]}'],
        ["{'choices': ['A', 'B']}", "['A']", "B"],
        ['[{"taxonomy": [["A"], ["B"]]}]', "A", "B"],
        ['{"A": 1.0, "B": 1.0}', "{'A': True, 'B': False}", '{"A": 0, "B": 1}'],
    ],
)
def test_an_object_in_a_cell_gives_its_labels(cells, write, read, refusal):
    several = read(path := labelled(write, cells), task="multilabel")
    assert labels_of(several) == [("A", "B"), ("A",), ("B",)]
    assert "--task multilabel" in refusal(path)
    assert labels_of(read(path, skip_rows=2)) == ["A", "B"]


@pytest.mark.parametrize("kind", ["jsonl", "parquet", "csv", "frame"])
def test_spacy_s_cats_are_a_class(kind, read, tmp_path):
    cats = [{"GOOD": 1.0, "BAD": 0.0}, {"GOOD": 0.0, "BAD": 1.0}, {"GOOD": 0.0, "BAD": 0.0}]
    frame, path = pd.DataFrame({"text": list("abc"), "cats": cats}), tmp_path / f"a.{kind}"
    if kind == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    elif kind != "frame":
        getattr(frame, f"to_{kind}")(path, index=False)
    given = frame if kind == "frame" else path
    assert read(given).pairs == [("a", "GOOD"), ("b", "BAD")]
    assert labels_of(read(given, task="multilabel")) == [("GOOD",), ("BAD",), ()]


def test_one_hot_columns_are_a_class(write, read, refusal):
    header, both = ["text", "good", "bad"], {"label_column": ["good", "bad"]}
    assert labels_of(read(labelled(write, [[1, 0], [0, 1]], header), **both)) == ["good", "bad"]
    assert "--task multilabel" in refusal(labelled(write, [[1, 1]], header), **both)
    numbered = labelled(write, [[1, 0]], ["text", "q.1", "q.2"])
    assert labels_of(read(numbered, label_column=["q.1", "q.2"], task="multilabel")) == [("q.1",)]
    assert "--label-column once" in refusal(labelled(write, [["pos", "books"]], header), **both)


@pytest.mark.parametrize("second", ["Labels", "Labels.1"])
@pytest.mark.parametrize("options", [{}, {"label_column": "labels"}])
def test_columns_of_one_name_are_read_together(second, options, write, read, refusal):
    path = labelled(write, [["ui", "bug"], ["", "ui"], ["", ""]], ["text", "Labels", second])
    assert labels_of(read(path, task="multilabel", **options)) == [("bug", "ui"), ("ui",), ()]
    assert "." in second or "--task multilabel" in refusal(path, **options)


def prodigy(write, *rows):
    objects = ({"text": f"t{at}", **row} for at, row in enumerate(rows))
    return write("a.jsonl", "\n".join(map(json.dumps, objects)))


def test_only_what_prodigy_s_annotator_accepted_is_an_example(write, read):
    answers = [("A", "accept"), ("A", "reject"), ("A", "ignore"), ("B", "reject"), ("B", "accept")]
    rows = [{"label": label, "answer": answer} for label, answer in answers]
    result = read(prodigy(write, *rows))
    assert (result.pairs, result.report.skipped) == (
        [("t0", "A"), ("t4", "B")],
        {"rows not accepted": 3},
    )
    assert read(prodigy(write, *rows), labels="ignored").report.documents == 5
    assert read(prodigy(write, *rows[:3])).pairs == [("t0", "accept"), ("t1", "reject")]
    choices = [{"accept": [label], "answer": answer} for label, answer in answers]
    assert read(prodigy(write, *choices)).pairs == result.pairs


def test_another_kind_of_answer_changes_nothing(write, read):
    path = prodigy(write, {"label": "A", "answer": "Paris"}, {"label": "B", "answer": "no"})
    assert labels_of(read(path)) == ["A", "B"]
