"""What a job does with no flags, what gives way to a flag, and what keeps the paper's settings."""

import pickle
import shutil
from pathlib import Path

import joblib
import numpy as np
import pytest
import reference
from corpora import make_ratings, make_reviews, make_tagged, texts_and_labels, write_csv
from sklearn.base import clone
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

import dask_sk
from dask_sk import InputError, StringKernelKDA, StringKernelRidge, StringKernelSVC
from dask_sk.options import presets

FIXTURES = Path(__file__).parents[1] / "fixtures"
NEW = [*texts_and_labels(12, 3, seed=1)[0], "Unheard-of   zebras", "a", ""]
SVM = LinearSVC(C=1, tol=1e-9, max_iter=100_000, random_state=0)
DEFAULT = {
    **{"preset": "default", "ngrams": "1-8", "weighting": "nb-idf", "min_df": 2, "min_weight": 0},
    **{"pad": True, "fold": True, "learner": "svm", "alpha": 0.5, "calibrated": True},
}
PAPER = {
    **{"preset": "paper", "ngrams": "5-8", "weighting": "none", "min_df": 1, "min_weight": 0},
    **{"pad": False, "fold": False, "learner": "kda", "alpha": 0.2, "calibrated": False},
}

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


@pytest.fixture(autouse=True)
def here(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write_csv("in.csv", make_reviews(120))


def used(result):
    return {name: result[name] for name in DEFAULT}


def train(**options):
    return dask_sk.train("in.csv", model="model", **options)


def rows_for(texts, members, **options):
    return np.split(reference.default_rows(texts + NEW, texts, members, **options), [len(texts)])


@pytest.mark.parametrize("gram", ["auto", "implicit"])
@pytest.mark.parametrize(
    "options",
    [{}, {"min_df": 1}, {"min_df": 3, "min_weight": 1}, {"min_df": 1, "min_weight": 1}],
    ids=str,
)
def test_the_default_svm_is_scikit_learns_on_the_reference_features(gram, options):
    texts, labels = texts_and_labels(120, 3)
    x, new = rows_for(texts, [np.equal(labels, each) for each in set(labels)], **options)
    model = StringKernelSVC(calibrate=False, gram=gram, **options).fit(texts, labels)
    expected = clone(SVM).fit(x, labels).decision_function(new)
    np.testing.assert_allclose(model.decision_function(NEW), expected, atol=1e-4)


def test_so_are_ridge_on_classes_and_on_numbers():
    texts, stars = make_ratings(120)
    is_high = np.greater(stars, np.mean(stars))
    x, new = rows_for(texts, [is_high, ~is_high])
    found = StringKernelRidge().fit(texts, stars).predict(NEW)
    np.testing.assert_allclose(found, Ridge(0.5).fit(x, stars).predict(new), atol=1e-4)
    model = dask_sk.StringKernelRidgeClassifier(calibrate=False).fit(texts, is_high)
    expected = RidgeClassifier(0.5).fit(x, is_high).decision_function(new)
    np.testing.assert_allclose(model.decision_function(NEW), expected, atol=1e-4)


def test_several_labels_differ_from_it_by_a_threshold_each():
    texts, tags = make_tagged(120)
    marks = MultiLabelBinarizer().fit_transform(tags)
    x, new = rows_for(texts, marks.T == 1)
    found = StringKernelSVC(calibrate=False).fit(texts, marks).decision_function(NEW)
    expected = OneVsRestClassifier(SVM).fit(x, marks).decision_function(new)
    assert np.ptp(found - expected, axis=0).max() < 1e-4


@pytest.mark.parametrize("gram", ["auto", "implicit"])
def test_min_df_counts_documents_by_their_weights(gram):
    (texts, labels), weights = texts_and_labels(80), np.random.default_rng(0).integers(0, 4, 80)
    model = StringKernelSVC(calibrate=False, gram=gram)
    repeated = clone(model).fit(np.repeat(texts, weights), np.repeat(labels, weights))
    found = model.fit(texts, labels, weights).decision_function(NEW)
    np.testing.assert_allclose(found, repeated.decision_function(NEW), atol=1e-4)


def test_each_command_says_the_settings_that_it_used(cli):
    line = (
        "Kernel: presence, n = 1-8, nb-idf weighting, min-df 2, folded, padded. "
        "Learner: svm, with probabilities. Alpha: 0.5."
    )
    for command, *more in [("train", "--model", "model"), ("evaluate", "--folds", 2), ("plan",)]:
        assert line in cli(command, "in.csv", *more).out
        assert used(cli(command, "in.csv", *more, "--json").json) == DEFAULT
    assert line in cli("status", "model").out


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--preset paper", PAPER),
        ("--learner kda", PAPER),
        ("--rule nearest", PAPER),
        ("--preset paper --learner svm --pad", PAPER | {"learner": "svm", "pad": True}),
        ("--preset default --learner kda", DEFAULT | {"learner": "kda"}),
        ("--no-lowercase", DEFAULT | {"fold": False}),
        ("--no-fold --no-pad", DEFAULT | {"fold": False, "pad": False}),
        ("--no-calibrate", DEFAULT | {"calibrated": False}),
        ("--gram tiles", DEFAULT | {"weighting": "none", "min_df": 1}),
        ("--ngrams 5-8 --alpha 0.2", DEFAULT | {"ngrams": "5-8", "alpha": 0.2}),
        ("--weighting none --min-df 1", DEFAULT | {"weighting": "none", "min_df": 1}),
        ("--auto", DEFAULT | dict.fromkeys(["ngrams", "weighting", "learner", "alpha"], "auto")),
    ],
)
def test_a_flag_is_kept_and_the_defaults_give_way_to_it(cli, flags, expected):
    assert used(cli("plan", "in.csv", *flags.split(), "--json").json) == expected


