"""A pretrained sentence encoder, from an ONNX graph and a tokenizer. No code of its own is run."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from dask_sk.errors import InputError, MissingFileError
from dask_sk.inference import EncoderName, ModelHeader
from dask_sk.learn import encoder_files as files
from dask_sk.learn import encoder_settings
from dask_sk.learn.encoder_settings import EncoderSettings

ENCODER_BYTES = 200_000_000  # the memory of a small one
_BATCH_TOKENS, _LONGEST_TOKEN = 1024, 32
_TEXT_OUTPUT = "sentence_embedding"
# From (texts, tokens, dimensions) to a vector for each text, by sentence-transformers' names.
_POOLINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda states: states.mean(axis=1),
    "cls": lambda states: states[:, 0],
    "lasttoken": lambda states: states[:, -1],
    "max": lambda states: states.max(axis=1),
    "mean_sqrt_len_tokens": lambda states: states.sum(axis=1) / states.shape[1] ** 0.5,
    "weightedmean": lambda states: np.average(states, 1, np.arange(states.shape[1]) + 1),
}


def _output(graph: files.OnnxGraph, of_tokens: bool) -> str:
    """The name of the graph's output with a vector for each token, or each text; blank if none."""
    if _TEXT_OUTPUT in graph.outputs and not of_tokens:
        return _TEXT_OUTPUT
    usable = [name for name in graph.outputs if "logit" not in name.lower()]
    if of_tokens:
        usual = [name for name in ("token_embeddings", "last_hidden_state") if name in usable]
        return [*usual, *(name for name in usable if graph.outputs[name] != 2), ""][0]
    return usable[0] if usable and list(graph.outputs.values()) == [2] else ""


def _settings(
    found: EncoderName, folder: Path, graph: files.OnnxGraph, pooling: str | None
) -> EncoderSettings:
    if not pooling and _output(graph, of_tokens=False):
        return encoder_settings.read_settings(folder, [])
    if not _output(graph, of_tokens=True):
        raise InputError(
            f"The encoder {found.name} gives only {', '.join(graph.outputs)}, and no vector for "
            "each token to pool. Give --embed a model that was exported for feature extraction."
        )
    modes = [pooling] if pooling else encoder_settings.own_pooling(folder)
    # A conversion to ONNX often leaves the settings behind, with the model that it names.
    source = str(encoder_settings.read_json(folder, encoder_settings.CONFIG).get("_name_or_path"))
    is_public = "/" in source if found.revision else source.startswith("sentence-transformers/")
    if not modes and is_public:
        with suppress(MissingFileError):
            folder = files.download(source, "", encoder_settings.FILES)
            modes = encoder_settings.own_pooling(folder)
    if not modes or set(modes) - set(_POOLINGS):
        raise InputError(
            f"The encoder {found.name} does not say how its tokens' vectors are pooled, or says "
            f"it in an unknown way. Give --embed-pooling, as its authors advise: mean, cls, "
            "lasttoken or max."
        )
    return encoder_settings.read_settings(folder, modes)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to unit length, in float32. A row of zeros stays zero."""
    vectors = vectors / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), np.finfo("f4").tiny)
    norms = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
    return (vectors / norms).astype(np.float32)


class Encoder:
    """A loaded sentence encoder. Each call uses one thread, and threads may share it."""

    def __init__(
        self, folder: Path, graph: files.OnnxGraph, output: str, settings: EncoderSettings
    ) -> None:
        runtime, tokenizers = files.library("onnxruntime"), files.library("tokenizers")
        options, self._output, self._settings = runtime.SessionOptions(), output, settings
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            providers = ["CPUExecutionProvider"]
            self._session = runtime.InferenceSession(folder / graph.files[0], options, providers)
            tokenizer = tokenizers.Tokenizer.from_file(str(folder / files.TOKENIZER))
            tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(settings.tokens)
            self._tokenizer, self._skipped = tokenizer.compile(), 0
            if settings.prompt and not settings.pools_prompt:
                # Up to the prompt's last token: what closes a text comes after the document.
                same = map(int.__eq__, self._tokens(""), self._tokens("a"))
                self._skipped = sum(takewhile(bool, same))
            self.dimensions = self._pooled([self._tokens("a")]).shape[1]
        except Exception as error:  # Both libraries raise plain exceptions.
            raise InputError(f"The encoder in {folder} cannot be used: {error}") from error

    def _tokens(self, text: str) -> list[int]:
        settings = self._settings
        text = settings.prompt + text[: settings.tokens * _LONGEST_TOKEN]
        text = text.encode(errors="replace").decode()
        return self._tokenizer.encode(text.lower() if settings.lowercase else text).ids

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """The (texts, dimensions) unit vectors. A long text is cut at the encoder's last token.

        Any padding is for n-grams, and is left out.
        """
        embeds_blank, texts = self._settings.embeds_blank, [text.strip(" ") for text in texts]
        tokens = [self._tokens(text) if text or embeds_blank else [] for text in texts]
        lengths, vectors = np.array(list(map(len, tokens))), np.zeros((len(texts), self.dimensions))
        # Texts of one length share a batch, so that none is padded.
        for length in np.unique(lengths[lengths > self._skipped]):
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
        starts = {mode: self._skipped * (mode != "cls") for mode in self._settings.pooling}
        return np.hstack([_POOLINGS[mode](states[:, start:]) for mode, start in starts.items()])


def find_encoder(given: str, pooling: str | None = None) -> EncoderName:
    """Identify the encoder in a folder, or on the hub as ``name`` or ``name@revision``."""
    found, folder, graph = _fetch(given)
    settings = _settings(found, folder, graph, pooling)._asdict()
    return _with_digest(replace(found, settings=settings), folder, graph)


def with_moved_encoder(header: ModelHeader, place: str | None) -> ModelHeader:
    """A model's header with its encoder in another place, if one is given."""
    if not place:
        return header
    if not header.encoder:
        raise InputError("The model was trained without an encoder. Leave out --embed.")
    found, folder, graph = _fetch(place)
    moved = _with_digest(replace(found, settings=header.encoder.settings), folder, graph)
    _check_same(header.encoder, moved)
    return replace(header, encoder=moved)


