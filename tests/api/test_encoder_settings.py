"""An encoder is run as its own files say, and is known by all of them."""

import shutil

import huggingface_hub
import numpy as np
import pytest
from corpora import texts_and_labels
from encoders import MEAN, POOLING, VOCABULARY, embedded, table, write_encoder
from sklearn.preprocessing import normalize

import dask_sk
from dask_sk.learn.encoder import find_encoder, load_encoder

TEXTS = ["a superb story but tedious", "awful kettle"]
PROMPTS = {"prompts": {"query": "the film was ", "other": "a "}, "default_prompt_name": "query"}


def vectors(folder, texts=TEXTS):
    return load_encoder(find_encoder(str(folder))).embed(texts)


def states(text):
    return table()[list(map(VOCABULARY.index, text.replace("film", "?").split()))]


@pytest.mark.parametrize(
    ("mode", "pool"),
    [
        ("mean", lambda x: x.mean(axis=0)),
        ("lasttoken", lambda x: x[-1]),
        ("weightedmean", lambda x: np.arange(1, len(x) + 1) @ x),
        (["cls", "max"], lambda x: np.hstack([x[0], x.max(axis=0)])),
    ],
)
def test_the_newer_files_of_sentence_transformers_are_read(mode, pool, tmp_path):
    settings = {POOLING: {"pooling_mode": mode}, "tokenizer_config.json": {"model_max_length": 3}}
    expected = normalize([pool(states(text)[:3]) for text in TEXTS])
    found = vectors(write_encoder(tmp_path, settings=settings))
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("is_pooled", [True, False])
def test_a_default_prompt_comes_before_each_text(is_pooled, tmp_path):
    pooling = {POOLING: MEAN[POOLING] | {"include_prompt": is_pooled}}
    write_encoder(tmp_path, settings=pooling | {"config_sentence_transformers.json": PROMPTS})
    expected = [states("the film was " * is_pooled + text).mean(axis=0) for text in TEXTS]
    found = vectors(tmp_path, [*TEXTS, ""])
    np.testing.assert_allclose(found, normalize([*expected, np.zeros(70)]), atol=1e-6)


def test_an_encoder_that_names_no_pooling_needs_the_option(cli, reviews, tmp_path):
    encoder, model = write_encoder(tmp_path / "encoder", settings={}), tmp_path / "model"
    words = ["train", reviews, "--model", model, "--embed", encoder, "--embed-share", 1]
    ran = cli(*words)
    assert (ran.status, "--embed-pooling" in ran.err) == (2, True)
    assert cli(*words, "--embed-pooling", "cls").status == 0
    loaded = dask_sk.load_model(model, embed=shutil.move(encoder, tmp_path / "moved"))
    assert loaded.embed_pooling == "cls"
    assert len(set(loaded.decision_function(["superb story", "superb awful waste"]))) == 1


def test_logits_are_no_embedding(cli, reviews, tmp_path):
    ran = cli("evaluate", reviews, "--embed", write_encoder(tmp_path / "e", output="logits"))
    assert (ran.status, "gives only logits" in ran.err, "--embed" in ran.err) == (2, True, True)


def test_weights_in_a_file_of_any_name_tell_encoders_apart(reviews, tmp_path):
    first, second = (write_encoder(tmp_path / f"{n}", n, weights="model.onnx.data") for n in (0, 1))
    assert len({(each / "onnx/model.onnx").read_bytes() for each in (first, second)}) == 1
    options = {"model": tmp_path / "model", "store": tmp_path / "store", "embed_share": 0.5}
    for encoder in (first, second):
        assert dask_sk.train(reviews, embed=encoder, **options)["partitions_embedded"] == 1
    with pytest.raises(dask_sk.InputError, match="is another"):
        dask_sk.load_model(tmp_path / "model", embed=first)


def test_the_hub_gives_the_graph_s_files_and_its_source_s_settings(monkeypatch, tmp_path):
    copied = {"config.json": {"_name_or_path": "some/source"}}
    write_encoder(tmp_path / "some/copy", weights="weights.bin", settings=copied)
    write_encoder(tmp_path / "some/source", settings={POOLING: {"pooling_mode": "cls"}})

    def download(name, revision, allow_patterns):
        for each in (each for each in allow_patterns if (tmp_path / name / each).is_file()):
            (target := tmp_path / "cache" / name / each).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(tmp_path / name / each, target)
        return str(tmp_path / "cache" / name)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    texts = [text.lower() for text in texts_and_labels(5)[0]]
    np.testing.assert_allclose(vectors("some/copy", texts), embedded(texts, slice(1)), atol=1e-6)
