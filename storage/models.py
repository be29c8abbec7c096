"""Model folders: weights under content names, and a header that is written last."""

import math
import os
import re
import secrets
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np

import dask_sk
from dask_sk.errors import DamagedError, InputError, MissingFileError
from dask_sk.learn.encoder import ENCODER_BYTES
from dask_sk.learn.model import EMBEDDING, LATER_FIELDS, Model, ModelHeader, WeightTable
from dask_sk.learn.quantising import Quantised
from dask_sk.ngrams.features import HASH_VERSION
from dask_sk.storage.arrays import read_array, write_array
from dask_sk.storage.faults import storage_errors
from dask_sk.storage.folder import Folder
from dask_sk.storage.replacing import replacing_folder
from dask_sk.storage.sealed import check_version, seal, unseal

FORMAT_VERSION = 3
HEADER = "model.json"
_FORMAT = "dask-sk model"
_PART_FEATURES = 1 << 22
# A part's metadata, checksums and entry in the header take less than this.
_PART_BYTES = 3700
_ATTEMPTS = 3
FIRST_OPTIONS = ("class_weight", "max_features", "seed")  # those that format 1 records
Tables = Iterable[tuple[int, WeightTable]]
_PART_NAME = re.compile(r"\d+-[0-9a-f]{16}")


def looks_like_model(folder: Folder) -> bool:
    return not folder.names().isdisjoint({HEADER, "weights"})


def check_destination(folder: Folder) -> None:
    """Refuse a folder that holds anything but a model, whole or not."""
    names = folder.names()
    parts = folder.child("weights").names() if "weights" in names else set()
    header = folder.read(HEADER) if names == {HEADER} else None
    foreign = header is not None and _FORMAT.encode() not in header.tobytes()
    if foreign or names - {HEADER, "weights"} or not all(map(_PART_NAME.fullmatch, parts)):
        raise InputError(f"{folder} is not a model, and holds other files. Give a new folder.")
    folder.check_writable()


def write_model(folder: Folder, header: ModelHeader, tables: Tables, durable: bool = True) -> None:
    """Write a model whole or not at all. ``tables`` come in the order of their keys."""
    check_destination(folder)
    document = _to_json(header)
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
            part = WeightTable(*(array[start : start + _PART_FEATURES] for array in table))
            sums = "".join(f"{google_crc32c.value(a.view(np.uint8)):08x}" for a in part)
            # A service has no lock to keep one writer from deleting a part that another shares.
            name = sums if folder.is_local else secrets.token_hex(8)
            parts.append({"n": n, "key": f"weights/{n}-{name}", "features": len(part.keys)})
            arrays = part._asdict()
            if header.is_quantised:
                components = header.rule.prototypes.shape[1]
                arrays |= Quantised.of(arrays.pop("values"), components)._asdict()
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


def _to_json(header: ModelHeader) -> dict[str, Any]:
    classes = [c.item() if isinstance(c, np.generic) else c for c in header.classes.tolist()]
    if not all(isinstance(each, str | int | float) for each in classes):
        raise InputError(
            f"A saved model's labels must be strings, numbers or booleans, not {classes[0]!r}."
        )
    plain = header.to_plain()
    rule = {name: np.asarray(value).tolist() for name, value in plain["rule"].items()}
    # A model has the first format that can hold it.
    is_later = plain.keys() & LATER_FIELDS or header.options.keys() - set(FIRST_OPTIONS)
    is_latest = header.rule.shares is not None or (header.encoder and header.encoder.settings)
    version = 3 if is_latest else 2 if is_later else 1
    kind = {"format": _FORMAT, "format_version": version, "hash_version": HASH_VERSION}
    # The variable is the usual way to ask for the same bytes on any day.
    now = datetime.fromtimestamp(int(os.environ.get("SOURCE_DATE_EPOCH") or time.time()), UTC)
    kind |= {"date": now.date().isoformat(), "version": dask_sk.__version__}
    return kind | plain | {"classes": classes, "class_type": header.classes.dtype.str, "rule": rule}


def _width(header: ModelHeader) -> int:
    return header.rule.prototypes.shape[1] + (header.weighting != "none")