def test_flags_that_cannot_go_together_are_refused(cli):
    ran = cli("plan", "in.csv", "--gram", "tiles", "--min-df", 2)
    assert (ran.status, "--min-df 2 learns weights" in ran.err) == (2, True)


def test_numbers_get_ridge_and_no_probabilities(ratings):
    planned = dask_sk.plan(ratings, task="regress", label_column="stars")
    assert used(planned) == DEFAULT | {"learner": "ridge", "calibrated": False}


def test_the_corpus_size_settles_only_what_was_not_given(monkeypatch):
    def floors(**options):
        planned, trained = dask_sk.plan("in.csv", **options), train(**options)
        assert used(planned) == used(trained)
        return trained["min_df"], trained["min_weight"]

    assert (floors(limit=50), floors(limit=50, min_df=2)) == ((1, 0), (2, 0))
    monkeypatch.setattr(presets, "MANY_CHARACTERS", 5000)
    assert (floors(), floors(min_weight=0), floors(weighting="idf")) == ((2, 1), (2, 0), (2, 0))
    assert floors(preset="paper", weighting="nb-idf") == (1, 0)


def test_the_papers_preset_runs_kda_on_reduced_tiles():
    result, (texts, labels) = train(preset="paper"), texts_and_labels(120)
    assert (used(result), result["gram"], result["tiles_reduced"]) == (PAPER, "tiles", 1)
    expected = reference.decisions(reference.kernel(texts), labels, reference.kernel(NEW, texts))
    for model in (dask_sk.load_model("model"), StringKernelKDA().fit(texts, labels)):
        np.testing.assert_allclose(model.decision_function(NEW), expected, atol=1e-6)


