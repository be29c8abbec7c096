import json
import pickle
import unicodedata

import numpy as np
import pytest
import reference
from corpora import make_reviews, texts_and_labels, write_csv
from hypothesis import given, settings
from hypothesis import strategies as st

import dask_sk
from dask_sk.inference.folding import folded, folded_whole

WIDE = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def disguised(text):
    return "\u200b".join(text.upper().translate(WIDE))


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("GÜZEL BİR FİLM", "güzel bir film"),
        ("ILIK ılık", "ilik ilik"),
        ("كِتَـــابٌ جَمِيلٌ أَنَا آسِفٌ", "كتاب جميل أنا آسف"),
        ("שָׁלוֹם עֲלֵיכֶם", "שלום עליכם"),
        ("BI\u0307R " + "BİR".lower(), "bir bir"),
        ("GROSSE GROẞE große", "grosse grosse grosse"),
        ("ＦＲＥＥ 𝐌𝐨𝐧𝐞𝐲 ℍⅨ ﬁ", "free money hix fi"),
        ("v\u200bi\u00ada\u200dg\ufe0fr\u2060a", "viagra"),
        ("cafe\u200b\u0301 ΟΔΟΣ οδος ｶﾞ 한", "café οδοσ οδοσ ガ 한"),
    ],
)
def test_the_same_words_typed_another_way(typed, plain):
    assert folded(typed) == plain
    assert dask_sk.string_kernel([typed], [plain], ngram_range=(2, 4), fold=True) == pytest.approx(
        1
    )
    assert dask_sk.string_kernel([typed], [plain], ngram_range=(2, 4)) < 0.9


@pytest.mark.parametrize(
    "text", ["किताब हिंदी", "ที่นี่ดีมาก", "tiếng việt", "йод ёж", "مؤمن إلى شيئ", "がぱ"]
)
def test_marks_that_are_parts_of_letters_stay(text):
    assert folded(text) == folded(unicodedata.normalize("NFD", text)) == text


# Letters that join, marks of several classes, and what folding drops or expands.
AWKWARD = "aIiİıßΣς .가각ㅋㅠㄳ\u1161\u11a8か\u3099ﾞا\u0654\u064e\u0640ש\u05c1"
AWKWARD += "\u0301\u0307\u0323\u0345\u200b…，"


@settings(max_examples=1000)
@given(st.text(AWKWARD, max_size=8) | st.text(), st.sampled_from([1, 2]))
def test_the_quick_way_is_the_definition(text, version):
    assert folded(text, version) == folded_whole(text, version)


@pytest.mark.slow
def test_no_character_is_wrongly_passed_over():
    texts = (f"{before}{chr(code)}." for code in range(0x20000) for before in ("a", "가", "\u1100"))
    assert [text for text in texts if folded(text) != folded_whole(text)] == []


@pytest.mark.slow
@given(st.text(AWKWARD) | st.text())
def test_a_folded_text_stays_as_it_is(text):
    once = folded(text)
    assert once == folded(once) == unicodedata.normalize("NFKC", once)
    assert once == folded(unicodedata.normalize("NFD", text))


@pytest.mark.slow
def test_folding_cannot_swell_a_document_past_the_limit():
    with pytest.raises(dask_sk.InputError, match="limit"):
        dask_sk.string_kernel(["\ufdfa" * 1_200_000], fold=True)


@pytest.mark.slow
def test_a_model_records_it(tmp_path):
    texts, labels = texts_and_labels(30)
    typed = list(map(disguised, texts))
    fitted = dask_sk.StringKernelKDA(fold=True).fit(typed, labels)
    fitted.save(tmp_path / "model")
    assert json.loads((tmp_path / "model/model.json").read_text())["fold"] is True
    expected = dask_sk.StringKernelKDA().fit(texts, labels).decision_function(texts)
    for model in (dask_sk.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(fitted))):
        assert model.fold
        np.testing.assert_allclose(model.decision_function(typed), expected, atol=1e-6)
        (why,) = model.explain(typed[:1])
        assert (why.text, len(why.contributions)) == (texts[0].lower(), len(texts[0]))


def test_a_store_records_it(cli, tmp_path):
    rows, store = make_reviews(20), tmp_path / "store"
    corpus = write_csv(tmp_path / "in.csv", [(disguised(text), label) for text, label, _ in rows])
    assert cli("kernel", corpus, "--store", store, "--fold").status == 0
    assert cli("status", store, "--json").json["fold"]
    assert json.loads((store / "manifest.json").read_text())["fold"] is True
    expected = reference.kernel([row[0] for row in rows])
    np.testing.assert_allclose(dask_sk.open_kernel(store), expected, atol=1e-6)
    for more in ((), ("--append",)):
        assert cli("kernel", corpus, "--store", store, *more, "--json").json["tiles_computed"] == 0
        refused = cli("kernel", corpus, "--store", store, "--no-fold", *more)
        assert (refused.status, "with --fold" in refused.err) == (2, True)
