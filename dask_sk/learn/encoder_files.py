"""An encoder's files: fetching them, what its graph names, and their digest."""

import hashlib
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from dask_sk.errors import InputError, MissingFileError
from dask_sk.learn import encoder_settings
from dask_sk.learn.encoder_settings import LENGTH, MODULES, POOLING

TOKENIZER = "tokenizer.json"
_GRAPHS = ("onnx/model.onnx", "model.onnx")
_USUAL = (*_GRAPHS, *(f"{graph}_data" for graph in _GRAPHS), TOKENIZER)
# What the digest in a model of format 2 is of.
FORMAT_2_FILES = (*_USUAL, POOLING, LENGTH, MODULES)


class OnnxGraph(NamedTuple):
    files: list[str]  # itself, and then those that hold its weights
    outputs: dict[str, int]  # each one's dimensions


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(f"An encoder needs {name}. Install dask-sk's embed extra.") from None


def download(name: str, revision: str, files: Iterable[str]) -> Path:
    hub = library("huggingface_hub")
    try:
        with library("huggingface_hub.utils").disable_progress_bars():
            folder = hub.snapshot_download(name, revision=revision or None, allow_patterns=[*files])
    except Exception as error:  # It lets through whatever its HTTP client raises.
        raise MissingFileError(
            f"The encoder {name} is not a folder, and Hugging Face did not give it "
            f"({str(error).strip().partition(chr(10))[0]}). Check its name, or give its folder."
        ) from error
    return Path(folder)


def fetch(name: str, revision: str, is_folder: bool) -> tuple[Path, OnnxGraph]:
    """An encoder's folder, with every file that its graph names."""
    folder = Path(name) if is_folder else download(name, revision, _USUAL + encoder_settings.FILES)
    graph = _read_graph(folder, name)
    if not is_folder and (more := [each for each in graph.files if each not in _USUAL]):
        download(name, folder.name, more)
    for each in (each for each in graph.files if not (folder / each).is_file()):
        raise MissingFileError(f"The encoder {name} lacks {each}, which holds its weights.")
    return folder, graph


def _read_graph(folder: Path, name: str) -> OnnxGraph:
    present = [PurePosixPath(each) for each in _GRAPHS if (folder / each).is_file()]
    if not present or not (folder / TOKENIZER).is_file():
        raise InputError(
            f"The encoder {name} needs onnx/model.onnx or model.onnx, and tokenizer.json. Give "
            "one that has them, such as Xenova/all-MiniLM-L6-v2, or a folder that "
            "`optimum-cli export onnx` wrote."
        )
    onnx = library("onnx")
    try:
        model = onnx.load(folder / present[0], load_external_data=False)
    except Exception as error:  # protobuf's own
        raise InputError(f"The encoder {name} cannot be used: {error}") from error
    weights = sorted({present[0].parent / each for each in _locations(model)})
    for each in (each for each in weights if each.is_absolute() or ".." in each.parts):
        raise InputError(f"The encoder {name} cannot be used: {each} is outside its folder.")
    outputs = {each.name: len(each.type.tensor_type.shape.dim) for each in model.graph.output}
    return OnnxGraph([*map(str, [present[0], *weights])], outputs)


def _locations(message: Any) -> Iterator[str]:
    """The files that hold a graph's tensors, those inside its nodes' attributes included."""
    if hasattr(message, "external_data"):
        yield from (each.value for each in message.external_data if each.key == "location")
        return
    for field, value in message.ListFields():
        if field.message_type:
            for each in [value] if hasattr(value, "ListFields") else value:
                yield from _locations(each)


def digest(folder: Path, names: Iterable[str], more: str = "") -> str:
    """A digest of those of the named files that exist, and of ``more``."""
    whole = hashlib.sha256()
    for path in (folder / each for each in names if (folder / each).is_file()):
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    whole.update(more.encode())
    return whole.hexdigest()[:32]
