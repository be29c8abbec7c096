"""Layouts of JSON, and values inside objects and lists."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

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


def test_annotators_who_disagree_on_several_labels_are_not_united(write, read, refusal):
    agreed = write("a.json", json.dumps([task({"text": "so"}, ["a", "b"], ["b", "a"])]))
    assert read(agreed, task="multilabel").pairs == [("so", ("a", "b"))]
    path = write("b.json", json.dumps([task({"text": "so"}, ["a", "b"], ["a"])]))
    assert "annotators disagree" in refusal(path, task="multilabel")
    first = "annotations[0].result[0].value.choices"
    assert read(path, task="multilabel", label_column=first).pairs == [("so", ("a", "b"))]
    assert read(path, labels="ignored").texts == ["so"]


def test_controls_are_not_mixed_and_a_taxonomy_s_paths_are_labels(write, read, refusal):
    paths = {"from_name": "topic", "value": {"taxonomy": [["Food", "Soup"], ["Price"]]}}
    alone = {"data": {"text": "so"}, "annotations": [{"result": [paths]}]}
    expected = [("so", ("Food / Soup", "Price"))]
    assert read(write("a.json", json.dumps([alone])), task="multilabel").pairs == expected
    both = task({"text": "so"}, ["pos"])
    both["annotations"][0]["result"].append(paths)
    for tasks in ([both], [alone, task({"text": "so"}, ["pos"])]):
        message = refusal(write("b.json", json.dumps(tasks)), task="multilabel")
        assert all(word in message for word in ("'sentiment'", "'topic'", "--label-column"))
    path = write("c.json", json.dumps([both]))
    assert read(path, task="multilabel", label_column="topic").pairs == expected
    assert read(path, label_column="sentiment").pairs == [("so", "pos")]


def test_an_object_without_a_text_is_no_example(write, read):
    rows = [{"overall": 4.0}, {"overall": 5.0, "reviewText": "good"}, {"overall": 1.0}]
    path = write("a.jsonl", "\n".join(map(json.dumps, rows)))
    result = read(path, rating_column="overall")
    assert (result.texts, result.report.skipped) == (["good"], {"rows without the text's field": 2})
    assert read(path, labels="ignored").texts == ["", "good", ""]


def test_a_text_in_another_field_is_refused(write, read, refusal):
    path = write("a.jsonl", '{"text": "good", "label": "pos"}\n{"body": "bad", "label": "neg"}')
    assert "line 2, lacks the field 'text', and has 'body'" in refusal(path)
    assert read(path, text_column=["text", "body"]).texts == ["good ", " bad"]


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
