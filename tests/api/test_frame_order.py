"""However a frame was sampled, shuffled, sorted, filtered or merged, its rows stay whole."""

import random

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from clusters import small_cluster
from corpora import texts_and_labels
from sklearn.compose import ColumnTransformer

import dask_sk
from dask_sk.readers.frames import is_shuffled

TEXTS, LABELS = texts_and_labels(90)
NEW = texts_and_labels(12, seed=1)[0]
# Labels that the texts do not tell, so that only the right pairs give the right model.
WHOLE = pd.DataFrame({"text": TEXTS, "label": random.Random(0).sample(LABELS, 90)})
WHOLE = WHOLE.assign(key=np.arange(90) * 37 % 11, weight=np.arange(90) % 3 + 1.0)
SHOPS = pd.DataFrame({"key": range(10)})


def lazy(frame, parts=5):
    return dd.from_pandas(frame, npartitions=parts)


STEPS = {
    "pandas": {
        "sample": lambda d, seed: d.sample(frac=0.8, random_state=seed),
        "shuffle": lambda d, seed: d.sample(frac=1.0, random_state=seed),
        "sort": lambda d, _: d.sort_values("key"),
        "filter": lambda d, seed: d[d.key != seed % 11],
        "merge": lambda d, _: d.merge(SHOPS, on="key"),
    },
    "polars": {
        "sample": lambda d, seed: d.sample(fraction=0.8, seed=seed),
        "shuffle": lambda d, seed: d.sample(fraction=1.0, shuffle=True, seed=seed),
        "sort": lambda d, _: d.sort("key"),
        "filter": lambda d, seed: d.filter(pl.col("key") != seed % 11),
        "merge": lambda d, _: d.join(pl.from_pandas(SHOPS), on="key"),
    },
    "dask": {
        "sample": lambda d, seed: d.sample(frac=0.8, random_state=seed),
        "shuffle": lambda d, _: d.shuffle("key"),
        "sort": lambda d, _: d.sort_values("key"),
        "filter": lambda d, seed: d[d.key != seed % 11],
        "merge": lambda d, _: d.merge(lazy(SHOPS, 3), on="key"),
    },
}
START = {"pandas": lambda d: d, "polars": pl.from_pandas, "dask": lazy}
UNORDERED = {"shuffle", "sort", "merge"}


def scores(texts, labels, weights):
    # Which rows calibration holds out depends on their order, and a shuffle has none.
    model = dask_sk.StringKernelRidgeClassifier(calibrate=False)
    model.fit(texts, labels, sample_weight=weights)
    return model.decision_function(NEW), model


def assert_gives_the_model_of_its_rows(frame, folder):
    rows = frame.compute() if hasattr(frame, "compute") else frame
    columns = [list(rows[name]) for name in ("text", "label", "weight")]
    expected, reference = scores(*columns)
    found, _ = scores(frame["text"], frame["label"], frame["weight"])
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert reference.score(frame["text"], frame["label"]) == reference.score(*columns[:2])
    options = {"learner": "ridge", "calibrate": False, "weight_column": "weight"}
    dask_sk.train(frame, model=folder / "model", **options)
    trained = dask_sk.load_model(folder / "model").decision_function(NEW)
    np.testing.assert_allclose(trained, expected, atol=1e-5)


@pytest.mark.parametrize("library", STEPS)
@pytest.mark.parametrize(
    "seed", [*range(5), *(pytest.param(n, marks=pytest.mark.slow) for n in range(10, 15))]
)
def test_a_frame_gives_the_model_of_its_computed_rows(library, seed, tmp_path):
    chance, names = random.Random(seed), list(STEPS[library])
    steps = [names[seed % 5], *chance.choices(names, k=seed // 5)]
    # dask itself gives other rows each time that it samples what it has shuffled.
    steps.sort(key=lambda name: library == "dask" and name in UNORDERED)
    frame = START[library](WHOLE)
    for name in steps:
        frame = STEPS[library][name](frame, seed)
    assert_gives_the_model_of_its_rows(frame, tmp_path)


def test_a_random_split_trains_on_its_own_rows_only(tmp_path):
    for part in lazy(WHOLE).random_split([0.8, 0.2], random_state=0):
        assert [each.text for each in dask_sk.read_corpus(part)] == list(part.compute().text)
        assert_gives_the_model_of_its_rows(part, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("step", sorted(UNORDERED))
def test_a_frame_is_shuffled_on_a_cluster(step, tmp_path):
    with small_cluster() as client, client.as_current(), dask.config.set(scheduler=client):
        assert_gives_the_model_of_its_rows(frame := STEPS["dask"][step](lazy(WHOLE), 0), tmp_path)
        assert (is_shuffled(frame.text), is_shuffled(frame.persist().text)) == (True, False)


def test_a_frame_that_differs_in_each_run_is_run_once():
    runs = []

    def mixed(part):
        runs.append(len(part))
        return part.sample(frac=1.0)

    frame = lazy(WHOLE).map_partitions(mixed, meta=WHOLE[:0]).shuffle("key")
    found, _ = scores(frame.text, frame.label, frame.weight)
    np.testing.assert_allclose(found, scores(WHOLE.text, WHOLE.label, WHOLE.weight)[0], atol=1e-5)
    assert sum(runs) == 90


def test_the_transformers_pair_their_rows_too():
    frame = lazy(WHOLE).sample(frac=1.0, random_state=0)
    rows = frame.compute()
    for kind in (dask_sk.StringKernelKDA, dask_sk.SubsumptionVectorizer):
        found, expected = (kind().fit_transform(d.text, d.label) for d in (frame, rows))
        assert abs(found - expected).max() < 1e-6


@pytest.mark.parametrize("step", sorted(UNORDERED))
def test_labels_from_another_run_of_a_shuffle_are_refused(step):
    frame = STEPS["dask"][step](lazy(WHOLE), 0)
    for labels in (frame.label.compute(), frame.label.repartition(npartitions=1)):
        with pytest.raises(dask_sk.InputError, match="persist the frame"):
            dask_sk.StringKernelKDA().fit(frame.text, labels)
    frame = frame.persist()
    found, _ = scores(frame.text, frame.label.compute(), None)
    np.testing.assert_allclose(found, scores(frame.text, frame.label, None)[0])


def test_lazy_labels_are_refused():
    frame = pl.from_pandas(WHOLE).lazy()
    with pytest.raises(dask_sk.InputError, match="Collect the frame"):
        dask_sk.StringKernelKDA().fit(frame.select("text"), frame.select("label"))


def test_pandas_output_keeps_a_shuffled_index():
    frame = WHOLE.sample(frac=1.0, random_state=0)
    steps = [("text", dask_sk.StringKernelKDA(), "text"), ("key", "passthrough", ["key"])]
    both = ColumnTransformer(steps).set_output(transform="pandas")
    found = both.fit_transform(frame, frame.label)
    pd.testing.assert_frame_equal(found, both.fit(frame, frame.label).transform(frame))
    assert found.index.equals(frame.index)