def features_within(size: int, header: ModelHeader) -> int:
    """How many n-grams fit a folder of this many bytes, with a table for each n."""
    weighted = header.weighting != "none"
    each = 8 + (_width(header) + weighted + 1 if header.is_quantised else 4 * _width(header))
    parts = len(header.ns) + size // (each * _PART_FEATURES)
    return (size - len(seal(_to_json(header))) - parts * _PART_BYTES) // each - header.dimensions


class SavedModel:
    """A model folder, whose header is read at once and whose weights are read on demand."""

    def __init__(self, folder: Folder) -> None:
        data = folder.read(HEADER)
        if data is None:
            raise MissingFileError(f"There is no model at {folder}: it has no {HEADER}.")
        document = unseal(data.tobytes())
        if document is None or document.get("format") != _FORMAT:
            raise DamagedError(f"{folder}/{HEADER} is damaged. Train or copy the model again.")
        check_version(document, "format_version", FORMAT_VERSION, folder)
        check_version(document, "hash_version", HASH_VERSION, folder)
        self.folder, self._parts, self.header = folder, document["parts"], _from_json(document)
        self.features = sum(part["features"] for part in self._parts if part["n"] != EMBEDDING)
        self._width, self.format_version = _width(self.header), document["format_version"]
        self.date, self.version = document.get("date"), document.get("version")
        self._held: dict[int, WeightTable] = {}

    @classmethod
    def held(cls, folder: Folder, most: float = math.inf) -> "SavedModel":
        """With its weights read at once, up to so many bytes, so that it outlasts a replacement."""
        failures = 0
        while (saved := cls(folder)).memory <= most:
            try:
                saved._held = saved.load().tables
                break
            except DamagedError:
                # It may have been replaced and then put back, so one failure proves nothing.
                if (failures := failures + (not saved._is_replaced())) == _ATTEMPTS:
                    raise
        return saved

    def __getstate__(self) -> dict[str, Any]:
        """A worker reads the weights itself."""
        return vars(self) | {"_held": {}}

    @property
    def is_held(self) -> bool:
        return bool(self._held)

    @property
    def arrays(self) -> list[str]:
        """The keys of those that it should have."""
        fields = ("keys", *Quantised._fields) if self.header.is_quantised else WeightTable._fields
        return [f"{part['key']}/{field}" for part in self._parts for field in fields]

    def _is_replaced(self) -> bool:
        return SavedModel(self.folder)._parts != self._parts

    @property
    def memory(self) -> int:
        """The bytes of the keys, the directory, the values and a small encoder once loaded."""
        return self.features * (8 + 4 + 4 * self._width) + ENCODER_BYTES * bool(self.header.encoder)

    def load(self) -> Model:
        return Model(self.header, self._held or {n: self._table(n) for n in self.header.ns})

    def _table(self, n: int) -> WeightTable:
        parts = [part for part in self._parts if part["n"] == n]
        size, start = sum(part["features"] for part in parts), 0
        table = WeightTable(np.empty(size, np.uint64), np.empty((size, self._width), np.float32))
        for part in parts:
            ours = slice(start, start := start + part["features"])
            table.keys[ours] = self._read(part, "keys")
            if self.header.is_quantised:
                table.values[ours] = Quantised(
                    *(self._read(part, f) for f in Quantised._fields)
                ).values
            else:
                table.values[ours] = self._read(part, "values")
        return table

    def _read(self, part: dict[str, Any], field: str) -> np.ndarray:
        try:
            return read_array(self.folder, f"{part['key']}/{field}")
        except DamagedError as error:
            if not self._is_replaced():
                raise
            raise DamagedError(f"{self.folder} was replaced as it was read. Try again.") from error


def _from_json(document: dict[str, Any]) -> ModelHeader:
    rule: Any = {k: np.array(v) if isinstance(v, list) else v for k, v in document["rule"].items()}
    plain = {name: document[name] for name in ModelHeader.__dataclass_fields__ if name in document}
    classes = np.array(document["classes"], document["class_type"])
    converted = {"ngrams": tuple(document["ngrams"]), "classes": classes, "rule": rule}
    return ModelHeader.from_plain(plain | converted)
