"""The inference package needs only NumPy, and gives the answers of the compiled loops."""

import json
import shutil
import subprocess
import sys
import tracemalloc
from itertools import pairwise, starmap
from pathlib import Path
from unittest import mock

import google_crc32c
import numpy as np
import pytest
from corpora import texts_and_labels
from hypothesis import given
from hypothesis import strategies as st

import dask_sk
from dask_sk import inference
from dask_sk.inference.lookup import Lookup
from dask_sk.inference.sealed import numpy_crc32c
from dask_sk.inference.text import Preparation
from dask_sk.inference.weights import SparseRows

FIXTURES = Path(__file__).parent / "fixtures"
TEXTS, LABELS = texts_and_labels(45, 3)
TEXTS[:2] = ["aaaaaaaa 漢字漢字 😀😀", "ÉÉ İi ab ab ab"]
SETTINGS = [
    {"kernel": "presence", "fold": True},
    {"kernel": "intersection", "weighting": "idf", "lowercase": False},
    {"kernel": "spectrum", "weighting": "nb", "max_size": "25kB"},
]
pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")
some_texts = st.lists(st.text("ab supe漢字😀Éİ\t\u200b", max_size=30) | st.text(), max_size=5)


@pytest.fixture(scope="module", params=SETTINGS, ids=lambda each: each["kernel"])
def saved(request, tmp_path_factory):
    """An estimator, and its folder."""
    folder = tmp_path_factory.mktemp("model")
    fitted = dask_sk.StringKernelSVC(ngram_range=(1, 4), calibrate=True, **request.param)
    fitted.fit(TEXTS, LABELS).save(folder)
    return fitted, folder


@given(texts=some_texts)
def test_numpy_projects_any_text_as_the_compiled_loops_do(saved, texts):
    fitted, folder = saved
    pairs = zip(
        inference.read_model(folder).project(texts), fitted._model.project(texts), strict=True
    )
    for ours, compiled in pairs:
        np.testing.assert_allclose(ours, compiled, atol=1e-6)


@given(texts=some_texts, size=st.integers(1, 40))
def test_a_long_text_is_the_sum_of_its_pieces(saved, texts, size):
    model, text = inference.read_model(saved[1]), " ".join([*texts, "a" * 20, TEXTS[2]])
    whole = model.project([text])
    with mock.patch.object(inference.model, "_PIECE_FEATURES", size):
        for ours, expected in zip(model.project([text]), whole, strict=True):
            np.testing.assert_allclose(ours, expected, atol=1e-12)
        np.testing.assert_allclose(model.project_one(text), whole.projections[0], atol=1e-12)


def test_a_long_text_takes_little_more_memory_than_the_keys_of_one_n(saved):
    model = inference.read_model(saved[1])
    text = "".join(map(chr, np.random.default_rng(0).integers(0x4E00, 0x5E00, 400_000)))
    tracemalloc.start()
    model.project_one(text)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 36 * len(text)


@given(st.lists(st.integers(0, 300), min_size=1, max_size=4), st.sampled_from([0, 40]))
def test_a_lookup_finds_just_the_keys_that_are_there(sizes, common_bits):
    """Keys may crowd, as those of a substring's occurrences do."""
    drawn = np.random.default_rng(sizes).integers(2**64, size=(len(sizes), 320), dtype=np.uint64)
    drawn >>= common_bits
    keys = np.concatenate([np.sort(each[:size]) for each, size in zip(drawn, sizes, strict=True)])
    spans = dict(enumerate(starmap(slice, pairwise(np.cumsum([0, *sizes]))), 2))
    is_known, rows = Lookup(keys, spans).find(np.repeat(list(spans), 320), drawn.ravel())
    np.testing.assert_array_equal(is_known, np.isin(drawn.ravel(), keys))
    np.testing.assert_array_equal(keys[rows], drawn.ravel()[is_known])


@pytest.mark.parametrize(("rows", "width"), [(0, 3), (1, 9), (40, 1), (40, 3)])
def test_sparse_rows_add_up_whether_empty_partial_or_full(rows, width):
    chance = np.random.default_rng(0)
    dense = chance.normal(size=(rows, width)).astype("f4") * (chance.random((rows, width)) < 0.6)
    chosen, factors = chance.permutation(rows), chance.random(rows)
    total = SparseRows.of(dense).total(chosen, factors, width)
    np.testing.assert_allclose(total, factors @ dense[chosen])


def test_a_copy_of_it_predicts_with_numpy_alone(saved, tmp_path):
    shutil.copytree(Path(inference.__file__).parent, tmp_path / "copied")
    code = """
import json, sys
before = set(sys.modules)
from copied import read_model
model = read_model(sys.argv[1])
odds = model.header.rule.probabilities(model.project(sys.argv[2:]).projections)
loaded = {name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names
print(json.dumps([odds.tolist(), sorted(name for name in loaded if name[0] != "_")]))
"""
    command = [sys.executable, "-c", code, saved[1], *TEXTS[:4], ""]
    odds, loaded = json.loads(subprocess.check_output(command, cwd=tmp_path))
    np.testing.assert_allclose(odds, saved[0].predict_proba([*TEXTS[:4], ""]), atol=1e-6)
    assert loaded == ["copied", "numpy"]


@pytest.mark.parametrize("name", ["format-1/weighted-model", "format-2/small-ridge"])
def test_it_reads_earlier_formats_and_refuses_damage(tmp_path, name):
    folder = shutil.copytree(FIXTURES / name, tmp_path / "model")
    model, expected = inference.read_model(folder), dask_sk.load_model(folder)
    scores = model.header.rule.scores(model.project(TEXTS).projections)
    np.testing.assert_allclose(scores, expected.decision_function(TEXTS), atol=1e-6)
    file = next(folder.glob("weights/*/keys/c.0"))
    file.write_bytes(file.read_bytes()[::-1])
    with pytest.raises(dask_sk.DamagedError, match="checksum"):
        inference.read_model(folder)


@given(st.binary(max_size=700))
def test_its_checksum_is_crc32c(data):
    assert numpy_crc32c(np.frombuffer(data, np.uint8)) == google_crc32c.value(data)


def test_a_feature_map_survives_json():
    features = inference.FeatureMap("spectrum", (2, 3), "nb", Preparation(False, True))
    plain = json.loads(json.dumps(features.to_plain()))
    assert inference.FeatureMap.from_plain(plain) == features
    with pytest.raises(dask_sk.InputError, match="The kernel 'later' is none of"):
        inference.FeatureMap.from_plain(plain | {"kernel": "later"})
