"""The compiled look-up, against a dictionary and against the NumPy model."""

from types import SimpleNamespace

import numpy as np
import pytest

from dask_sk.compute.buckets import look_up, make_table
from dask_sk.inference import FeatureMap, Model, ModelHeader, WeightTable
from dask_sk.inference.text import decode, pack
from dask_sk.learn.model import CompiledModel

LARGEST = 2**64 - 1


@pytest.mark.parametrize("count", [0, 1, 20_000])
def test_a_table_gives_each_key_its_word_however_crowded(count):
    spread = np.random.default_rng(0).integers(0, LARGEST, 2 * count, np.uint64).tolist()
    # These all belong in the last bucket, and so spill over into the first.
    crowded = [LARGEST - (at << 32) for at in range(40)]
    wanted = [0, *crowded, *spread]
    words = {key: at + 1 for at, key in enumerate(sorted(wanted[count % 2 :: 2] if count else []))}
    keys, values = (np.array(list(each), np.uint64) for each in (words, words.values()))
    found = np.empty(len(wanted), np.uint64)
    look_up(make_table(keys, values, 17 * len(keys)), np.array(wanted, np.uint64), found)
    assert found.tolist() == [words.get(key, 0) for key in wanted]


@pytest.mark.parametrize(
    ("kernel", "weighting", "components", "is_sparse"),
    [
        ("presence", "nb", 1, False),
        ("intersection", "none", 1, False),
        ("spectrum", "idf", 1, False),
        ("presence", "none", 19, False),
        ("presence", "nb", 19, True),
    ],
)
def test_it_adds_up_what_numpy_does(kernel, weighting, components, is_sparse):
    chance, features = np.random.default_rng(0), FeatureMap(kernel, (1, 7), weighting)
    lengths = [0, 9000, *chance.integers(0, 200, 60), 0]
    documents = decode(pack("".join(chance.choice(list("ab cdé漢😀"), size)) for size in lengths))
    parts = []
    for n in features.ns:
        keys = np.unique(features.occurrences(documents.codes, n)[0])[::2]
        values = chance.random((len(keys), components + features.is_weighted), np.float32)
        # Some rows are full, and some have neither a weight nor a scale.
        values *= chance.random(values.shape) < chance.choice([0, 0.3, 1], (len(keys), 1))
        table = WeightTable(keys, values)
        parts.append((n, table.sparsely(components) if is_sparse else table))
    header = ModelHeader(features, 1, np.empty(0), SimpleNamespace(components=components), 0.7, [])
    ours, theirs = (kind.of(header, parts).measure(documents) for kind in (CompiledModel, Model))
    for each, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(each, expected, rtol=1e-6)
