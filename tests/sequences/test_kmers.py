"""`export --format kmers`: the file alone gives a model's scores."""

import json
from itertools import product
from pathlib import Path

import dna
import numpy as np
import pytest
from corpora import write_csv

import dask_sk
from dask_sk import InputError

SETTINGS = {"kernel": "gapped-counts", "word_length": 5, "informative": 3, "mismatches": 2}
WEIGHTS = (10, 4, 1)  # C(l - m, k)
SEQUENCES, LABELS = dna.make_sequences(60, 30)
NEW = [*dna.make_sequences(4, 30, seed=1)[0], "ACGTTGCANNACGGATCAAAAAAA"]
EVERY_WORD = ["".join(bases) for bases in product("ACGT", repeat=5)]


def trained(folder, labels=LABELS, **keywords):
    corpus = write_csv(folder / "in.csv", list(zip(SEQUENCES, labels, strict=True)))
    dask_sk.train(corpus, model=folder / "model", **SETTINGS | keywords)
    return folder / "model"


def exported(model, **keywords):
    result = dask_sk.export(model, format="kmers", output=model.parent / "w.tsv", **keywords)
    lines = (line.split("\t") for line in Path(result["output"]).read_text().splitlines())
    return {word: float(weight) for word, weight in lines}, result


def scores_from(weights, offset, strands=2):
    weights = {dna.reverse_complement(word): weight for word, weight in weights.items()} | weights
    sums = [sum(weights[word] for word in dna.words(each, 5)) for each in NEW]
    squares = dna.kernel(NEW, None, WEIGHTS, 5, strands, normalize=False).diagonal()
    return sums / np.sqrt(squares) + offset


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("kmers"))


@pytest.mark.parametrize(
    "keywords",
    [{}, {"learner": "svm"}, {"learner": "kda"}, {"single_strand": True}, {"max_features": 200}],
    ids=str,
)
def test_the_weights_give_the_score(tmp_path, keywords):
    model, strands = trained(tmp_path, **keywords), 2 - ("single_strand" in keywords)
    weights, result = exported(model)
    wanted = [word for word in EVERY_WORD if strands == 1 or word <= dna.reverse_complement(word)]
    assert list(weights) == wanted
    assert (result["words"], result["label"]) == (len(wanted), "pos")
    assert np.count_nonzero(list(weights.values())) <= keywords.get("max_features", len(wanted))
    scores = dask_sk.load_model(model).decision_function(NEW)
    assert scores_from(weights, result["offset"], strands) == pytest.approx(scores, abs=1e-5)


def test_a_regression_gives_its_numbers(tmp_path):
    model = trained(tmp_path, [each.count("G") / 7 for each in SEQUENCES], task="regress")
    weights, result = exported(model)
    numbers = dask_sk.load_model(model).predict(NEW)
    assert scores_from(weights, result["offset"]) == pytest.approx(numbers, abs=1e-5)
    with pytest.raises(InputError, match="no classes"):
        exported(model, label="high")


@pytest.mark.parametrize("learner", ["kda", "svm"])
def test_each_of_several_classes_has_its_weights(tmp_path, learner):
    model = trained(tmp_path, "abc" * 20, learner=learner)
    weights, result = exported(model, label="b")
    scores = dask_sk.load_model(model).decision_function(NEW)[:, 1]
    assert scores_from(weights, result["offset"]) == pytest.approx(scores, abs=1e-5)
    for label in (None, "d"):
        with pytest.raises(InputError, match="--label one of 'a', 'b', 'c'"):
            exported(model, label=label)


def test_the_first_of_two_classes_turns_the_signs(model):
    (weights, result), (turned, other) = exported(model), exported(model, label="neg")
    assert turned == {word: -weight for word, weight in weights.items()}
    assert other["offset"] == -result["offset"]


def test_standard_output_has_only_the_weights(model, cli):
    status, out, err = cli("export", model, "--format", "kmers")
    assert (status, out) == (0, Path(exported(model)[1]["output"]).read_text())
    assert "512 5-mers (towards 'pos'" in err
    ran = cli("export", model, "--format", "kmers", "--output", model.parent / "w.tsv", "--json")
    assert json.loads(ran[1])["word_length"] == 5


def test_what_has_no_such_export_is_refused(model, two_classes, reviews, tmp_path):
    dask_sk.kernel(reviews, store=(store := tmp_path / "store"), ngrams=2, limit=5)
    for place, keywords, reason in [
        (two_classes, {"format": "kmers"}, "is of text"),
        (store, {"format": "kmers"}, "is a store"),
        (store, {"format": "npy", "label": "pos"}, "--label"),
        (model, {"format": "npy"}, "is a model"),
        (model, {"format": "kmers", "normalize": False}, "--no-normalize"),
        (model, {"format": "kmers", "output": model / "w.tsv"}, "inside"),
    ]:
        with pytest.raises(InputError, match=reason):
            dask_sk.export(place, **{"output": tmp_path / "out"} | keywords)
    assert not (tmp_path / "out").exists()
