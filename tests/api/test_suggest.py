"""`suggest`, on model-written texts."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from corpora import (
    make_intents,
    make_ratings,
    make_reviews,
    read_csv,
    read_lines,
    texts_and_labels,
    write_csv,
)
from encoders import write_encoder

import dask_sk
from dask_sk import InputError
from dask_sk.jobs.prediction import projecting, suggesting

TEXTS = texts_and_labels(400, seed=1)[0]


@pytest.fixture
def pool(tmp_path):
    def write(texts=TEXTS, name="pool.csv"):
        return write_csv(tmp_path / name, [(text,) for text in texts])

    return write


@pytest.fixture
def chosen(tmp_path, two_classes):
    """The texts that are suggested."""

    def run(*inputs, model=two_classes, **options):
        dask_sk.suggest(model, *inputs, output=tmp_path / "next.jsonl", **options)
        return [row["text"] for row in read_lines(tmp_path / "next.jsonl")]

    return run


def margins(model, texts):
    return np.abs(dask_sk.load_model(model).decision_function(texts))


def test_the_file_has_each_row_with_the_models_answers(tmp_path, cli, two_classes, pool):
    output = tmp_path / "next.csv"
    result = cli("suggest", two_classes, pool(), "--count", 7, "--output", output, "--json").json
    rows, model = read_csv(output), dask_sk.load_model(two_classes)
    assert ",".join(rows[0]) == "id,text,label,suggested_1,probability_1,suggested_2,probability_2"
    assert (result["written"], result["documents"], result["excluded"]) == (7, 400, 0)
    assert [row["id"] for row in rows] == result["ids"]
    for row in rows:
        assert (row["text"], row["label"]) == (TEXTS[int(row["id"])], "")
        assert row["suggested_1"] == model.predict([row["text"]])[0] != row["suggested_2"]
        at = model.classes_.tolist().index(row["suggested_1"])
        expected = model.predict_proba([row["text"]])[0, at]
        assert float(row["probability_1"]) == pytest.approx(expected, abs=1e-4)


def test_it_reads_and_writes_standard_streams(cli, two_classes):
    ran = cli("suggest", two_classes, "-", "--count", 3, stdin="\n".join(TEXTS))
    assert (ran.status, len(ran.out.splitlines())) == (0, 4)


def test_the_rows_are_unsure(two_classes, pool, chosen):
    ours = margins(two_classes, chosen(pool(), count=20))
    assert np.median(ours) < np.quantile(margins(two_classes, TEXTS), 0.25)


def test_the_rows_are_unlike_each_other(two_classes, pool, chosen):
    kinds = [TEXTS[at] for at in margins(two_classes, TEXTS).argsort()[:4]]
    texts = [f"{kind} {at}" for kind in kinds for at in range(10, 40)]
    found = chosen(pool(texts + TEXTS), count=4)
    assert {text.rstrip(" 0123456789") for text in found} == set(kinds)


@pytest.mark.parametrize("copy", ["{text}", "{text} {at}"])
def test_a_flood_of_one_unsure_text_gives_one_row_at_most(two_classes, pool, chosen, copy):
    text = TEXTS[margins(two_classes, TEXTS).argmin()]
    flood = [copy.format(text=text, at=at) for at in range(5000)]
    found = chosen(pool(flood + TEXTS), count=40)
    assert len(found) == 40
    assert sum(each.startswith(text) for each in found) <= 1


def test_near_copies_make_up_the_count_if_there_is_nothing_else(pool, chosen):
    found = chosen(pool([f"{TEXTS[0]} {at}" for at in range(100)] + TEXTS[1:4]), count=10)
    assert len(set(found)) == 10
    assert set(found[:4]) > set(TEXTS[1:4])


def test_equal_and_empty_texts_are_left_out(tmp_path, cli, two_classes, pool):
    texts = ["A gem", "", "a  GEM ", " ", "A waste", "A gem"]
    ran = cli("suggest", two_classes, pool(texts), "--output", tmp_path / "next.csv")
    assert sorted(row["id"] for row in read_csv(tmp_path / "next.csv")) == ["0", "4"]
    assert "Left out 2 empty documents." in ran.err
    assert "--count is 100, but the pool has only 2 different texts" in ran.err


def test_texts_with_no_known_ngram_come_last(tmp_path, reviews, pool, chosen):
    dask_sk.train(reviews, model=tmp_path / "model", preset="paper")
    unknown = [str(at * 7919) for at in range(400)]
    found = chosen(pool(unknown + TEXTS[:10]), model=tmp_path / "model", count=12)
    assert (set(found[:10]), len(found)) == (set(TEXTS[:10]), 12)


def test_a_text_that_has_a_label_anywhere_is_left_out(tmp_path, two_classes):
    rows = [("A gem", ""), ("A waste", "neg"), ("Fine", ""), ("a gem", "a new class")]
    mixed = write_csv(tmp_path / "pool.csv", rows)
    result = dask_sk.suggest(two_classes, mixed, output=tmp_path / "next.csv")
    assert (result["ids"], result["excluded"]) == (["2"], 3)


def test_three_stars_are_a_label_too(tmp_path, ratings, chosen):
    dask_sk.train(ratings, model=tmp_path / "model", rating_column="stars")
    rows = [("A gem", 5), ("Passable", 3), ("Fine", "")]
    mixed = write_csv(tmp_path / "pool.csv", rows, ("text", "stars"))
    assert chosen(mixed, model=tmp_path / "model") == ["Fine"]


def test_labels_of_another_kind_leave_nothing_out_unless_they_are_named(tmp_path, chosen):
    shop = write_csv(tmp_path / "pool.csv", [("A gem", "toys"), ("Fine", "")], ("text", "category"))
    assert len(chosen(shop)) == 2
    assert chosen(shop, label_column="category") == ["Fine"]
    for month in ("may", "june"):
        (tmp_path / f"{month}.txt").write_text(f"It broke in {month}\nA gem\n")
    assert len(chosen(tmp_path / "may.txt", tmp_path / "june.txt")) == 3


def test_a_pool_with_nothing_to_label_is_refused(reviews, chosen):
    with pytest.raises(InputError, match="only 240 documents whose text has a label"):
        chosen(reviews)


def test_excluded_texts_may_be_in_files_of_other_layouts(tmp_path, cli, two_classes, pool):
    texts = ["=1+1 is a gem", *TEXTS[:9]]
    asked = write_csv(tmp_path / "asked.csv", [(text,) for text in texts], ("ask",))
    command = "suggest", two_classes, asked, "--text-column", "ask", "--json", "--output"
    assert cli(*command, tmp_path / "first.csv", "--limit", 3).json["written"] == 3
    like_pool = write_csv(tmp_path / "like.csv", [(texts[3].upper(),)], ("ask",))
    left_out = tmp_path / "first.csv", like_pool, pool([texts[4], "Another"])
    ran = cli(*command, tmp_path / "next.csv", *(f"--exclude={each}" for each in left_out))
    assert (sorted(ran.json["ids"]), ran.json["excluded"]) == (list("56789"), 5)
    assert "Left out 5 documents" in ran.err


@pytest.mark.parametrize("name", ["pool.csv", "old.csv", "filled.csv", "next.xlsx"])
def test_an_output_that_would_lose_work_is_refused(tmp_path, two_classes, pool, name):
    filled = write_csv(tmp_path / "filled.csv", make_reviews(2))
    inputs = pool(), pool(name="old.csv")
    before = [each.read_bytes() for each in (filled, *inputs)]
    with pytest.raises(InputError, match=r"would replace|cannot be written"):
        dask_sk.suggest(two_classes, inputs[0], exclude=inputs[1], output=tmp_path / name)
    assert [each.read_bytes() for each in (filled, *inputs)] == before


def test_neither_batches_nor_the_kind_of_input_change_the_choice(pool, chosen, monkeypatch):
    whole = chosen(pool(), count=15)
    monkeypatch.setattr(projecting, "BATCH_DOCUMENTS", 17)
    assert chosen(pd.DataFrame({"text": TEXTS}), count=15) == whole


@pytest.mark.slow
def test_workers_make_the_same_choice(pool, chosen):
    assert chosen(pool(), count=15, workers=1) == chosen(pool(), count=15)


def test_a_shortlist_of_several_blocks_gives_different_unsure_rows(
    two_classes, pool, chosen, monkeypatch
):
    monkeypatch.setattr(suggesting, "_BLOCK", 60)
    found = chosen(pool(), count=100)
    assert len(set(found)) == 100
    assert np.median(margins(two_classes, found)) < np.quantile(margins(two_classes, TEXTS), 0.3)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_pool(pool, chosen, monkeypatch):
    def peak(rows):
        path = pool(texts_and_labels(rows)[0])
        tracemalloc.start()
        chosen(path, count=5)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    monkeypatch.setattr(projecting, "BATCH_DOCUMENTS", 200)
    peak(8000)
    assert peak(30_000) < peak(8000) + 2_000_000


TASKS = {
    "kda": ("reviews", {"preset": "paper"}, "neg", {"neg", "pos"}),
    "ridge": ("reviews", {"learner": "ridge"}, "neg", {"neg", "pos"}),
    "regress": ("ratings", {"task": "regress", "label_column": "stars"}, "4", set("12345")),
    "multilabel": (
        "tagged",
        {"task": "multilabel", "label_column": "tags", "label_separator": ";"},
        "neg;books",
        {"neg", "pos", "mixed", "books", "kitchen"},
    ),
}


@pytest.mark.parametrize("name", TASKS)
def test_a_round_of_labelling(tmp_path, request, pool, name):
    fixture, options, label, possible = TASKS[name]
    old, model, new = request.getfixturevalue(fixture), tmp_path / "model", tmp_path / "new.csv"
    before = dask_sk.train(old, model=model, **options)["documents"]
    dask_sk.suggest(model, pool(make_ratings(60, seed=3)[0]), count=6, output=new)
    assert {row["suggested_1"] for row in read_csv(new)} <= possible
    with pytest.raises(InputError, match="no labels yet"):
        dask_sk.train(old, new, model=model, **options)
    rows = pd.read_csv(new, dtype=str)
    rows.loc[:3, options.get("label_column", "label")] = label
    rows.to_csv(new, index=False)
    assert dask_sk.train(old, new, model=model, **options)["documents"] == before + 4
    rest = dask_sk.suggest(model, new, output=tmp_path / "rest.csv")
    assert sorted(rest["ids"]) == sorted(rows["id"][4:])


def test_many_classes_give_three_suggestions(tmp_path, pool):
    texts, labels = make_intents(120, 8)
    old = write_csv(tmp_path / "old.csv", list(zip(texts, labels, strict=True))[8:80])
    dask_sk.train(old, model=tmp_path / "model", calibrate=False)
    dask_sk.suggest(tmp_path / "model", pool(texts[80:]), output=tmp_path / "next.parquet")
    names = pd.read_parquet(tmp_path / "next.parquet").columns.tolist()
    assert names[3:] == ["suggested_1", "suggested_2", "suggested_3"]


def test_a_model_with_an_encoder_is_unsure_with_it(tmp_path, reviews, pool, chosen):
    encoder, model = write_encoder(tmp_path / "encoder"), tmp_path / "model"
    dask_sk.train(reviews, model=model, embed=encoder, embed_share=0.5)
    limit = np.quantile(margins(model, TEXTS), 0.25)
    moved = encoder.rename(tmp_path / "moved")
    found = chosen(pool(), model=model, embed=moved, count=20)
    moved.rename(encoder)
    assert np.median(margins(model, found)) < limit
