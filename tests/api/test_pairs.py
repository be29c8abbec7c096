"""`predict --against`, against the scores that each side gets alone."""

import pandas as pd
import pytest
from corpora import make_reviews

import dask_sk
from dask_sk.errors import CorpusWarning, InputError
from dask_sk.jobs.prediction import projecting

TEXTS = [row[0] for row in make_reviews(24, seed=5)]
BEFORE, AFTER = pd.DataFrame({"text": TEXTS[:12]}), pd.DataFrame({"text": TEXTS[12:]})
IDS = [f"rs{at}" for at in range(12)]
READERS = {
    "csv": pd.read_csv,
    "parquet": pd.read_parquet,
    "jsonl": lambda path: pd.read_json(path, lines=True),
}


@pytest.fixture
def model(two_classes):
    return two_classes


@pytest.fixture
def table(tmp_path):
    def table(model, *inputs, suffix="csv", **options):
        dask_sk.predict(model, *inputs, output=(path := tmp_path / f"out.{suffix}"), **options)
        return READERS[suffix](path)

    return table


@pytest.mark.parametrize("suffix", READERS)
def test_a_delta_is_the_difference_of_two_predictions(model, table, monkeypatch, suffix):
    before, after = table(model, BEFORE).score, table(model, AFTER).score
    monkeypatch.setattr(projecting, "BATCH_DOCUMENTS", 5)
    found = table(model, BEFORE, against=[AFTER[:7], AFTER[7:]], suffix=suffix)
    assert list(found) == ["id", "alternative_id", "score", "alternative_score", "delta"]
    assert list(map(int, found.id)) == list(map(int, found.alternative_id)) == list(range(12))
    assert found.score.tolist() == pytest.approx(before.tolist())
    assert found.alternative_score.tolist() == pytest.approx(after.tolist())
    assert found.delta.tolist() == pytest.approx((after - before).tolist())


@pytest.mark.parametrize("task", ["classify", "multilabel"])
def test_both_scores_are_of_the_references_best_class(table, tmp_path, task):
    labelled = pd.DataFrame({"text": TEXTS, "label": ["a", "b", "c"] * 8})
    dask_sk.train(labelled, model=(model := tmp_path / "model"), task=task)
    found, others = table(model, BEFORE, against=AFTER[::-1]), table(model, AFTER[::-1], top=3)
    assert found.label.tolist() == table(model, BEFORE, top=1).top_1.tolist()
    assert (found.label != others.top_1).any()
    for row, other in zip(found.itertuples(), others.to_dict("records"), strict=True):
        scores = {other[f"top_{at}"]: other[f"top_{at}_score"] for at in (1, 2, 3)}
        assert row.alternative_score == pytest.approx(scores[row.label])


def test_a_delta_of_numbers_is_in_their_units(table, tmp_path):
    numbered = pd.DataFrame({"text": TEXTS, "label": [at % 7 for at in range(24)]})
    dask_sk.train(numbered, model=(model := tmp_path / "model"), task="regress")
    change = table(model, AFTER).score - table(model, BEFORE).score
    assert table(model, BEFORE, against=AFTER).delta.tolist() == pytest.approx(change.tolist())


def test_kept_columns_and_a_limit(model, table):
    found = table(model, BEFORE, against=AFTER[:5], keep_columns="text", limit=3)
    assert found.text.tolist() == TEXTS[:3]


@pytest.mark.slow
def test_workers_give_the_same_rows(model, table):
    here, there = (table(model, BEFORE, against=AFTER, workers=count) for count in (None, 1))
    pd.testing.assert_frame_equal(here, there)


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        (BEFORE, AFTER[:11], "12 documents and --against has 11"),
        (BEFORE[:1], AFTER, "1 document and --against has 12"),
        (BEFORE.assign(id=IDS), AFTER.assign(id=IDS[::-1]), "pair 1 would be 'rs0' and 'rs11'"),
    ],
)
def test_inputs_that_do_not_pair_leave_no_output(model, tmp_path, capfd, before, after, message):
    for output in (None, tmp_path / "out.csv"):
        with pytest.raises(InputError, match=message):
            dask_sk.predict(model, before, against=after, output=output)
    assert not capfd.readouterr().out
    assert not list(tmp_path.iterdir())


def test_ids_that_stop_agreeing_are_warned_of(model, table):
    with pytest.warns(CorpusWarning, match="differ in 3 of 12 pairs"):
        table(model, BEFORE.assign(id=IDS), against=AFTER.assign(id=[*IDS[:9], *IDS[10:], "new"]))


@pytest.mark.parametrize(
    "options",
    [{"top": 2}, {"only": "pos"}, {"class_columns": False}, {"sample": 3}, {"where": "a=b"}],
    ids=str,
)
def test_options_without_a_meaning_are_refused(model, options):
    with pytest.raises(InputError, match=f"^--against.*{next(iter(options))[:5]}"):
        dask_sk.predict(model, BEFORE, against=AFTER, **options)


def test_the_output_is_a_file_apart_from_the_alternatives(model, tmp_path):
    AFTER.to_csv(after := tmp_path / "after.csv", index=False)
    with pytest.raises(InputError, match="which is an input"):
        dask_sk.predict(model, BEFORE, against=after, output=after)
    with pytest.raises(InputError, match="give --output a file"):
        dask_sk.predict(model, after, against=after, output=tmp_path / "folder")
