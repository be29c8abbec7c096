"""A class's phrases are in its own training rows, as those most often word them."""

import numpy as np
import pytest
from corpora import make_reviews, make_tagged, write_csv
from hypothesis import given
from hypothesis import strategies as st

import dask_sk
from dask_sk.inference.text import pack
from dask_sk.jobs.training import describing
from dask_sk.learn.phrases import count_holders

TEXT = st.text("ab é한", max_size=14)


@given(st.lists(TEXT, min_size=1, max_size=9), st.lists(TEXT.filter(bool), max_size=30))
def test_the_counts_are_those_of_a_substring_search(texts, phrases):
    odd = np.arange(len(texts), dtype=np.int32)[1::2]
    (counts,) = count_holders(pack(texts), [odd], [phrases])
    assert counts[: len(phrases)].tolist() == [sum(p in t for t in texts[1::2]) for p in phrases]


def assert_true(model, members):
    said = dask_sk.explain(model)
    assert said["phrases"].keys() == members.keys()
    for label, texts in members.items():
        holders = [sum(p in text.lower() for text in texts) for p in said["phrases"][label]]
        assert (said["phrase_documents"][label], min(holders) > 0) == (holders, True)


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["presence", "intersection", "spectrum"])
@pytest.mark.parametrize("is_sampled", [False, True])
def test_every_phrase_is_in_rows_of_its_class(monkeypatch, tmp_path, kernel, is_sampled):
    if is_sampled:
        for name in ("_SAMPLE", "_LEAST_SAMPLE"):
            monkeypatch.setattr(describing, name, np.array([1500, 20]))
        monkeypatch.setattr(describing, "_COUNTED_DOCUMENTS", 7)
    rows = [(text, label, at % 5) for at, (text, label, _) in enumerate(make_reviews(160, 4))]
    file = write_csv(tmp_path / "rows.csv", rows, ("text", "label", "weight"))
    dask_sk.train(file, model=tmp_path / "model", kernel=kernel, weight_column="weight")
    labels = {row[1] for row in rows}
    assert_true(tmp_path / "model", {k: [t for t, y, w in rows if y == k and w] for k in labels})


def test_the_phrases_of_several_labels(tmp_path, tagged):
    options = {"task": "multilabel", "label_column": "tags", "label_separator": ";"}
    labels = dask_sk.train(tagged, model=tmp_path / "model", **options)["classes"]
    rows = list(zip(*make_tagged(150), strict=True))
    assert_true(tmp_path / "model", {k: [text for text, has in rows if k in has] for k in labels})


def test_an_ngram_is_widened_to_the_commonest_form_in_its_class():
    texts = ["the unrefundable one", "so prefunding it", *["a refunds b", "c refunded d"] * 2]
    texts += ["e refunded f", "so it was", "the one", "it is late", "so late"]
    labels = ["other", *["refund"] * 6, *["other"] * 4]
    phrases = dask_sk.StringKernelKDA(ngram_range=(5, 5)).fit(texts, labels).phrases_
    assert phrases["refund"][0] == "refunded"
    assert "unrefundable" not in phrases["refund"]
