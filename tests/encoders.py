"""A tiny encoder that gives each word a vector."""

import json

import numpy as np
import onnx
import tokenizers
from corpora import FILLER, TOPICS, WORDS
from sklearn.preprocessing import normalize

VOCABULARY = ["?", ".", *" ".join([*WORDS.values(), *TOPICS.values(), FILLER]).split()]
POOLING = "1_Pooling/config.json"
MEAN = {POOLING: {"pooling_mode_mean_tokens": True}}


def table(seed=0):
    """Words of one opinion lie together."""
    vectors = np.random.default_rng(seed).standard_normal((len(VOCABULARY), 70)) / 8
    for at, words in enumerate(WORDS.values()):
        vectors[[VOCABULARY.index(word) for word in words.split()], at] += 3
    return vectors.astype(np.float32)


def write_encoder(folder, seed=0, output="states", weights=None, settings=MEAN):
    """``weights`` names a file for them, and ``settings`` has the content of JSON files."""
    (folder / "onnx").mkdir(parents=True)
    describe, kinds = onnx.helper.make_tensor_value_info, onnx.TensorProto
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Gather", ["table", "input_ids"], [output])],
        "words",
        [describe("input_ids", kinds.INT64, ["texts", "tokens"])],
        [describe(output, kinds.FLOAT, ["texts", "tokens", 70])],
        [onnx.numpy_helper.from_array(table(seed), "table")],
    )
    versions = {"ir_version": 8, "opset_imports": [onnx.helper.make_opsetid("", 13)]}
    outside = {"save_as_external_data": bool(weights), "location": weights}
    onnx.save(onnx.helper.make_model(graph, **versions), folder / "onnx/model.onnx", **outside)
    for name, content in settings.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({w: at for at, w in enumerate(VOCABULARY)}, "?")
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def embedded(texts, tokens=slice(None)):
    words = (text.lower().replace(".", " .").split()[tokens] for text in texts)
    return normalize([table()[list(map(VOCABULARY.index, each))].mean(axis=0) for each in words])
