"""Every learner and task on sequences, against scikit-learn on the plain kernel's features."""

import pickle

import dna
import numpy as np
import pytest
import reference
from sklearn.base import clone
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

import dask_sk
from dask_sk import StringKernelKDA, StringKernelRidge, StringKernelRidgeClassifier, StringKernelSVC
from dask_sk.inference import read_model

COUNT, ALPHA = 54, 0.3
SEQUENCES = [*dna.make_sequences(COUNT - 2, 20)[0], "N" * 20, "acgtacgtNacgtacgtaaa"]
NEW = [
    *dna.make_sequences(4, 20, 1)[0],
    SEQUENCES[1].lower(),
    "ACGTACGTNNACGGTCA",
    "N" * 9,
    "AC",
    "",
]
# With every mismatch that leaves a gapped k-mer, the kernel has features for scikit-learn.
COUNTS = {"kernel": "gapped-counts", "word_length": 6, "informative": 4, "mismatches": 2}
KERNEL = dna.kernel(SEQUENCES + NEW, weights=(15, 5, 1), length=6)
_VALUES, _VECTORS = np.linalg.eigh(KERNEL)
FEATURES = _VECTORS * _VALUES.clip(0) ** 0.5

TARGETS = {
    "two": np.arange(COUNT) % 2,
    "four": np.arange(COUNT) % 4,
    "many": np.arange(COUNT) % 18,
    "several": np.array([[motif in each for motif in ("TGAC", "AAA", "CG")] for each in SEQUENCES]),
    "numbers": np.array([each.count("G") + each.count("C") for each in SEQUENCES]),
}
PEERS = {
    StringKernelSVC: LinearSVC(C=1 / (2 * ALPHA), tol=1e-9, max_iter=100_000, random_state=0),
    StringKernelRidgeClassifier: RidgeClassifier(ALPHA),
    StringKernelRidge: Ridge(ALPHA),
}
CLASSIFIERS = [StringKernelSVC, StringKernelRidgeClassifier]

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")
on_each_form = pytest.mark.parametrize("gram", ["tiles", "implicit"])


def made(kind, **more):
    return kind(**COUNTS | {"alpha": ALPHA, "preset": "paper", "tile_size": 30} | more)


def scores(model, *given):
    return getattr(model, "decision_function", model.predict)(*given)


@on_each_form
@pytest.mark.parametrize(
    ("kind", "task"),
    [
        *((kind, task) for kind in CLASSIFIERS for task in ("two", "four", "many")),
        (StringKernelRidge, "numbers"),
    ],
)
def test_it_equals_scikit_learns(kind, task, gram):
    model = made(kind, gram=gram).fit(SEQUENCES, TARGETS[task])
    peer = clone(PEERS[kind]).fit(FEATURES[:COUNT], TARGETS[task])
    np.testing.assert_allclose(scores(model, SEQUENCES + NEW), scores(peer, FEATURES), atol=5e-4)


@on_each_form
@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_several_labels_are_scikit_learns_scores_less_a_threshold_each(kind, gram):
    model = made(kind, gram=gram).fit(SEQUENCES, TARGETS["several"])
    peer = OneVsRestClassifier(PEERS[kind]).fit(FEATURES[:COUNT], TARGETS["several"])
    assert np.ptp(scores(model, NEW) - scores(peer, FEATURES[COUNT:]), axis=0).max() < 5e-4


@on_each_form
@pytest.mark.parametrize("strands", [1, 2])
def test_kda_on_the_default_kernel_with_its_cut_at_d(gram, strands):
    how = {"kernel": "gapped", "single_strand": strands == 1, **dna.SMALL}
    model = StringKernelKDA(gram=gram, **how).fit(SEQUENCES, TARGETS["four"])
    weights = model._model.header.feature_map.weights
    kernel = dna.kernel(SEQUENCES + NEW, SEQUENCES, weights, 7, strands)
    expected = reference.decisions(kernel[:COUNT], TARGETS["four"], kernel[COUNT:])
    np.testing.assert_allclose(scores(model, NEW), expected, atol=1e-4)


@on_each_form
@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_weights_and_vectors_of_ones_own(kind, gram):
    chance, y = np.random.default_rng(0), TARGETS["two"]
    weights, vectors = chance.uniform(0.2, 4, COUNT), chance.standard_normal((len(KERNEL), 9))
    model = made(kind, gram=gram, embed_share=0.4)
    model.fit(SEQUENCES, y, weights, vectors=vectors[:COUNT])
    x = np.hstack([0.6**0.5 * FEATURES, 0.4**0.5 * normalize(vectors)])
    expected = scores(clone(PEERS[kind]).fit(x[:COUNT], y, weights), x[COUNT:])
    np.testing.assert_allclose(scores(model, NEW, vectors[COUNT:]), expected, atol=5e-4)


@pytest.mark.parametrize(
    "more", [{"alpha": "auto"}, {"auto": True, "preset": None}, {"auto": True, "alpha": None}]
)
def test_tuning_keeps_the_kernel_and_gives_probabilities(more):
    (sequences, labels), (new, truth) = dna.make_sequences(60, 20), dna.make_sequences(20, 20, 1)
    model = made(StringKernelSVC, calibrate=True, **more).fit(sequences, labels)
    assert (model.ngram_range_, model.weighting_) == ((6, 6), "none")
    assert model.classes_[model.predict_proba(new).argmax(axis=1)].tolist() == truth


@pytest.mark.parametrize(
    ("task", "more"),
    [
        ("two", {}),
        ("four", {"single_strand": True}),
        ("many", {}),
        ("two", {"max_features": 300}),
        ("many", {"max_size": "40kB"}),
    ],
)
def test_every_way_to_hold_a_model_gives_the_same_scores(tmp_path, task, more):
    fitted = made(StringKernelSVC, **more).fit(SEQUENCES, TARGETS[task])
    fitted.save(tmp_path)
    expected, by_numpy = fitted._model.project(NEW), read_model(tmp_path).project(NEW)
    np.testing.assert_allclose(by_numpy.projections, expected.projections, atol=1e-6)
    np.testing.assert_allclose(by_numpy.known, expected.known)
    loaded = dask_sk.load_model(tmp_path)
    again = clone(loaded).set_params(preset="paper", tile_size=30).fit(SEQUENCES, TARGETS[task])
    for model in (loaded, again, pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_allclose(scores(model, NEW), scores(fitted, NEW), atol=1e-6)


def test_a_pruned_model_keeps_the_motif():
    (sequences, labels), (new, truth) = dna.make_sequences(80), dna.make_sequences(40, seed=1)
    model = StringKernelSVC("gapped", max_features=50, **dna.SMALL).fit(sequences, labels)
    assert len(model._model.table.keys) == 50
    assert model.score(new, truth) >= 0.95


def test_a_loaded_model_is_fitted_again_with_another_word_length(tmp_path):
    made(StringKernelSVC).fit(SEQUENCES, TARGETS["two"]).save(tmp_path)
    model = dask_sk.load_model(tmp_path).set_params(word_length=5)
    assert model.fit(SEQUENCES, TARGETS["two"]).ngram_range_ == (5, 5)
