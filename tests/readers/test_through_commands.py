"""What a reader warns of, or refuses, reaches the user of a command."""

import csv
import io
import json

import pytest

ROWS = [("a superb story", "pos"), ("an awful story", "neg")] * 4
SPAM = "v1,v2,,,\n" + "".join(f"{x},{text},,,\n" for text, x in ROWS) + "pos,superb, truly,,\n"
AMAZON = [{"overall": 5 if x == "pos" else 1, "reviewText": text} for text, x in ROWS]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "content", "text", "label", "warning"),
    [
        ("a.csv", SPAM, ["--text-column", "v2"], ["--label-column", "v1"], "unnamed columns"),
        (
            "a.jsonl",
            "\n".join(map(json.dumps, [*AMAZON, {"overall": 4}])),
            [],
            ["--rating-column", "overall"],
            "lack the field",
        ),
    ],
    ids=["csv", "jsonl"],
)
def test_a_warning_is_given_once(name, content, text, label, warning, write, cli, tmp_path):
    path, model = write(name, content), tmp_path / "model"
    trained = cli("train", path, "--model", model, "--json", *text, *label)
    assert trained.json["documents"] == 9
    assert sum(warning in each for each in trained.json["warnings"]) == 1
    predicted = cli("predict", model, path, *text)
    assert predicted.err.count(warning) == 1
    assert len(list(csv.DictReader(io.StringIO(predicted.out)))) == 9


def test_a_refusal_is_the_user_s_mistake(write, cli, tmp_path):
    ran = cli("train", write("a.json", "[" * 20_000), "--model", tmp_path / "model")
    assert (ran.status, "nested more than" in ran.err) == (2, True)
