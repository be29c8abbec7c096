"""Model folders: weights under content names, and a header that is written last."""

import math
import os
import re
import secrets
import time
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np

import dask_sk
from dask_sk.errors import DamagedError, InputError
from dask_sk.inference import ModelHeader, WeightTable
from dask_sk.inference.files import HEADER, MODEL_FORMAT, MODEL_VERSION, ModelFiles, as_stored
from dask_sk.inference.header import EMBEDDING
from dask_sk.inference.kernels import HASH_VERSION
from dask_sk.inference.sealed import check_known, seal, unseal
from dask_sk.inference.weights import component_type
from dask_sk.learn.encoder import ENCODER_BYTES
from dask_sk.learn.model import LOOK_UP_BYTES, CompiledModel
from dask_sk.options.registry import LEARNERS
from dask_sk.storage.arrays import read_array, write_array
from dask_sk.storage.faults import storage_errors
from dask_sk.storage.folder import Folder
from dask_sk.storage.replacing import replacing_folder

_PART_FEATURES = 1 << 22
# A part's metadata, checksums and entry in the header take less than this: dense, or sparse.
_PART_BYTES = 3700, 4700
_ATTEMPTS = 3
Tables = Iterable[tuple[int, WeightTable]]
_PART_NAME = re.compile(r"\d+-[0-9a-f]{16}")


def looks_like_model(folder: Folder) -> bool:
    return not folder.names().isdisjoint({HEADER, "weights"})


def check_destination(folder: Folder) -> None:
    """Refuse a folder that holds anything but a model, whole or not."""
    names = folder.names()
    parts = folder.child("weights").names() if "weights" in names else set()
    header = folder.read(HEADER) if names == {HEADER} else None
    foreign = header is not None and MODEL_FORMAT.encode() not in header.tobytes()
    if foreign or names - {HEADER, "weights"} or not all(map(_PART_NAME.fullmatch, parts)):
        raise InputError(f"{folder} is not a model, and holds other files. Give a new folder.")
    folder.check_writable()


def write_model(folder: Folder, header: ModelHeader, tables: Tables, durable: bool = True) -> None:
    """Write a model whole or not at all. ``tables`` come in the order of their keys."""
    check_destination(folder)
    document = header_document(header)
    if not folder.is_local:
        _replace_remote(folder, document, _write_parts(folder, header, tables, durable))
        return
    staged = replacing_folder(Path(folder.url), HEADER, "weights", is_shared=True)
    with storage_errors(folder, only=OSError), staged as path:
        parts = _write_parts(staging := Folder(str(path)), header, tables, durable)
        staging.write(HEADER, seal(document | {"parts": parts}), durable)


def _write_parts(folder: Folder, header: ModelHeader, tables: Tables, durable: bool) -> list[dict]:
    parts = []
    for n, table in tables:
        for start in range(0, len(table.keys), _PART_FEATURES):
            part = table.take(slice(start, start + _PART_FEATURES))
            arrays = as_stored(part, header)
            sums = (part.keys, part.sparse.weights if part.sparse else part.values)
            name = "".join(f"{google_crc32c.value(a.view(np.uint8)):08x}" for a in sums)
            # A service has no lock to keep one writer from deleting a part that another shares.
            name = name if folder.is_local else secrets.token_hex(8)
            parts.append({"n": n, "key": f"weights/{n}-{name}", "features": len(part.keys)})
            if part.sparse:
                parts[-1]["entries"] = len(part.sparse.weights)
            for field, array in arrays.items():
                write_array(folder, f"{parts[-1]['key']}/{field}", array, durable=durable)
    return parts


def _replace_remote(folder: Folder, document: dict[str, Any], parts: list[dict]) -> None:
    replaced: list[dict] = []

    def swap(old: bytes | None) -> bytes:
        replaced[:] = (unseal(old or b"") or {}).get("parts", [])
        return seal(document | {"parts": parts})

    folder.update(HEADER, swap)
    for part in replaced:
        name = part["key"].removeprefix("weights/")
        if part not in parts and _PART_NAME.fullmatch(name):
            folder.remove(f"weights/{name}")


