"""The page on a model's errors."""

import html
import re
from pathlib import Path

import numpy as np
import pytest
import reference
from corpora import make_reviews, read_csv, texts_and_labels, write_csv
from sklearn.model_selection import StratifiedKFold

import dask_sk
from dask_sk.reports import evaluation

TEXTS, LABELS = map(np.array, texts_and_labels(90, 3, noise=0.5))
FOLDS = list(StratifiedKFold(3, shuffle=True, random_state=0).split(TEXTS, LABELS))

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


@pytest.fixture(autouse=True)
def here(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write_csv("in.csv", list(zip(TEXTS, LABELS, strict=True)))


@pytest.fixture
def shown(monkeypatch):
    """What the last page was made from."""
    values, write = {}, evaluation.write_page
    monkeypatch.setattr(
        evaluation, "write_page", lambda *a, **k: values.update(k) or write(*a, **k)
    )
    return values


def page():
    return Path("page.html").read_text()


def test_a_report_shows_no_padding(shown):
    dask_sk.evaluate("in.csv", folds=3, report="page.html")
    assert shown["errors"].suspects
    for one in shown["errors"].suspects:
        text, contributions, _ = one.attribution
        assert (text, len(contributions)) == (TEXTS[int(one.id)], len(text))
        assert [each.text for each in one.neighbours] == [TEXTS[int(n.id)] for n in one.neighbours]


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"gram": "tiles", "tile_size": 40},
        {"kernel": "intersection", "weighting": "nb"},
        {"kernel": "spectrum", "gram": "implicit"},
    ],
    ids=str,
)
def test_an_error_is_explained_by_the_model_of_its_fold(shown, options):
    said = dask_sk.evaluate("in.csv", preset="paper", folds=3, report="page.html", **options)
    examples = {int(one.id): one for one in shown["errors"].suspects}
    assert list(map(str, examples)) == said["suspects"][:30]
    kernel = reference.kernel(TEXTS, name=options.get("kernel", "presence"))
    for rest, held in FOLDS:
        model = dask_sk.StringKernelKDA(**options).fit(TEXTS[rest], LABELS[rest])
        for at in examples.keys() & set(held):
            one, scores = examples[at], model.decision_function([TEXTS[at], ""])
            learnt = dict(zip(model.classes_, scores[0] - scores[1], strict=True))
            assert (one.attribution.text, one.true) == (TEXTS[at], LABELS[at])
            pull = learnt[one.label] - learnt[one.true]
            assert one.attribution.contributions.sum() == pytest.approx(pull, rel=1e-3, abs=1e-7)
            values = np.sort(kernel[at, rest])[::-1][:3]
            np.testing.assert_allclose([each.similarity for each in one.neighbours], values, 1e-5)
            for each in one.neighbours:
                assert int(each.id) in rest
                assert kernel[at, int(each.id)] == pytest.approx(each.similarity, 1e-5)
                assert (each.text, each.label) == (TEXTS[int(each.id)], LABELS[int(each.id)])


@pytest.mark.slow
def test_the_classes_pairs_and_margins_are_those_of_the_predictions(shown):
    said = dask_sk.evaluate("in.csv", folds=3, report="page.html", predictions="out.csv")
    rows = sorted(read_csv("out.csv"), key=lambda row: -float(row["margin"]))
    assert [each["f1"] for each in shown["classes"]] == sorted(
        each["f1"] for each in said["classes"].values()
    )
    wrong = [(row["true"], row["label"]) for row in rows if row["true"] != row["label"]]
    pairs = shown["errors"].pairs
    assert [p.documents for p in pairs] == sorted(map(wrong.count, set(wrong)), reverse=True)
    for pair in pairs:
        (own,) = {(one.true, one.label) for one in pair.examples}
        assert wrong.count(own) == pair.documents
    right = np.mean([row["true"] == row["label"] for row in rows[:45]])
    assert shown["margins"].rows[-1][::2] == ["50%", f"{right:.1%}"]
    assert f"95% interval: {said['interval'][0]:.2%} to" in page()


@pytest.mark.slow
def test_a_saved_model_has_neighbours_only_with_its_training_rows(shown):
    write_csv("test.csv", make_reviews(60, 4, seed=1, noise=0.5))
    dask_sk.train("in.csv", model="model", max_features=300)
    dask_sk.train("in.csv", model="other")
    dask_sk.evaluate("in.csv", test="test.csv", report="page.html", max_features=300)
    trained = shown["errors"]
    dask_sk.evaluate("in.csv", test="test.csv", model="model", report="page.html")
    np.testing.assert_equal(shown["errors"], trained)
    assert all(one.neighbours for one in trained.suspects)
    assert any(one.true == "spam" for pair in trained.pairs for one in pair.examples)
    dask_sk.evaluate("test.csv", model=["other", "model"], report="page.html")
    assert "A model holds no training rows" in page()
    assert "The second model against the first" in page()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("corpus", "words", "expected"),
    [
        ("ratings", "--task regress --label-column stars", "RMSE: .*, answered as"),
        ("tagged", "--task multilabel --label-column tags --label-separator ;", "F1: .*, missed"),
    ],
)
def test_the_other_tasks(request, cli, corpus, words, expected):
    file = request.getfixturevalue(corpus)
    said = cli(
        "evaluate", file, *words.split(), "--folds", 2, "--report", "page.html", "--json"
    ).json
    assert re.search(expected, page(), re.S)
    assert f"<small>{said['suspects'][0]}</small>" in page()


@pytest.mark.slow
def test_a_page_with_no_error(cli):
    write_csv("easy.csv", [(f"{x} {at}", x) for at in range(6) for x in ("superb", "awful")])
    assert cli("evaluate", "easy.csv", "--folds", 2, "--report", "page.html").status == 0
    assert "Every answer is right" in page()


def test_users_text_stays_text(cli):
    odd = '=<script src="//x">'
    rows = [(f"{odd}{at}", f"{t} {odd}", odd + y) for at, (t, y, _) in enumerate(make_reviews(40))]
    rows[0] = (*rows[0][:2], rows[1][2])
    write_csv("odd.csv", rows, ("key", "text", "label"))
    words = ("--id-column", "key", "--report", "page.html", "--predictions", "out.csv")
    assert cli("evaluate", "odd.csv", "--folds", 2, *words).status == 0
    assert "<script" not in page()
    assert odd in html.unescape(page())
    assert {value[:5] for value in re.findall(r'(?:src|href)="(?!#)([^"]*)', page())} == {"data:"}
    assert {cell[0] for cell in list(read_csv("out.csv")[0].values())[:4]} == {"'"}
