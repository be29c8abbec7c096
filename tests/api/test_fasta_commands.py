"""Commands on FASTA files, and the kernel that those choose."""

import csv
import gzip
import io

import pandas as pd
import pytest
from dna import SMALL, make_sequences

import dask_sk
from dask_sk.errors import CorpusWarning, InputError
from dask_sk.readers import arrival

SEQUENCES, LABELS = make_sequences(40)
TABLE = pd.DataFrame({"text": SEQUENCES, "label": LABELS})


def as_fasta(sequences):
    return "".join(f">s{at} a note\n{each}\n" for at, each in enumerate(sequences))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    made = tmp_path_factory.mktemp("fasta")
    for label in ("pos", "neg"):
        (made / f"{label}.fa").write_text(as_fasta(TABLE.text[TABLE.label == label]))
    return [made / "pos.fa", made / "neg.fa"]


@pytest.fixture(scope="module")
def model(files, tmp_path_factory):
    dask_sk.train(files, model=(made := tmp_path_factory.mktemp("model")), **SMALL)
    return made


def test_the_model_is_that_of_the_same_sequences_in_a_table(model, tmp_path):
    dask_sk.train([TABLE[1::2], TABLE[::2]], model=tmp_path, kernel="gapped", **SMALL)
    ours, theirs = (dask_sk.load_model(m).decision_function(SEQUENCES) for m in (model, tmp_path))
    assert ours == pytest.approx(theirs)


def test_fasta_chooses_the_kernel_unless_told_otherwise(files):
    for inputs in (files, files[0].parent, files[0].parent / "*", [TABLE, *files]):
        assert dask_sk.plan(inputs, **SMALL)["kernel"] == "gapped"
    assert dask_sk.plan(files, kernel="presence", ngrams=3)["kernel"] == "presence"
    assert dask_sk.plan(TABLE)["kernel"] == "presence"
    with pytest.raises(InputError, match=r"FASTA input chooses.*--ngrams.*--kernel presence"):
        dask_sk.plan(files, ngrams=3)


def test_standard_input_chooses_it_too(cli):
    done = cli("plan", "-", "--json", stdin=gzip.compress(as_fasta(SEQUENCES).encode()))
    assert done.json["kernel"] == "gapped"


@pytest.mark.parametrize("first", [{"kernel": "presence"}, {"kernel": "gapped-counts", **SMALL}])
def test_a_store_keeps_its_kernel(files, tmp_path, first):
    dask_sk.kernel(files[0], store=tmp_path, **first)
    assert dask_sk.kernel(files[1], store=tmp_path, append=True)["kernels"] == [first["kernel"]]
    assert dask_sk.plan(files, store=tmp_path)["kernel"] == first["kernel"]


def test_evaluate_takes_a_test_file_for_each_label(files, model):
    with pytest.warns(CorpusWarning, match="also occur in training"):
        assert dask_sk.evaluate(files, test=files, **SMALL)["accuracy"] == 1
    assert dask_sk.evaluate(files, model=model)["accuracy"] == 1
    with pytest.raises(InputError, match=r"neg\.fa would be taken for training"):
        dask_sk.evaluate(files, files[1], test=files[0])


def test_predict_waits_for_what_follows_a_lone_header(model, cli, monkeypatch):
    lines = as_fasta(SEQUENCES[:3]).encode().splitlines(keepends=True)
    for blocks in (lines, [b"".join(lines)]):
        monkeypatch.setattr(arrival, "blocks_of", lambda _, blocks=blocks: iter(blocks))
        done = cli("predict", model, "-", "--keep-columns", "all")
        rows = [row[:4] for row in csv.reader(io.StringIO(done.out))]
        assert rows[1:] == [[f"s{at}", "a note", SEQUENCES[at], LABELS[at]] for at in range(3)]


def test_files_of_new_sequences_have_no_labels_for_a_model(model, tmp_path):
    new = [tmp_path / "chr1.fa", tmp_path / "chr2.fa"]
    for seed, path in enumerate(new, 1):
        path.write_text(as_fasta(make_sequences(3, seed=seed)[0]))
    assert {each["true"] for each in dask_sk.explain(model, new)["explanations"]} == {None}
    dask_sk.suggest(model, new, count=4, output=tmp_path / "sheet.csv")
    assert len(pd.read_csv(tmp_path / "sheet.csv")) == 4


def test_a_refused_sequence_is_named(files, model, tmp_path):
    (bad := tmp_path / "neg.fa").write_text(">fine\nACGTACGT\n>kinase\nMKVLEEQ\n")
    with pytest.raises(InputError, match="Its id is 'kinase', and its label 'neg'"):
        dask_sk.train(files[0], bad, model=tmp_path / "model", **SMALL)
    with pytest.raises(InputError, match="Its id is 'kinase'"):
        dask_sk.predict(model, bad, output=tmp_path / "out.csv")


def test_deduplicating_writes_fasta_or_keeps_the_labels(files, tmp_path):
    (copies := tmp_path / "copies.fa").write_text(as_fasta(SEQUENCES[:5] * 2))
    dask_sk.similar(copies, deduplicate=True, output=tmp_path / "kept.fa")
    assert (tmp_path / "kept.fa").read_text() == as_fasta(SEQUENCES[:5])
    with pytest.raises(InputError, match="FASTA of one label"):
        dask_sk.similar(files, deduplicate=True, output=tmp_path / "both.fa")
    dask_sk.similar(files, deduplicate=True, output=tmp_path / "both.csv")
    assert pd.read_csv(tmp_path / "both.csv").label.tolist() == ["pos"] * 20 + ["neg"] * 20
