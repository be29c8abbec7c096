"""Appended stores, parses and pickles that a release wrote, which must always open."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
import reference
from release import record
from release.comparing import assert_holds, but_the_blank
from sklearn.base import clone

import dask_sk

FIXTURES = Path(__file__).parents[1] / "fixtures"
PICKLES = sorted(set(FIXTURES.glob("pickles-*/*.joblib")) - set(FIXTURES.glob("*/unfitted.*")))

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


@pytest.fixture(params=[FIXTURES / "format-1"], ids=lambda folder: folder.name)
def folder(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "fixture")


def test_an_appended_store_opens_whole_and_is_reused(folder):
    store, inputs = folder / "appended-store", [folder / "corpus.json", folder / "more.json"]
    texts = [each.text for each in dask_sk.read_corpus(*inputs)]
    assert dask_sk.verify(store)["ok"]
    expected = reference.kernel(texts, ngrams=(3, 3))
    np.testing.assert_allclose(dask_sk.open_kernel(store), expected, atol=1e-7)
    assert dask_sk.kernel(inputs[1], store=store, append=True)["tiles_computed"] == 0
    for given in (inputs[:1], inputs):
        assert dask_sk.train(given, model=folder / "new", store=store, ngrams=3)["tiles_reused"]


def test_a_store_with_parses_opens_whole(folder):
    store = folder / "parsed-store"
    assert dask_sk.verify(store)["ok"]
    assert dask_sk.status(store)["sections"]["parses"] > 0


def test_stored_parses_are_reused(folder, spacy_model):
    options = {"output": folder / "report", "spacy_model": spacy_model, "min_df": 1}
    reused = dask_sk.subsume(folder / "corpus.json", store=folder / "parsed-store", **options)
    fresh = dask_sk.subsume(folder / "corpus.json", **options)
    assert reused["documents_parsed"] == 0 < fresh["documents_parsed"]
    assert (reused["types"], reused["phrases"]) == (fresh["types"], fresh["phrases"])


@pytest.mark.parametrize("file", PICKLES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_pickled_estimator_answers_as_it_did_and_pickles_again(request, tmp_path, file):
    if "pattern" in file.stem:
        request.getfixturevalue("spacy_model")
    recorded = json.loads(file.with_name("answers.json").read_text())[file.stem]
    estimator = joblib.load(file)
    assert_holds(record.answers(estimator), but_the_blank(recorded))
    joblib.dump(estimator, tmp_path / "again")
    assert record.answers(joblib.load(tmp_path / "again")) == record.answers(estimator)


@pytest.mark.parametrize("pickles", sorted(FIXTURES.glob("pickles-*")), ids=lambda f: f.name)
def test_an_unpickled_estimator_is_cloned_and_saved(pickles, tmp_path):
    unfitted = clone(joblib.load(pickles / "unfitted.joblib"))
    assert (unfitted.kernel, unfitted.alpha, unfitted.auto) == ("spectrum", 2, False)
    assert unfitted.fit(["superb", "awful"], [1, 0]).ngram_range_ == (5, 8)
    fitted = joblib.load(pickles / "tuned-kda.joblib")
    fitted.save(tmp_path / "model")
    loaded = dask_sk.load_model(tmp_path / "model")
    assert (loaded.max_features, loaded.class_weight) == (200, "balanced")
    np.testing.assert_array_equal(loaded.transform(record.NEW), fitted.transform(record.NEW))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["kda", "vectorizer"])
def test_a_pickle_loads_before_dask_sk_is_imported(name):
    code = "import joblib, sys; print(joblib.load(sys.argv[1]).transform(['very funny']).shape[0])"
    file = FIXTURES / f"pickles-1/{name}.joblib"
    assert subprocess.check_output([sys.executable, "-c", code, file]).strip() == b"1"
