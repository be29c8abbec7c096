import pickle
import random
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from subsumption import reference
from subsumption.samples import reviews

from dask_sk import SubsumptionVectorizer
from dask_sk.errors import InputError


def names_of(vectorizer):
    return vectorizer.get_feature_names_out().tolist()


def random_texts(rng, count):
    words = ["a", "B", "c", "d", "the", "of", ","]
    return [" ".join(rng.choices(words, k=rng.randrange(14))) for _ in range(count)]


@pytest.mark.parametrize("seed", range(12))
def test_features_equal_the_definitions(seed):
    rng = random.Random(seed)
    texts, unseen = random_texts(rng, 50), [*random_texts(rng, 10), "a new c d"]
    labels = rng.choices("xyz"[: 2 + seed % 2], k=50)
    lengths = rng.choice([(1, 2), (1, 3), (1, 4), (2, 3)])
    delta, min_df, stop = rng.choice([0, 0.002, 0.02]), rng.randint(1, 4), {"the", "of"}

    found = [reference.ngrams(text, *lengths) for text in texts]
    gains = {
        feature: reference.gain([feature in own for own in found], labels)
        for feature, documents in Counter(f for own in found for f in own).items()
        if documents >= min_df and not set(feature[1]) <= stop
    }
    expected = sorted(reference.surviving(gains, delta))

    vectorizer = SubsumptionVectorizer(lengths, delta=delta, min_df=min_df, stop_words=stop)
    fitted = vectorizer.fit_transform(texts, labels)
    assert names_of(vectorizer) == [" ".join(words) for _, words in expected]
    assert vectorizer.information_gain_ == pytest.approx([gains[f] for f in expected], abs=1e-11)
    for documents, matrix in [(texts, fitted), (unseen, vectorizer.transform(unseen))]:
        present = [[f in reference.ngrams(text, *lengths) for f in expected] for text in documents]
        assert matrix.toarray().tolist() == present


def test_a_phrase_stays_only_if_it_says_more_than_its_words():
    texts, labels = reviews()
    kept = names_of(SubsumptionVectorizer().fit(texts, labels))
    everything = names_of(SubsumptionVectorizer(delta=None).fit(texts, labels))
    assert {"not funny", "funny", "hated"} <= set(kept) < set(everything)
    assert "we hated" in set(everything) - set(kept)


def test_top_n_keeps_the_highest_gains_and_their_ties():
    texts, labels = reviews()
    whole = SubsumptionVectorizer().fit(texts, labels)
    least = np.sort(whole.information_gain_)[-3]
    expected = whole.get_feature_names_out()[whole.information_gain_ >= least].tolist()
    assert names_of(SubsumptionVectorizer(top_n=3).fit(texts, labels)) == expected


@pytest.mark.parametrize(
    ("stop_words", "expected"),
    [
        ("default", {"not", "n't", "plot"}),
        ("sklearn", {"n't", "plot"}),
        ("spacy", {"plot"}),
        ("none", {"the", "is", "not", "n't", "plot"}),
        (None, {"the", "is", "not", "n't", "plot"}),
        (["PLOT", "the"], {"is", "not", "n't"}),
    ],
)
def test_stop_lists(stop_words, expected):
    if stop_words == "spacy":
        pytest.importorskip("spacy")
    vectorizer = SubsumptionVectorizer((1, 1), min_df=1, stop_words=stop_words)
    assert set(names_of(vectorizer.fit(["The plot isn't", "Not"], [0, 1]))) == expected


