"""Zarr v3 arrays of one chunk, which are either read exactly as written or not at all.

zarr encodes them. They are read without it, because it gives zeros for a missing chunk, does not
check its metadata, and takes several times as long as the reading itself, which bounds a solve
that streams its tiles.
"""

import json
from contextlib import suppress
from typing import Any

import google_crc32c
import numpy as np
from numcodecs import blosc

from dask_sk.errors import DamagedError
from dask_sk.storage.folder import Folder
from dask_sk.storage.sealed import seal, unseal

METADATA = "zarr.json"


def encode(values: np.ndarray, compress: bool = False) -> dict[str, Any]:
    """The files of an array, by name."""
    import zarr
    from zarr.codecs import BloscCodec, Crc32cCodec

    files: dict[str, Any] = {}
    packing = [BloscCodec(cname="lz4", clevel=5, shuffle="shuffle")] if compress else []
    array = zarr.create_array(
        zarr.storage.MemoryStore(files),
        shape=values.shape,
        chunks=tuple(max(side, 1) for side in values.shape),
        # By name: zarr does not know "unsigned long long", which is what NumPy calls some uint64.
        dtype=values.dtype.name,
        compressors=[*packing, Crc32cCodec()],
        chunk_key_encoding={"name": "default", "separator": "."},
        config={"write_empty_chunks": True},
        zarr_format=3,
    )
    if values.size:
        array[...] = values
    return {name: buffer.as_numpy_array() for name, buffer in files.items()}


def write_array(
    folder: Folder, key: str, values: np.ndarray, compress: bool = False, durable: bool = False
) -> None:
    """Write the chunk, then the metadata that names it: an array with metadata is finished."""
    files = encode(values, compress)
    metadata = json.loads(files.pop(METADATA).tobytes())
    metadata["attributes"] = {"key": key, "crc32c": None}
    for name, chunk in files.items():
        folder.write(f"{key}/{name}", chunk, durable)
        metadata["attributes"]["crc32c"] = chunk[-4:].tobytes().hex()
    folder.write(f"{key}/{METADATA}", seal(metadata, "attributes"), durable)


def read_array(folder: Folder, key: str) -> np.ndarray:
    """An array's values. Raises `DamagedError` unless they are the ones that were written."""
    metadata, chunk = _checked(folder, key)
    shape, dtype = metadata["shape"], np.dtype(metadata["data_type"]).newbyteorder("<")
    if not any(codec["name"] == "blosc" for codec in metadata["codecs"]) or not len(chunk):
        return chunk.view(dtype).reshape(shape)
    values = np.empty(shape, dtype)
    blosc.decompress(chunk, values)
    return values


def is_whole(folder: Folder, *keys: str) -> bool:
    """Whether these arrays are all there and pass their checksums."""
    with suppress(DamagedError):
        for key in keys:
            _checked(folder, key)
        return True
    return False


def _checked(folder: Folder, key: str) -> tuple[dict[str, Any], np.ndarray]:
    def damaged(how: str) -> DamagedError:
        return DamagedError(f"{folder}/{key} {how}. Run the job that wrote it again to repair it.")

    data = folder.read(f"{key}/{METADATA}")
    if data is None:
        raise damaged("is missing")
    metadata = unseal(data.tobytes(), "attributes")
    if metadata is None or metadata["attributes"]["key"] != key:
        raise damaged("has damaged metadata")
    if 0 in metadata["shape"]:
        return metadata, np.empty(0, np.uint8)
    chunk = folder.read(f"{key}/c{'.0' * len(metadata['shape'])}")
    if chunk is None:
        raise damaged("has lost its chunk")
    actual = google_crc32c.value(chunk[:-4]).to_bytes(4, "little").hex()
    if not actual == chunk[-4:].tobytes().hex() == metadata["attributes"]["crc32c"]:
        raise damaged("fails its checksum")
    return metadata, chunk[:-4]