def load_encoder(wanted: EncoderName) -> Encoder:
    if not wanted.revision and not os.path.isdir(wanted.name):
        raise MissingFileError(
            f"The encoder's folder {wanted.name} is not on this machine. Put it there or, when "
            "predicting, say where it is with --embed."
        )
    folder, graph = files.fetch(wanted.name, wanted.revision, not wanted.revision)
    _check_same(wanted, _with_digest(wanted, folder, graph))
    if wanted.settings is not None:
        settings = EncoderSettings(**wanted.settings)
        return Encoder(folder, graph, _output(graph, bool(settings.pooling)), settings)
    has_own = _TEXT_OUTPUT in graph.outputs
    output = _TEXT_OUTPUT if has_own else next(iter(graph.outputs))
    return Encoder(folder, graph, output, encoder_settings.format_2_settings(folder, has_own))


def _fetch(given: str) -> tuple[EncoderName, Path, files.OnnxGraph]:
    is_folder = (path := Path(given).expanduser()).is_dir()
    name, _, revision = (str(path.resolve()), "", "") if is_folder else given.partition("@")
    folder, graph = files.fetch(name, revision, is_folder)
    return EncoderName(name, "" if is_folder else folder.name, ""), folder, graph


def _with_digest(name: EncoderName, folder: Path, graph: files.OnnxGraph) -> EncoderName:
    if name.settings is None:
        return replace(name, digest=files.digest(folder, files.FORMAT_2_FILES))
    settings = json.dumps(name.settings, sort_keys=True)
    return replace(name, digest=files.digest(folder, [*graph.files, files.TOKENIZER], settings))


def _check_same(wanted: EncoderName, found: EncoderName) -> None:
    if found.digest != wanted.digest:
        raise InputError(
            f"The model needs the encoder {wanted}, and {found} is another. Give the first, or "
            "train the model again."
        )