def test_it_is_tuned_in_a_pipeline():
    texts, labels = reviews()
    pipeline = make_pipeline(SubsumptionVectorizer(), LinearSVC())
    grid = {"subsumptionvectorizer__delta": [None, 0.002]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(texts, labels)
    assert search.predict(["It is not funny.", "We loved it."]).tolist() == ["neg", "pos"]


def test_it_takes_a_column_of_a_table():
    texts, labels = reviews()
    columns = make_column_transformer((SubsumptionVectorizer(), "text"))
    columns.fit(pd.DataFrame({"text": texts}), pd.Series(labels, dtype="category"))
    assert "subsumptionvectorizer__not funny" in columns.get_feature_names_out()


@pytest.mark.parametrize("container", [tuple, np.array, pd.Series, iter])
def test_any_sequence_of_texts_gives_the_same_matrix(container):
    texts, labels = reviews()
    expected = SubsumptionVectorizer().fit_transform(texts, labels)
    assert (SubsumptionVectorizer().fit_transform(container(texts), labels) != expected).nnz == 0


@pytest.mark.parametrize("texts", [[], [""], ["?!", "wholly unseen"]])
def test_texts_without_features_give_empty_rows(texts):
    vectorizer = SubsumptionVectorizer().fit(*reviews())
    matrix = vectorizer.transform(texts)
    assert (matrix.shape, matrix.nnz) == ((len(texts), len(names_of(vectorizer))), 0)


def test_a_clone_is_not_fitted():
    with pytest.raises(NotFittedError):
        clone(SubsumptionVectorizer().fit(*reviews())).transform(["text"])


def test_patterns_are_found_after_pickling_and_without_the_store(spacy_model, tmp_path):
    texts, labels = reviews(20)
    vectorizer = SubsumptionVectorizer(
        patterns=True, delta=None, spacy_model=spacy_model, store=tmp_path / "store"
    )
    fitted = vectorizer.fit_transform(texts, labels)
    shutil.rmtree(tmp_path / "store")
    restored = pickle.loads(pickle.dumps(vectorizer))
    assert (restored.transform(texts) != fitted).nnz == 0
    row = restored.transform(["Everyone hated it."])
    assert "<subj> ActVP(hated)" in restored.get_feature_names_out()[row.indices]
    assert restored.transform([]).shape == (0, fitted.shape[1])
    assert not (tmp_path / "store").exists()


def test_folds_that_share_a_store_parse_each_text_once(spacy_model, parsed_texts, tmp_path):
    texts, labels = reviews(30)
    vectorizer = SubsumptionVectorizer(patterns=True, spacy_model=spacy_model, store=tmp_path)
    assert cross_val_score(make_pipeline(vectorizer, LinearSVC()), texts, labels, cv=3).min() > 0.8
    assert sorted(parsed_texts) == sorted(set(texts))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ngram_range": (1, 5)}, r"\(1, 5\).*within 1-4"),
        ({"ngram_range": (2, 1)}, r"\(2, 1\).*within 1-4"),
        ({"delta": -1}, "delta is -1"),
        ({"delta": float("nan")}, "delta is nan"),
        ({"min_df": 0.5}, "min_df is 0.5"),
        ({"min_df": 61}, "no feature occurs in 61 of the 60"),
        ({"top_n": 0}, "top_n is 0"),
        ({"patterns": "no"}, "patterns is 'no'"),
        ({"stop_words": "french"}, "stop_words is 'french'"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        SubsumptionVectorizer(**options).fit(*reviews())


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ("one text", [0], "str"),
        (["a", None], [0, 1], "1 is None"),
        (pd.DataFrame({"title": ["a", "b"], "text": ["c", "d"]}), [0, 1], "DataFrame"),
        ([], [], "no documents"),
        (["a", "b"], None, "y is None"),
        (["a", "b"], [0], r"shape \(1,\)"),
        (["a", "b"], ["x", "x"], "only one class"),
        (["a", "b"], ["x", None], "missing"),
        (["a", "b"], [1.0, float("nan")], "nan is not a class"),
        (["", "..."], [0, 1], "no feature occurs"),
    ],
)
def test_bad_data_is_refused(texts, labels, message):
    with pytest.raises(InputError, match=message):
        SubsumptionVectorizer().fit(texts, labels)
