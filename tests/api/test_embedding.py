"""Fusion with an encoder: a tiny one that gives each word a vector, and a real one."""

import json
import os
import shutil

import huggingface_hub
import numpy as np
import pytest
import reference
from corpora import make_reviews, read_csv, texts_and_labels, write_csv
from encoders import embedded, write_encoder
from sklearn.linear_model import RidgeClassifier

import dask_sk
from dask_sk.learn.encoder import Encoder, find_encoder, load_encoder

NEW = texts_and_labels(20, seed=1)[0]


@pytest.fixture
def encoder(tmp_path):
    return write_encoder(tmp_path / "encoder")


@pytest.mark.slow
@pytest.mark.parametrize("gram", ["tiles", "implicit"])
def test_the_model_is_scikit_learns_and_each_partition_is_embedded_once(
    cli, encoder, reviews, tmp_path, gram
):
    (texts, labels), model = texts_and_labels(240), tmp_path / "model"
    x = np.hstack([0.7**0.5 * reference.explicit(texts + NEW), 0.3**0.5 * embedded(texts + NEW)])
    expected = RidgeClassifier(0.2).fit(x[:240], labels).decision_function(x[240:])
    words = [
        "train",
        reviews,
        "--model",
        model,
        "--store",
        tmp_path / "store",
        "--tile-size",
        100,
        "--gram",
        gram,
    ]
    words += ["--preset", "paper", "--learner", "ridge", "--json"]
    words += ["--embed", encoder, "--embed-share", 0.3]
    assert [cli(*words).json["partitions_embedded"] for _ in range(2)] == [3, 0]
    next((tmp_path / "store").glob("embeddings/*/1-*/1/c.0.0")).write_bytes(b"cut")
    assert not dask_sk.verify(tmp_path / "store")["ok"]
    assert cli(*words).json["partitions_embedded"] == 1
    new = write_csv(tmp_path / "new.csv", [[text] for text in NEW])
    dask_sk.predict(model, new, output=tmp_path / "out.csv")
    assert [float(row["score"]) for row in read_csv(tmp_path / "out.csv")] == pytest.approx(
        expected, abs=1e-5
    )
    one = cli("explain", model, new, "--json").json["explanations"][0]
    assert sum(one["contributions"]) + one["encoder"] + one["offset"] == pytest.approx(
        expected[0], abs=1e-5
    )
    assert (
        f"encoder {one['encoder']:+.4g}"
        in cli("explain", model, new, "--output", tmp_path / "page.html").out
    )
    assert f"encoder {one['encoder']:+.4g}" in (tmp_path / "page.html").read_text()


@pytest.mark.slow
def test_the_share_is_tuned_to_what_the_vectors_are_worth(encoder):
    texts, labels = texts_and_labels(60)
    noise = np.repeat(np.random.default_rng(0).standard_normal((30, 40)), 2, axis=0)
    useless = dask_sk.StringKernelSVC().fit(texts, labels, vectors=noise)
    useful = dask_sk.StringKernelSVC(embed=encoder).fit(texts, labels)
    assert useless.embed_share_ < 0.1 < 0.2 < useful.embed_share_
    assert useless.score(texts, labels, vectors=noise) > 0.9


@pytest.mark.slow
def test_auto_and_a_size_limit_serve_an_encoder(encoder, tmp_path):
    corpus = write_csv(tmp_path / "in.csv", make_reviews(60))
    fixed = {"ngrams": "4-5", "weighting": "idf", "learner": "ridge", "max_size": "20kB"}
    fixed |= {"preset": "paper", "embed": encoder}
    result = dask_sk.train(corpus, model=tmp_path / "model", auto=True, **fixed)
    assert result["auto_options"].endswith(f"--embed-share {result['embed_share']}")
    assert (result["embed_share"] > 0, result["model_bytes"] <= 20_000) == (True, True)
    assert dask_sk.load_model(tmp_path / "model").score(*texts_and_labels(40, seed=1)) > 0.85


def test_padding_does_not_reach_the_encoder(monkeypatch, encoder):
    seen, tokens = set(), Encoder._tokens
    monkeypatch.setattr(Encoder, "_tokens", lambda *given: seen.add(given[1]) or tokens(*given))
    model = dask_sk.StringKernelSVC(embed=encoder, embed_share=0.5).fit(["Superb", "Awful"], [1, 0])
    model.predict(["A gem"])
    assert {"superb", "awful", "a gem"} <= seen


