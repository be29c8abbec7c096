"""Reading a model's folder: a header, and the weights in parts."""

import os
from pathlib import Path

import numpy as np
from numpy import ndarray

from .errors import DamagedError, MissingFileError
from .header import ModelHeader
from .kernels import HASH_VERSION
from .model import Model, Quantised, WeightTable
from .sealed import Files, check_version, numpy_crc32c, read_chunk, unseal

MODEL_FORMAT, MODEL_VERSION = "dask-sk model", 5
HEADER = "model.json"


def read_model(path: str | os.PathLike[str]) -> Model:
    """The model in a local folder."""
    files = ModelFiles(_LocalFolder(path))
    return Model(files.header, files.tables())


class _LocalFolder(str):
    def read(self, key: str) -> ndarray | None:
        return np.fromfile(file, np.uint8) if (file := Path(self, key)).is_file() else None


class ModelFiles:
    """A model's folder, whose header is read at once and whose weights are read on demand."""

    def __init__(self, folder: Files) -> None:
        if (data := folder.read(HEADER)) is None:
            raise MissingFileError(f"There is no model at {folder}: it has no {HEADER}.")
        document = unseal(data.tobytes())
        if document is None or document.get("format") != MODEL_FORMAT:
            raise DamagedError(f"{folder}/{HEADER} is damaged. Train or copy the model again.")
        check_version(document, "format_version", MODEL_VERSION, folder)
        check_version(document, "hash_version", HASH_VERSION, folder)
        rule = {k: np.array(v) if isinstance(v, list) else v for k, v in document["rule"].items()}
        classes = np.array(document["classes"], document["class_type"])
        self.header = ModelHeader.from_plain(document | {"classes": classes, "rule": rule})
        self._files, self.document, self.parts = folder, document, document["parts"]

    @property
    def fields(self) -> tuple[str, ...]:
        """The arrays of each part."""
        return ("keys", *Quantised._fields) if self.header.is_quantised else WeightTable._fields

    def tables(self) -> dict[int, WeightTable]:
        return {n: self._table(n) for n in self.header.ns}

    def _table(self, n: int) -> WeightTable:
        parts = [part for part in self.parts if part["n"] == n]
        size, start = sum(part["features"] for part in parts), 0
        table = WeightTable(np.empty(size, np.uint64), np.empty((size, self.header.width), "f4"))
        for part in parts:
            ours = slice(start, start := start + part["features"])
            table.keys[ours], *rest = (self.read(f"{part['key']}/{name}") for name in self.fields)
            table.values[ours] = Quantised(*rest).values if self.header.is_quantised else rest[0]
        return table

    def read(self, key: str) -> ndarray:
        metadata, chunk = read_chunk(self._files, key, numpy_crc32c)
        kind = np.dtype(metadata["data_type"]).newbyteorder("<")
        return chunk.view(kind).reshape(metadata["shape"])