def test_a_store_keeps_its_kernel(cli):
    dask_sk.kernel("in.csv", store="store", kernel="spectrum", ngrams="3-4", lowercase=False)
    ran = cli("train", "in.csv", "--store", "store", "--model", "model", "--json")
    assert "keeps the settings that it was made with" in ran.err
    assert (used(ran.json), ran.json["tiles_computed"]) == (PAPER | {"ngrams": "3-4"}, 0)
    assert (ran.json["kernel"], ran.json["lowercase"]) == ("spectrum", False)
    assert train(store="store", ngrams=2)["kernel"] == "presence"
    assert train(store="store", kernel="intersection")["ngrams"] == "5-8"
    with pytest.raises(InputError, match="was made with --no-lowercase"):
        train(store="store", preset="default")


def test_a_store_made_with_the_defaults_keeps_them_and_serves_other_commands():
    assert used(train(store="store", ngrams="2-3"))["ngrams"] == "2-3"
    dask_sk.kernel("in.csv", store="store")
    assert used(train(store="store")) == DEFAULT
    assert used(train(store="store", learner="kda")) == PAPER | {"pad": True, "fold": True}
    with pytest.raises(InputError, match="was made with --fold"):
        train(store="store", preset="paper")


def test_an_earlier_releases_store_grows_with_its_own_settings():
    folder = shutil.copytree(FIXTURES / "format-1", Path("old"))
    inputs = folder / "corpus.json", folder / "more.json"
    result = dask_sk.train(*inputs, store=folder / "store", model="model", append=True)
    assert (used(result), result["kernel"]) == (PAPER | {"ngrams": "3-4"}, "spectrum")
    assert result["tiles_reused"] > 0


@pytest.mark.parametrize("name", ["svm-labels", "small-ridge", "regressor"])
def test_an_earlier_releases_estimator_is_fitted_again_as_it_was(name):
    old = joblib.load(FIXTURES / f"pickles-5/{name}.joblib")
    old.save("old")
    for twin in (clone(old), dask_sk.load_model("old")):
        twin.fit(*make_ratings(120)).save("model")
        then, now = (dask_sk.status(folder) for folder in ("old", "model"))
        assert used(now | {"preset": None}) == used(then | {"preset": None})


def test_what_was_folded_by_an_earlier_release_is_folded_so_still():
    texts, labels, tested = ["ılık su", "ilik su", "soğuk su"], [0, 1, 2], ["ılık", "ILIK"]
    state = StringKernelKDA(ngram_range=2, fold=True).__getstate__()
    del state["attributes"]["fold_version"]
    old = object.__new__(StringKernelKDA)
    old.__setstate__(state | {"format_version": 5})
    clone(old).fit(texts, labels).save("model")
    loaded = dask_sk.load_model("model")
    for model in (loaded, clone(loaded).fit(texts, labels)):
        assert model.predict(tested).tolist() == [0, 1]
    assert (
        len(set(StringKernelKDA(ngram_range=2, fold=True).fit(texts, labels).predict(tested))) == 1
    )


def test_a_store_goes_on_folding_as_it_began():
    write_csv("in.csv", [("ılık su", "a")])
    dask_sk.kernel("in.csv", store="store", fold=True, fold_version=1, ngrams=2)
    dask_sk.kernel(write_csv("more.csv", [("ılık süt", "a")]), store="store", append=True)
    expected = reference.kernel(["ılık su", "ılık süt"], ngrams=(2, 2))
    np.testing.assert_allclose(dask_sk.open_kernel("store"), expected, atol=1e-6)
    with pytest.raises(InputError, match="with --fold-version 1"):
        dask_sk.kernel("more.csv", store="store", append=True, fold_version=2)


def test_an_estimator_knows_before_fit_whether_it_will_give_probabilities():
    models = [StringKernelSVC(), StringKernelKDA(preset="default"), StringKernelKDA()]
    models += [
        StringKernelSVC(preset="paper"),
        StringKernelSVC(calibrate=False),
        StringKernelRidge(),
    ]
    assert [hasattr(each, "predict_proba") for each in models] == [True] * 2 + [False] * 4