def test_a_model_follows_its_encoder_and_refuses_another(cli, encoder, reviews, tmp_path):
    model, other = tmp_path / "model", write_encoder(tmp_path / "other", seed=1)
    dask_sk.train(reviews, model=model, embed=encoder, embed_share=0.5)
    expected, moved = cli("predict", model, reviews).out, shutil.move(encoder, tmp_path / "moved")
    assert "say where it is with --embed" in cli("predict", model, reviews).err
    assert cli("predict", model, reviews, "--embed", moved).out == expected
    assert dask_sk.load_model(model, embed=moved).predict(["superb"]) == ["pos"]
    refused = cli("predict", model, reviews, "--embed", other)
    assert (refused.status, "is another" in refused.err) == (2, True)
    shutil.move(other, encoder)
    with pytest.raises(dask_sk.InputError, match="is another"):
        dask_sk.load_model(model).predict(NEW)


@pytest.mark.slow
def test_a_model_pins_the_hubs_revision_and_fetches_no_code(monkeypatch, reviews, tmp_path):
    snapshot, asked = write_encoder(tmp_path / "c0ffee"), []

    def download(name, revision, allow_patterns):
        assert {each.rpartition(".")[2] for each in allow_patterns} == {"json", "onnx", "onnx_data"}
        asked.append((name, revision))
        return str(snapshot)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    result = dask_sk.train(reviews, model=tmp_path / "model", embed="some/words", embed_share=0.5)
    loaded = dask_sk.load_model(tmp_path / "model")
    assert (result["embed_revision"], loaded.embed, loaded.predict(["awful"])) == (
        "c0ffee",
        "some/words@c0ffee",
        ["neg"],
    )
    assert (asked[0], set(asked[1:])) == (("some/words", None), {("some/words", "c0ffee")})


def test_its_own_pooling_and_length_are_followed(encoder):
    (encoder / "sentence_bert_config.json").write_text('{"max_seq_length": 4}')
    vectors = load_encoder(find_encoder(str(encoder))).embed([*map(str.lower, NEW), "", "\ud800"])
    np.testing.assert_allclose(vectors[:-2], embedded(NEW, slice(4)), atol=1e-6)
    assert not vectors[-2].any()
    (encoder / "1_Pooling/config.json").write_text(
        json.dumps({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False})
    )
    vectors = load_encoder(find_encoder(str(encoder))).embed(list(map(str.lower, NEW)))
    np.testing.assert_allclose(vectors, embedded(NEW, slice(1)), atol=1e-6)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("onnx/model.onnx", None, "needs onnx/model.onnx"),
        ("onnx/model.onnx", "cut", "cannot be used"),
        ("tokenizer.json", "{", "cannot be used"),
        ("modules.json", '[{"type": "sentence_transformers.models.Dense"}]', "more than the mean"),
    ],
)
def test_an_unusable_encoder_is_refused_before_any_work(
    cli, encoder, reviews, tmp_path, file, content, message
):
    (encoder / file).write_text(content) if content else (encoder / file).unlink()
    ran = cli("evaluate", reviews, "--embed", encoder, "--store", tmp_path / "store")
    assert (ran.status, message in ran.err, (tmp_path / "store").exists()) == (2, True, False)


@pytest.mark.slow
@pytest.mark.skipif(
    not os.environ.get("DASK_SK_ENCODER"), reason="set DASK_SK_ENCODER to a model on the hub"
)
def test_a_real_encoder_knows_words_that_training_lacks(shell, tmp_path):
    rows = [
        ("a dog barks", "animal"),
        ("the cat sleeps", "animal"),
        ("fresh bread", "food"),
        ("hot soup", "food"),
    ]
    # With long n-grams the new words share none with training, so only the encoder can answer.
    words = ["--embed", os.environ["DASK_SK_ENCODER"], "--embed-share", 0.5, "--ngrams", "5-8"]
    words += ["--workers", 2, "--json"]
    result = shell(
        "train", write_csv(tmp_path / "in.csv", rows), "--model", tmp_path / "m", *words
    ).json
    assert len(result["embed_revision"]) == 40
    assert dask_sk.load_model(tmp_path / "m").predict(["puppy", "noodles"]).tolist() == [
        "animal",
        "food",
    ]
