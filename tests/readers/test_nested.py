"""Layouts of JSON, and values inside objects and lists."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dask_sk import CorpusWarning

PAIRS = [("good", "pos"), ("bad", "neg")]
ROWS = [
    {"review": {"body": text, "stars": 1}, "answers": [{"who": "a", "tags": [label, "other"]}]}
    for text, label in PAIRS
]


def task(data, *choices, cancelled=()):
    def annotation(chosen, was_cancelled):
        result = [{"from_name": "sentiment", "type": "choices", "value": {"choices": chosen}}]
        return {"result": result, "was_cancelled": was_cancelled}

    made = [annotation(each, each in cancelled) for each in (*cancelled, *choices)]
    return {"id": 7, "annotations": made, "predictions": [], "data": data, "meta": {}}


@pytest.fixture(params=["json", "jsonl", "parquet"])
def nested(request, tmp_path):
    path = tmp_path / f"a.{request.param}"
    if request.param == "parquet":
        pq.write_table(pa.Table.from_pylist(ROWS), path)
    else:
        path.write_text("\n".join(map(json.dumps, ROWS if request.param == "jsonl" else [ROWS])))
    return path


@pytest.mark.parametrize("path", ["answers[0].tags[0]", "Answers.0.tags.0", "answers.tags[0]"])
def test_a_path_goes_through_objects_and_lists(nested, path, read):
    assert read(nested, text_column="review.body", label_column=path).pairs == PAIRS


def test_a_path_may_give_several_labels_or_none(nested, read, refusal):
    body = {"text_column": "review.body"}
    several = read(nested, label_column="answers[].tags", task="multilabel", **body)
    assert several.pairs == [("good", ("other", "pos")), ("bad", ("neg", "other"))]
    assert "name one value by its path" in refusal(nested, label_column="answers.tags", **body)
    assert "no column 'answers[0].tag'" in refusal(nested, label_column="answers[0].tag", **body)
    assert "no labelled documents" in refusal(nested, label_column="answers[1].who", **body)


@pytest.mark.parametrize("field", ["text", "reviewText", "utterance"])
def test_label_studio_s_export_needs_no_option(field, write, read):
    tasks = [
        task({field: "good", "rank": 1}, ["pos"], ["pos"]),
        task({field: "bad"}, ["neg"], cancelled=[["pos"]]),
        task({field: "new"}),
    ]
    path = write("a.json", json.dumps(tasks))
    assert read(path, labels="optional").pairs == [*PAIRS, ("new", None)]
    assert read(path, task="multilabel").pairs == [(text, (label,)) for text, label in PAIRS]


def test_annotators_who_disagree_are_not_settled_in_silence(write, read, refusal):
    path = write("a.json", json.dumps([task({"text": "so"}, ["pos"], ["neg"])]))
    assert "item 1, holds several values" in refusal(path)
    second = "annotations[1].result[0].value.choices[0]"
    assert read(path, label_column=second).pairs == [("so", "neg")]


def test_a_missing_text_is_blank_and_counted_in_one_warning(write, read):
    rows = [{"overall": 4.0}, {"overall": 5.0, "reviewText": "good"}, {"overall": 1.0}]
    paths = [write(name, "\n".join(map(json.dumps, rows))) for name in ("a.json", "b.jsonl")]
    with pytest.warns(CorpusWarning, match="'reviewText': 4, the first at .*a.json, line 1") as all:
        assert read(*paths, rating_column="overall").texts == ["", "good", ""] * 2
    assert len(all) == 1


@pytest.mark.parametrize(
    "value",
    [
        {"text": {"5": "good", "2": "bad"}, "label": {"2": "neg", "5": "pos"}, "x": {"5": ["a"]}},
        {"a": {"text": "good", "label": "pos"}, "b": {"text": "bad", "label": "neg"}},
        {"columns": ["label", "text"], "data": [["pos", "good"], ["neg", "bad"]]},
        {"label": ["pos", "neg"], "text": ["good", "bad"], "splits": ["train"]},
        {
            "meta": {"comment": "mine"},
            "data": {"rows": [{"text": t, "label": x} for t, x in PAIRS]},
        },
    ],
)
def test_layouts(value, write, read):
    assert read(write("a.json", json.dumps(value))).pairs == PAIRS


def test_one_object_is_one_document_and_not_its_list(write, read):
    path = write("a.json", json.dumps({"text": "good", "label": ["pos"]}, indent=1))
    assert read(path).pairs == PAIRS[:1]