def test_weights_by_label_survive_saving_whatever_the_labels_type():
    texts, weights = texts_and_labels(30)[0], {np.int64(3): 2, 7: 0.5}
    model = StringKernelSVC(class_weight=weights).fit(texts, [3, 7] * 15)
    pickle.loads(pickle.dumps(model)).save("model")
    assert clone(dask_sk.load_model("model")).class_weight == {3: 2, 7: 0.5}


@pytest.mark.parametrize("typed", ["neg=2, pos=1", '{"neg": 2, "pos": 1}'])
def test_they_are_typed_as_pairs_or_as_json(cli, typed):
    assert cli("train", "in.csv", "--model", "model", "--class-weight", typed).status == 0
    assert "--class-weight neg=2,pos=1" in cli("status", "model").out


@pytest.mark.parametrize("typed", ["neg", "neg=0", "neg=x", "=2", '{"neg": 2', "[2, 1]"])
def test_other_class_weights_are_refused(cli, typed):
    ran = cli("plan", "in.csv", "--class-weight", typed)
    assert (ran.status, "class_weight" in ran.err) == (2, True)


SHORT = {
    "greeting": ["hi", "hello", "yo", "hey there", "good morning", "👋", "hello again"],
    "refusal": ["no", "nope", "never", "not now", "no thanks", "👎", "不"],
    "assent": ["yes", "y", "sure", "of course", "👍", "好"],
}


@pytest.mark.parametrize("others", [0, 200])
def test_the_shortest_training_rows_are_classified_right(others):
    rows = [(text, label) for label, texts in SHORT.items() for text in texts]
    write_csv("in.csv", rows + [row[:2] for row in make_reviews(others)])
    train()
    tested = [row for row in rows if not others or row[0] in ("hi", "no")]
    texts, labels = zip(*tested, strict=True)
    assert dask_sk.load_model("model").predict(texts).tolist() == list(labels)


def test_padding_shows_nowhere():
    texts, labels = texts_and_labels(120)
    model = StringKernelSVC().fit([*texts, "很好很好", "很差很差"], [*labels, "pos", "neg"])
    typed = ["Superb  GEM ", "a", "", "ÇOK GÜZEL BİR gem… Große"]
    whys = model.explain(typed)
    assert [why.text for why in whys] == ["Superb GEM", *typed[1:]]
    assert [len(why.contributions) for why in whys] == [len(why.text) for why in whys]
    totals = [why.contributions.sum() + why.offset for why in whys]
    np.testing.assert_allclose(totals, model.decision_function(typed), atol=1e-6)
    assert all(each == each.strip() != "" for some in model.phrases_.values() for each in some)
    assert dask_sk.plan("in.csv")["characters"] == sum(map(len, texts))
    with pytest.raises(InputError, match="the longest has 2 characters"):
        StringKernelSVC(ngram_range=5).fit(["hi", "no"], [0, 1])


def test_a_padded_script_without_spaces_keeps_its_short_phrases():
    texts = [
        f"{chr(0x4E00 + at) * 9}{word}{chr(0x5E00 + at) * 9}"
        for at in range(60)
        for word in ("好评", "差劲")
    ]
    phrases = StringKernelSVC().fit(texts, ["pos", "neg"] * 60).phrases_
    assert {phrases["pos"][0], phrases["neg"][0]} <= {"好评", "差劲", *"好评差劲"}


def test_a_study_keeps_the_papers_settings_and_gives_its_baseline_the_class_weights():
    write_csv("in.csv", make_reviews(60, noise=0.8))

    def recalls(**options):
        result = dask_sk.study("in.csv", output="study", kernel="presence", folds=2, **options)
        assert (result["settings"]["ngrams"], result["settings"]["pad"]) == ("5-8", False)
        return np.array([row["classes"]["neg"]["recall"] for row in result["results"]])

    assert (recalls(class_weight={"neg": 50}) > recalls()).tolist() == [True, True]
