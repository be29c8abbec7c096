"""Data frames of pandas, polars, Arrow and dask."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from clusters import small_cluster
from corpora import make_tagged, texts_and_labels, write_csv
from sklearn.preprocessing import MultiLabelBinarizer

import dask_sk
from dask_sk.inference import Model

TEXTS, LABELS = texts_and_labels(60, 3)
GAPS = [None if at % 20 == 3 else text for at, text in enumerate(TEXTS)]
BLANKS = [text or "" for text in GAPS]
COLUMNS = {
    "object": lambda values: pd.Series(values, dtype=object),
    "nan": lambda values: pd.Series([np.nan if v is None else v for v in values]),
    "string": lambda values: pd.Series(values, dtype="string"),
    "category": lambda values: pd.Series(values, dtype="category"),
    "polars": pl.Series,
    "polars categories": lambda values: pl.Series(values, dtype=pl.Categorical),
    "arrow": pa.array,
    "arrow chunks": lambda values: pa.chunked_array([values[:7], values[7:]]),
    "arrow dictionary": lambda values: pa.array(values).dictionary_encode(),
    "dask": lambda values: dd.from_pandas(pd.Series(values), npartitions=3),
}
FRAMES = {
    "pandas": pd.DataFrame,
    "nullable": lambda data: pd.DataFrame(data).convert_dtypes(),
    "polars": pl.DataFrame,
    "lazy polars": pl.LazyFrame,
    "arrow": pa.table,
    "dask": lambda data: dd.from_pandas(pd.DataFrame(data), npartitions=4),
}

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


@pytest.fixture(scope="module")
def fitted():
    return dask_sk.StringKernelKDA(calibrate=True).fit(BLANKS, LABELS)


@pytest.mark.slow
@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_a_column_is_as_its_list_with_missing_texts_blank(fitted, column):
    model = dask_sk.StringKernelKDA(calibrate=True)
    model.fit(column(GAPS), column(LABELS), groups=column(list(map(str, range(60)))))
    np.testing.assert_array_equal(model.predict_proba(column(GAPS)), fitted.predict_proba(BLANKS))
    assert model.classes_.tolist() == fitted.classes_.tolist()
    assert model.score(column(GAPS), column(LABELS)) == fitted.score(BLANKS, LABELS)
    np.testing.assert_array_equal(
        dask_sk.string_kernel(column(GAPS)), dask_sk.string_kernel(BLANKS)
    )
    with pytest.raises(dask_sk.InputError, match="missing labels: 1, the first in row 59"):
        model.fit(TEXTS, column([*LABELS[:-1], None]))


@pytest.mark.slow
@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_a_frame_is_read_as_its_file(tmp_path, frame):
    stars = [None if at == 8 else len(label) + (label == "pos") for at, label in enumerate(LABELS)]
    data = {"Key": list(range(100, 160)), "Review Text": GAPS, "label": stars}
    file = write_csv(tmp_path / "in.csv", list(zip(*data.values(), strict=True)), tuple(data))
    assert list(dask_sk.read_corpus(frame(data))) == list(dask_sk.read_corpus(file))
    ours, theirs = (
        dask_sk.evaluate(
            each, test=each, id_column="key", sample=30, predictions=tmp_path / "p.csv"
        )
        for each in (frame(data), file)
    )
    assert ours | {"seconds": 0} == theirs | {"seconds": 0}
    assert dask_sk.train([frame(data), file], model=tmp_path / "model")["documents"] == 118


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pandas", "polars", "arrow"])
def test_several_labels_in_lists_or_in_columns(name):
    texts, tags = make_tagged(40)
    lists = FRAMES[name]({"text": texts, "labels": tags})
    lists = pa.table(lists).to_pandas() if name == "pandas" else lists
    read = [each.label for each in dask_sk.read_corpus(lists, task="multilabel")]
    assert read == [tuple(sorted(each)) for each in tags]
    marks = MultiLabelBinarizer().fit(tags)
    columns = FRAMES[name](dict(zip(marks.classes_, marks.transform(tags).T, strict=True)))
    model = dask_sk.StringKernelRidgeClassifier().fit(FRAMES[name]({"text": texts}), columns)
    assert model.classes_.tolist() == marks.classes_.tolist()
    assert model.score(texts, columns) == model.score(texts, marks.transform(tags))


def test_a_pandas_frame_of_odd_objects():
    frame = pd.DataFrame([["superb", np.True_, object()], [42, False, None]], index=[9, 9])
    read = dask_sk.read_corpus(frame, text_column="0", label_column="1")
    assert [each[:3] for each in read] == [("superb", "true", "0"), ("42", "false", "1")]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (pd.DataFrame({"words": ["a"], "label": ["b"]}), "data frame has no usual text column"),
        (pd.DataFrame([["a", "b"]], columns=["text", "text"]), "two columns with one name"),
        (pd.DataFrame({"text": [], "label": []}), "holds no documents"),
        (pd.DataFrame({"text": [b"\xff"], "label": ["b"]}), "holds bytes that are not"),
        (pd.Series(["a"]), "must be a path or a data frame"),
    ],
)
def test_an_unusable_frame_is_refused(tmp_path, given, message):
    with pytest.raises(dask_sk.InputError, match=message):
        dask_sk.train(given, model=tmp_path / "model")


def watched(made):
    """A dask frame that notes each partition as it is made."""
    whole = pd.DataFrame({"text": GAPS, "label": LABELS}, index=np.arange(60) * 3)
    parts = [whole[:25], whole[:0], whole[25:]]
    return whole, dd.from_map(lambda at: made.append(at) or parts[at], range(3), meta=whole[:0])


def test_a_dask_frame_is_read_a_partition_at_a_time():
    records = dask_sk.read_corpus(watched(made := [])[1])
    assert (next(records).text, made) == (TEXTS[0], [0])
    assert (len(list(records)), made) == (59, [0, 1, 2])


@pytest.mark.parametrize("method", ["predict", "decision_function", "predict_proba"])
def test_the_answers_to_a_dask_series_are_lazy(fitted, method):
    whole, frame = watched(made := [])
    lazy = getattr(fitted, method)(frame.text)
    assert (made, lazy.npartitions) == ([], 3)
    found = lazy.compute()
    assert found.index.tolist() == whole.index.tolist()
    assert found.to_numpy().tolist() == getattr(fitted, method)(BLANKS).tolist()
    if method == "predict":
        assert (found.name, found.dtype) == ("label", lazy.dtype)
        assert frame.assign(said=lazy).compute().said.tolist() == found.tolist()
    else:
        assert list(lazy.columns) == list(found.columns) == fitted.classes_.tolist()


@pytest.mark.slow
def test_lazy_answers_are_of_the_model_as_it_was():
    texts = dd.from_pandas(pd.Series(TEXTS), npartitions=2)
    model = dask_sk.StringKernelRidge().fit(TEXTS, np.arange(60) % 3)
    lazy, expected = model.predict(texts), model.predict(TEXTS)
    other = model.fit(TEXTS, np.arange(60)).predict(texts)
    first, second = dask.compute(lazy, other)
    np.testing.assert_allclose(first, expected)
    np.testing.assert_allclose(second, model.predict(TEXTS))


@pytest.mark.slow
def test_a_worker_gets_the_model_once(monkeypatch, fitted):
    used, project = [], Model.project
    lazy = fitted.predict(dd.from_pandas(pd.Series(TEXTS), npartitions=12))
    monkeypatch.setattr(Model, "project", lambda *given: used.append(given[0]) or project(*given))
    with small_cluster() as client:
        found = client.compute(lazy).result()
    assert (len(used), len(set(map(id, used)))) == (12, 1)
    assert used[0] is not fitted._model
    assert found.tolist() == fitted.predict(TEXTS).tolist()