def source_time() -> datetime:
    """Now, unless the usual variable asks for the same bytes on any day."""
    return datetime.fromtimestamp(int(os.environ.get("SOURCE_DATE_EPOCH") or time.time()), UTC)


def header_document(header: ModelHeader) -> dict[str, Any]:
    classes = [c.item() if isinstance(c, np.generic) else c for c in header.classes.tolist()]
    if not all(isinstance(each, str | int | float) for each in classes):
        raise InputError(
            f"A saved model's labels must be strings, numbers or booleans, not {classes[0]!r}."
        )
    plain = header.to_plain()
    rule = {name: np.asarray(value).tolist() for name, value in plain["rule"].items()}
    kind = {"format": MODEL_FORMAT, "format_version": MODEL_VERSION, "hash_version": HASH_VERSION}
    kind |= {"date": source_time().date().isoformat(), "version": dask_sk.__version__}
    return kind | plain | {"classes": classes, "class_type": header.classes.dtype.str, "rule": rule}


def room_within(size: int, header: ModelHeader) -> int:
    """The bytes that weights may take in a folder of this size, with a table for each n."""
    parts = len(header.ns) + size // (feature_bytes(header) * _PART_FEATURES)
    room = size - len(seal(header_document(header))) - parts * _PART_BYTES[header.is_sparse]
    return room - header.dimensions * feature_bytes(header, header.rule.components)


def feature_bytes(header: ModelHeader, entries: Any = 0) -> Any:
    """What a feature takes in a folder. In a sparse model, that follows its ``entries``."""
    if header.is_quantised:
        return 8 + header.width + header.feature_map.is_weighted + 1
    number = component_type(header.rule.components + 1).itemsize
    return 8 + 4 * header.width + header.is_sparse * (number + (number + 4) * entries)


class SavedModel(ModelFiles):
    """A model's folder at any URL, which another job may replace while it is read."""

    header: ModelHeader
    _held: CompiledModel | None = None

    def __init__(self, folder: Folder) -> None:
        super().__init__(folder)
        check_known("learner", self.header.learner, LEARNERS)
        self.folder = folder
        self.features = sum(part["features"] for part in self.parts if part["n"] != EMBEDDING)

    @classmethod
    def held(cls, folder: Folder, most: float = math.inf) -> "SavedModel":
        """Open a model, and read weights of up to ``most`` bytes now, before it can be replaced."""
        failures = 0
        while (saved := cls(folder)).memory <= most:
            try:
                saved._held = saved.load()
                break
            except DamagedError:
                # It may have been replaced and then put back, so one failure proves nothing.
                if (failures := failures + (not saved._is_replaced())) == _ATTEMPTS:
                    raise
        return saved

    def __getstate__(self) -> dict[str, Any]:
        """For a task: without the weights, which a worker reads itself, or the phrases."""
        header = self.header
        header = replace(header, phrases=[], training=header.training | {"phrase_documents": []})
        return vars(self) | {"_held": None, "header": header, "document": {}}

    @property
    def is_held(self) -> bool:
        return bool(self._held)

    @property
    def arrays(self) -> list[str]:
        """The keys of the arrays that it should have."""
        return [f"{part['key']}/{field}" for part in self.parts for field in self.fields]

    def _is_replaced(self) -> bool:
        return SavedModel(self.folder).parts != self.parts

    @property
    def memory(self) -> int:
        """The bytes of the keys, their look-up, the values and a small encoder once loaded."""
        each = 8 + LOOK_UP_BYTES + 4 * self.header.width + 8 * self.header.is_sparse
        weights = self.features * each
        weights += 6 * sum(part.get("entries", 0) for part in self.parts)
        return weights + ENCODER_BYTES * bool(self.header.encoder)

    def load(self) -> CompiledModel:
        if self._held:
            return replace(self._held, header=self.header)
        return CompiledModel.of(self.header, self.tables())

    def read(self, key: str) -> np.ndarray:
        try:
            return read_array(self.folder, key)
        except DamagedError as error:
            if not self._is_replaced():
                raise
            raise DamagedError(f"{self.folder} was replaced as it was read. Try again.") from error
