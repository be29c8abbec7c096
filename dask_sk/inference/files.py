"""Reading a model's folder: a header, and the weights in parts."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from .errors import DamagedError, MissingFileError
from .header import ModelHeader
from .kernels import HASH_VERSION
from .model import Model
from .sealed import Files, check_version, numpy_crc32c, read_chunk, unseal
from .weights import Quantised, SparseRows, WeightTable, component_type

MODEL_FORMAT, MODEL_VERSION = "dask-sk model", 6
HEADER = "model.json"


def read_model(path: str | os.PathLike[str]) -> Model:
    """The model in a local folder."""
    files = ModelFiles(LocalFolder(path))
    return Model.of(files.header, files.tables())


def read_header(folder: Files) -> tuple[ModelHeader, dict[str, Any]]:
    """A model's header, and the whole document that holds it."""
    if (data := folder.read(HEADER)) is None:
        raise MissingFileError(f"There is no model at {folder}: it has no {HEADER}.")
    document = unseal(data.tobytes())
    if document is None or document.get("format") != MODEL_FORMAT:
        raise DamagedError(f"{folder}/{HEADER} is damaged. Train or copy the model again.")
    check_version(document, "format_version", MODEL_VERSION, folder)
    check_version(document, "hash_version", HASH_VERSION, folder)
    rule = {k: np.array(v) if isinstance(v, list) else v for k, v in document["rule"].items()}
    classes = np.array(document["classes"], document["class_type"])
    return ModelHeader.from_plain(document | {"classes": classes, "rule": rule}), document


def as_stored(table: WeightTable, header: ModelHeader) -> dict[str, ndarray]:
    """A part's arrays, by their names in `ModelFiles.fields`."""
    if header.is_quantised:
        return {"keys": table.keys, **Quantised.of(table.values, header.rule.components)._asdict()}
    arrays = table.arrays()
    if table.sparse:
        del arrays["starts"]
        arrays["counts"] = table.sparse.counts.astype(component_type(header.rule.components + 1))
    return arrays


class LocalFolder(str):
    def read(self, key: str) -> ndarray | None:
        return np.fromfile(file, np.uint8) if (file := Path(self, key)).is_file() else None


class ModelFiles:
    """A model's folder, whose header is read at once and whose weights are read on demand."""

    def __init__(self, folder: Files) -> None:
        self.header, document = read_header(folder)
        self._files, self.document, self.parts = folder, document, document["parts"]

    @property
    def fields(self) -> tuple[str, ...]:
        """The arrays of each part."""
        if self.header.is_quantised:
            return "keys", *Quantised._fields
        return "keys", "values", *("counts", "components", "weights") * self.header.is_sparse

    def tables(self) -> Iterator[tuple[int, WeightTable]]:
        """Each part's n and weights."""
        for part in self.parts:
            keys, *rest = (self.read(f"{part['key']}/{name}") for name in self.fields)
            values, *sparse = [Quantised(*rest).values] if self.header.is_quantised else rest
            yield (
                part["n"],
                WeightTable(keys, values, SparseRows.counted(*sparse) if sparse else None),
            )
        if not self.parts:
            values = np.empty((0, self.header.width), np.float32)
            yield self.header.ns[0], WeightTable(np.empty(0, np.uint64), values)

    def read(self, key: str) -> ndarray:
        metadata, chunk = read_chunk(self._files, key, numpy_crc32c)
        kind = np.dtype(metadata["data_type"]).newbyteorder("<")
        return chunk.view(kind).reshape(metadata["shape"])
