"""A pretrained sentence encoder, from an ONNX graph and a tokenizer. No code of its own is run."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from dask_sk.errors import InputError, MissingFileError

ENCODER_BYTES = 200_000_000  # the memory of a small one
_GRAPHS = ("onnx/model.onnx", "model.onnx")
_POOLING, _LENGTH, _MODULES = "1_Pooling/config.json", "sentence_bert_config.json", "modules.json"
_FILES = (*_GRAPHS, *(f"{graph}_data" for graph in _GRAPHS), "tokenizer.json")
_FILES += (_POOLING, _LENGTH, _MODULES)
_USUAL_TOKENS, _BATCH_TOKENS, _LONGEST_TOKEN = 256, 1024, 32


@dataclass(frozen=True)
class EncoderName:
    """Which encoder a model needs."""

    name: str  # on the Hugging Face hub, or a folder
    revision: str  # the hub's commit; empty for a folder
    digest: str  # of the files that decide its vectors

    @classmethod
    def find(cls, given: str) -> "EncoderName":
        """From a folder, a name or ``name@revision``."""
        if (folder := Path(given).expanduser()).is_dir():
            return cls(str(folder.resolve()), "", _digest(folder, given))
        name, _, revision = given.partition("@")
        folder = _download(name, revision)
        return cls(name, folder.name, _digest(folder, given))

    def moved_to(self, given: str | None) -> "EncoderName":
        """The same encoder in another place."""
        return self._same(self.find(given)) if given else self

    def load(self) -> "Encoder":
        if not self.revision and not os.path.isdir(self.name):
            raise MissingFileError(
                f"The encoder's folder {self.name} is not on this machine. Put it there or, when "
                "predicting, say where it is with --embed."
            )
        folder = _download(self.name, self.revision) if self.revision else Path(self.name)
        self._same(replace(self, digest=_digest(folder, self.name)))
        return Encoder(folder, self.name)

    def _same(self, other: "EncoderName") -> "EncoderName":
        if other.digest != self.digest:
            raise InputError(
                f"The model needs the encoder {self}, and {other} is another. Give the first, or "
                "train the model again."
            )
        return other

    @property
    def place(self) -> str:
        """What `find` takes."""
        return f"{self.name}@{self.revision}" if self.revision else self.name

    def __str__(self) -> str:
        return f"{self.place} (files {self.digest[:12]})"


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(f"An encoder needs {name}. Install dask-sk's embed extra.") from None


def _download(name: str, revision: str) -> Path:
    hub = _library("huggingface_hub")
    try:
        with _library("huggingface_hub.utils").disable_progress_bars():
            return Path(
                hub.snapshot_download(name, revision=revision or None, allow_patterns=list(_FILES))
            )
    except Exception as error:  # It lets through whatever its HTTP client raises.
        raise MissingFileError(
            f"The encoder {name} is not a folder, and Hugging Face did not give it "
            f"({str(error).strip().partition(chr(10))[0]}). Check its name, or give its folder."
        ) from error


def _digest(folder: Path, name: str) -> str:
    present = [each for each in _FILES if (folder / each).is_file()]
    if "tokenizer.json" not in present or not set(_GRAPHS) & set(present):
        raise InputError(
            f"The encoder {name} needs onnx/model.onnx or model.onnx, and tokenizer.json. Give "
            "one that has them, such as Xenova/all-MiniLM-L6-v2, or a folder that "
            "`optimum-cli export onnx` wrote."
        )
    digest = hashlib.sha256()
    for each in present:
        with (folder / each).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """In float32. A row of zeros stays so."""
    vectors = vectors / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), np.finfo("f4").tiny)
    return (vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)).astype(
        np.float32
    )


class Encoder:
    """It runs on one thread, and several may share it."""

    def __init__(self, folder: Path, name: str) -> None:
        runtime = _library("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            graph = next(folder / each for each in _GRAPHS if (folder / each).is_file())
            self._session = runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            self._configure(folder)
            self.dimensions = self._pooled([self._tokenizer.encode("a").ids]).shape[1]
        except Exception as error:  # Both libraries raise plain exceptions.
            raise InputError(f"The encoder {name} cannot be used: {error}") from error

    def _configure(self, folder: Path) -> None:
        def read(name: str, default: Any) -> Any:
            return (
                json.loads((folder / name).read_bytes()) if (folder / name).is_file() else default
            )

        self._tokens = read(_LENGTH, {}).get("max_seq_length") or _USUAL_TOKENS
        tokenizers = _library("tokenizers")
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(self._tokens)
        self._tokenizer = tokenizer.compile()
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        modes = {
            key for key, on in read(_POOLING, {}).items() if key.startswith("pooling_mode") and on
        }
        steps = {each["type"].rpartition(".")[2] for each in read(_MODULES, [])}
        self._takes_first = modes == {"pooling_mode_cls_token"}
        is_usual = self._takes_first or modes <= {"pooling_mode_mean_tokens"}
        if self._output != "sentence_embedding" and (
            not is_usual or steps - {"Transformer", "Pooling", "Normalize"}
        ):
            raise ValueError(
                "it needs more than the mean or the first of its tokens. Export it with a "
                "sentence_embedding output."
            )

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """The (texts, dimensions) unit vectors. A long text is cut at the encoder's last token."""
        cut = (
            text[: self._tokens * _LONGEST_TOKEN].encode(errors="replace").decode()
            for text in texts
        )
        tokens = [self._tokenizer.encode(text).ids for text in cut]
        lengths, vectors = np.array(list(map(len, tokens))), np.zeros((len(texts), self.dimensions))
        # Texts of one length share a batch, so that none is padded.
        for length in np.unique(lengths[lengths > 0]):
            alike, size = np.flatnonzero(lengths == length), max(_BATCH_TOKENS // length, 1)
            for batch in np.split(alike, range(size, len(alike), size)):
                vectors[batch] = self._pooled([tokens[at] for at in batch])
        return unit_rows(vectors)

    def _pooled(self, tokens: list[list[int]]) -> np.ndarray:
        ids = np.array(tokens, np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        given = {each.name: known[each.name] for each in self._session.get_inputs()}
        (states,) = self._session.run([self._output], given)
        if states.ndim == 2:
            return states
        return states[:, 0] if self._takes_first else states.mean(axis=1)
