"""Finding, loading and running a spaCy model."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import threading
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from dask_sk.errors import InputError, MissingFileError
from dask_sk.subsumption.alignment import SLOTS, Alignment

if TYPE_CHECKING:
    from spacy.language import Language

# Stored parses are keyed by this. Raise it when the tokeniser, the rules or the nodes change.
FORMAT = 1
COLUMNS = 2 + SLOTS

DEFAULT_MODEL = "en_core_web_sm"
MODEL_VARIABLE = "DASK_SK_SPACY_MODEL"
UNUSED_COMPONENTS = ["ner", "lemmatizer", "attribute_ruler", "senter"]

# The parser needs about 10 kB of memory a character, so it sees this many at a time.
PIECE_CHARACTERS = 20_000
# spaCy's tokeniser takes quadratic time on a long run without spaces, and refuses surrogates.
UNPARSABLE = re.compile(r"(?<!\S)\S{200,}|[\ud800-\udfff]")

# A pipeline changes its vocabulary as it runs, and threads gain little under the GIL anyway.
_PIPELINE_LOCK = threading.Lock()


def import_spacy() -> ModuleType:
    try:
        import spacy
    except ImportError as error:
        raise InputError(
            "Patterns and the stop list 'spacy' need spaCy, which is not installed. "
            "Install it with: pip install 'spacy==3.8.*'"
        ) from error
    return spacy


def choose_model(model: str | os.PathLike[str] | None) -> str:
    """Give the model's name, or its path in a form that holds in any worker's directory."""
    chosen = os.path.expanduser(model or os.environ.get(MODEL_VARIABLE) or DEFAULT_MODEL)
    return os.path.abspath(chosen) if Path(chosen, "meta.json").is_file() else chosen


def is_named(model: str | os.PathLike[str] | None) -> bool:
    """Whether the user chose a model, by an option or in the environment."""
    return bool(model or os.environ.get(MODEL_VARIABLE))


def model_key(model: str) -> str:
    """Name the parses that this model gives, without loading it."""
    meta = _meta(_model_folder(model))
    if meta["lang"] != "en" or not {"tagger", "parser"} <= set(meta.get("pipeline", [])):
        raise InputError(
            f"The spaCy model {model} is not an English one with a tagger and a parser, which "
            f"patterns need. Use one such as {DEFAULT_MODEL}."
        )
    return re.sub(r"[^\w.-]", "_", f"{_full_name(meta)}-format{FORMAT}")


def parse(texts: Sequence[str], model: str) -> np.ndarray:
    """Find the patterns of some documents.

    Each row is (document, node, slot, slot, slot), in document order. A slot holds the position
    of a token in its document, or `BE`, `HAVE` or `NO_WORD`.
    """
    rows: list[tuple[int, ...]] = []
    current = -1
    with _PIPELINE_LOCK:
        pipeline = _load(model)
        for batch in _batches(texts):
            for doc, (document, offset) in pipeline.pipe(batch, as_tuples=True):
                if document != current:
                    current, alignment = document, Alignment(texts[document])
                rows += ((document, *match) for match in alignment.patterns(doc, offset))
    return np.array(rows, np.int32).reshape(-1, COLUMNS)


def _batches(texts: Sequence[str]) -> Iterator[list[tuple[str, tuple[int, int]]]]:
    """Group the pieces, each with its document and offset, by length rather than by number."""
    batch, characters = [], 0
    for document, text in enumerate(texts):
        for offset, piece in _pieces(UNPARSABLE.sub(lambda run: " " * len(run[0]), text)):
            batch.append((piece, (document, offset)))
            characters += len(piece)
            if characters >= PIECE_CHARACTERS:
                yield batch
                batch, characters = [], 0
    yield batch


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    """Cut a long text after a sentence, or failing that after a word."""
    start = 0
    while len(text) - start > PIECE_CHARACTERS:
        window = text[start : start + PIECE_CHARACTERS]
        sentence_end = max(window.rfind(end) for end in (". ", "! ", "? "))
        size = sentence_end + 2 if sentence_end >= 0 else window.rfind(" ") + 1 or len(window)
        yield start, window[:size]
        start += size
    yield start, text[start:]


@lru_cache(maxsize=1)
def _load(model: str) -> Language:
    folder = _model_folder(model)
    try:
        return import_spacy().load(folder, exclude=UNUSED_COMPONENTS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The spaCy model in {folder} cannot be loaded: {error}\nInstall it again."
        ) from error


def _model_folder(model: str) -> Path:
    """Find the folder with the model's data. A model package keeps it one level down."""
    import_spacy()
    folder = Path(model)
    if model.isidentifier() and (spec := importlib.util.find_spec(model)) and spec.origin:
        folder = Path(spec.origin).parent
    if not (folder / "meta.json").is_file():
        name = model if model.isidentifier() else DEFAULT_MODEL
        raise MissingFileError(
            f"Patterns need a spaCy model, and {model} is neither an installed one nor a model's "
            f"folder. Install one with: python -m spacy download {name}\n"
            "Or give another (--spacy-model), or use n-grams alone (--no-patterns)."
        )
    inner = folder / _full_name(_meta(folder))
    return inner if inner.is_dir() else folder


def _meta(folder: Path) -> dict:
    try:
        meta = json.loads((folder / "meta.json").read_bytes())
        _full_name(meta)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder / 'meta.json'} does not describe a spaCy model. "
            f"Give the name or folder of one, such as {DEFAULT_MODEL}."
        ) from error
    return meta


def _full_name(meta: dict) -> str:
    return f"{meta['lang']}_{meta['name']}-{meta['version']}"
