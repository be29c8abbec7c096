"""Zarr v3 arrays of one chunk, which are either read exactly as written or not at all.

zarr describes and compresses them. They are read without it, because it gives zeros for a missing
chunk, does not check its metadata, and takes several times as long as the reading itself, which
bounds a solve that streams its tiles.
"""

import json
from contextlib import suppress
from functools import cache
from typing import Any

import google_crc32c
import numpy as np

from dask_sk.errors import DamagedError
from dask_sk.inference.sealed import METADATA, chunk_key, read_chunk, seal
from dask_sk.storage.folder import Folder
from dask_sk.storage.groups import make_group, parent_of


def encode(values: np.ndarray, compress: bool = False) -> dict[str, Any]:
    """The files of an array, by name."""
    import zarr
    from zarr.codecs import BloscCodec, Crc32cCodec

    files: dict[str, Any] = {}
    packing = [BloscCodec(cname="lz4", clevel=5, shuffle="shuffle")] if compress else []
    array = zarr.create_array(
        zarr.storage.MemoryStore(files),
        shape=values.shape,
        chunks=_chunk_shape(values),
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
    metadata, pieces = _compressed(values) if compress else _plain(values)
    make_group(folder, parent_of(key))
    metadata["attributes"] = {"key": key, "crc32c": None}
    if values.size:
        folder.write(chunk_key(key, values.ndim), pieces, durable)
        metadata["attributes"]["crc32c"] = bytes(pieces[-1][-4:]).hex()
    folder.write(f"{key}/{METADATA}", seal(metadata, "attributes"), durable)


def _compressed(values: np.ndarray) -> tuple[dict[str, Any], tuple]:
    files = encode(values, compress=True)
    return json.loads(files.pop(METADATA).tobytes()), tuple(files.values())


def _plain(values: np.ndarray) -> tuple[dict[str, Any], tuple]:
    """What zarr would write, without its copies of the values."""
    return plain_metadata(values.dtype, values.shape, _chunk_shape(values)), plain_chunk(values)


def plain_metadata(kind: np.dtype, shape: tuple, chunk_shape: tuple) -> dict[str, Any]:
    metadata = json.loads(_empty_metadata(kind.name, len(shape))) | {"shape": shape}
    metadata["chunk_grid"]["configuration"]["chunk_shape"] = chunk_shape
    return metadata


def plain_chunk(values: np.ndarray) -> tuple:
    data = np.ascontiguousarray(values, values.dtype.newbyteorder("<")).ravel().view(np.uint8)
    return data, google_crc32c.value(data).to_bytes(4, "little")


@cache
def _empty_metadata(kind: str, dimensions: int) -> bytes:
    return encode(np.empty((0,) * dimensions, kind))[METADATA].tobytes()


def _chunk_shape(values: np.ndarray) -> tuple[int, ...]:
    return tuple(max(side, 1) for side in values.shape)


def read_array(folder: Folder, key: str) -> np.ndarray:
    """An array's values. Raises `DamagedError` unless they are the ones that were written."""
    metadata, chunk = read_chunk(folder, key, google_crc32c.value)
    shape, dtype = metadata["shape"], np.dtype(metadata["data_type"]).newbyteorder("<")
    if not any(codec["name"] == "blosc" for codec in metadata["codecs"]) or not len(chunk):
        return chunk.view(dtype).reshape(shape)
    from numcodecs import blosc

    values = np.empty(shape, dtype)
    blosc.decompress(chunk, values)
    return values


def is_whole(folder: Folder, *keys: str) -> bool:
    """Whether these arrays are all there and pass their checksums."""
    with suppress(DamagedError):
        for key in keys:
            read_chunk(folder, key, google_crc32c.value)
        return True
    return False
