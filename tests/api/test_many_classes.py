"""An SVM of many classes, whose weights are sparse, against scikit-learn on explicit features."""

import pickle

import numpy as np
import pytest
import reference
from corpora import make_intents, write_csv
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_matrix
from sklearn.svm import LinearSVC

import dask_sk
from dask_sk import StringKernelSVC
from dask_sk.inference import WeightTable, read_model
from dask_sk.learn import linear
from dask_sk.learn.sparse import SparseVector, transposed

TEXTS, LABELS = make_intents(900, 35)
NEW = [*make_intents(40, 35)[0][-9:], "a text like no other"]
MEMBERS = [np.equal(LABELS, each) for each in sorted(set(LABELS))]

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(linear, "_PART_VALUES", 1)
    monkeypatch.setattr("dask_sk.learn.learner._PROJECTED_DOCUMENTS", 20)
    monkeypatch.setattr("dask_sk.jobs.training.sorting._PART_BYTES", 20_000)


def expected_scores(members, **options):
    rows = reference.default_rows(TEXTS + NEW, TEXTS, members, **options)
    peers = (
        LinearSVC(tol=1e-8, dual=True).fit(csr_matrix(rows[: len(TEXTS)]), each) for each in members
    )
    return np.column_stack([peer.decision_function(rows[len(TEXTS) :]) for peer in peers])


@pytest.mark.parametrize(
    ("gram", "min_df"),
    [
        ("auto", 2),
        pytest.param("auto", 1, marks=pytest.mark.slow),
        pytest.param("implicit", 2, marks=pytest.mark.slow),
    ],
)
def test_every_way_to_hold_the_model_gives_scikit_learns_scores(tmp_path, gram, min_df):
    fitted = StringKernelSVC(calibrate=False, gram=gram, min_df=min_df).fit(TEXTS, LABELS)
    fitted.save(tmp_path)
    expected, plain = expected_scores(MEMBERS, min_df=min_df), read_model(tmp_path)
    # Only descent leaves coefficients at exactly zero.
    assert plain.table.sparse or gram == "implicit"
    for model in (fitted, dask_sk.load_model(tmp_path), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_allclose(model.decision_function(NEW), expected, atol=1e-4)
        # So many that the compiled loops answer.
        np.testing.assert_allclose(model.decision_function(NEW * 2000)[:10], expected, atol=1e-4)
    for told, scores in zip(fitted.explain(NEW), expected, strict=True):
        assert told.contributions.sum() + told.offset == pytest.approx(scores.max(), abs=1e-4)
    assert dask_sk.verify(tmp_path)["ok"]


def test_several_labels_are_solved_in_parts_too():
    marks = np.transpose(MEMBERS) | np.roll(MEMBERS, 1, axis=0).T
    fitted = StringKernelSVC().fit(TEXTS, marks)
    np.testing.assert_allclose(
        (found := fitted.decision_function(NEW)) - found[0],
        (scores := expected_scores(marks.T)) - scores[0],
        atol=1e-4,
    )


def test_a_rough_tolerance_leaves_out_small_weights_and_keeps_the_scores_near():
    exact, rough = (
        StringKernelSVC(calibrate=False, tolerance=each).fit(TEXTS, LABELS) for each in (None, 1e-2)
    )
    assert len(rough._model.table.sparse.weights) < 0.9 * len(exact._model.table.sparse.weights)
    expected = exact.decision_function(NEW)
    np.testing.assert_allclose(rough.decision_function(NEW), expected, atol=0.03 * np.ptp(expected))


def test_a_weight_counts_as_repeats():
    weights, options = 1 + np.arange(len(TEXTS)) % 2, {"calibrate": False}
    weighted = StringKernelSVC(**options).fit(TEXTS, LABELS, sample_weight=weights)
    repeated = StringKernelSVC(**options).fit(*(np.repeat(x, weights) for x in (TEXTS, LABELS)))
    np.testing.assert_allclose(*(m.decision_function(NEW) for m in (weighted, repeated)), atol=1e-4)


@pytest.mark.slow
def test_calibration_folds_and_vectors_agree_with_a_dense_model(monkeypatch, tmp_path):
    file = write_csv(tmp_path / "in.csv", list(zip(TEXTS, LABELS, strict=True)))
    vectors = np.random.default_rng(0).normal(size=(len(TEXTS), 3))

    def answers():
        fitted = StringKernelSVC(embed_share=0.3).fit(TEXTS, LABELS, vectors=vectors)
        tested = dask_sk.evaluate(file, folds=2, report=tmp_path / "report.html")
        return fitted.predict_proba(NEW, vectors=vectors[:10]), tested["accuracy"]

    sparse = answers()
    monkeypatch.setattr(linear.SVM, "is_sparse", lambda *_: False)
    dense = answers()
    np.testing.assert_allclose(sparse[0], dense[0], atol=1e-4)
    assert sparse[1] == dense[1] > 0.5


@pytest.mark.parametrize("size", [90_000, 2_000_000])
def test_it_fits_a_size_and_is_quantised_only_to_keep_more(tmp_path, size):
    StringKernelSVC(calibrate=False, max_size=size).fit(TEXTS, LABELS).save(tmp_path)
    assert sum(each.stat().st_size for each in tmp_path.rglob("*") if each.is_file()) <= size
    assert read_model(tmp_path).header.is_sparse == (size > 1e6)
    assert dask_sk.load_model(tmp_path).score(TEXTS, LABELS) > 0.8


def test_pruning_keeps_the_strongest_rows_whole():
    whole, pruned = (
        StringKernelSVC(calibrate=False, max_features=most)
        .fit(TEXTS, LABELS)
        ._model.table.dense(35)
        for most in (None, 500)
    )
    rows = dict(zip(whole.keys.tolist(), whole.values, strict=True))
    assert len(pruned.keys) == 500
    np.testing.assert_array_equal(pruned.values, [rows[key] for key in pruned.keys.tolist()])


def test_more_than_5000_classes_are_refused():
    with pytest.raises(dask_sk.InputError, match="5,001 classes, and the limit is 5,000"):
        StringKernelSVC().fit(*make_intents(10_002, 5001))


@given(arrays("f4", st.tuples(st.integers(1, 9), st.integers(1, 6)), elements=st.integers(-1, 1)))
def test_sparse_rows_stand_for_their_matrix(dense):
    (size, width), keys = dense.shape, np.arange(len(dense), dtype="u8")
    table = WeightTable(keys, dense[:, :0], transposed(list(map(SparseVector.of, dense.T))))
    rows, direction = np.arange(size)[::-2], np.arange(width) + 1.0
    joined = WeightTable.joined([table.take(rows), table.take(slice(1, size))])
    np.testing.assert_array_equal(joined.dense(width).values, np.vstack([dense[rows], dense[1:]]))
    np.testing.assert_array_equal(table.along(rows, direction), dense[rows] @ direction)
    np.testing.assert_array_equal(table.total(rows, rows * 1.0, width), rows @ dense[rows])
