"""JSON documents and arrays that carry their own checksums."""

import hashlib
import json
import math
from collections.abc import Callable, Collection
from typing import Any, Protocol

import numpy as np
from numpy import ndarray

from .errors import DamagedError, InputError

METADATA = "zarr.json"


class Files(Protocol):
    """A folder, which prints as its place."""

    def read(self, key: str) -> ndarray | None:
        """A file's bytes, or None if there is no such file."""


def checksum(document: Any) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:32]


def seal(document: dict[str, Any], inside: str | None = None) -> bytes:
    """The document's bytes, with a checksum at its top or in its member ``inside``."""
    sealed = json.loads(json.dumps(document))
    digest = checksum(sealed)
    (sealed[inside] if inside else sealed)["checksum"] = digest
    return json.dumps(sealed, indent=1).encode()


def unseal(data: bytes, inside: str | None = None) -> dict[str, Any] | None:
    """The inverse of `seal`; None if the bytes are damaged."""
    try:
        document = json.loads(data)
        digest = (document[inside] if inside else document).pop("checksum")
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
    return document if digest == checksum(document) else None


def check_version(document: dict[str, Any], member: str, newest: int, place: object) -> None:
    if document[member] > newest:
        raise InputError(
            f"{place} has {member.replace('_', ' ')} {document[member]}, and this dask-sk reads "
            f"up to {newest}. Upgrade dask-sk."
        )


def check_known(what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise InputError(
            f"The {what} {name!r} is none of this dask-sk's: {', '.join(known)}. Upgrade dask-sk."
        )


def chunk_key(key: str, dimensions: int) -> str:
    return f"{key}/c{'.0' * dimensions}"


def damaged(folder: Files, key: str, how: str) -> DamagedError:
    return DamagedError(f"{folder}/{key} {how}. Run the job that wrote it again to repair it.")


def read_chunk(folder: Files, key: str, crc32c: Callable) -> tuple[dict[str, Any], ndarray]:
    """The metadata and the bytes of a Zarr array of one chunk, if they pass every check."""
    data = folder.read(f"{key}/{METADATA}")
    if data is None:
        raise damaged(folder, key, "is missing")
    metadata = unseal(data.tobytes(), "attributes")
    if metadata is None or metadata["attributes"]["key"] != key:
        raise damaged(folder, key, "has damaged metadata")
    if 0 in metadata["shape"]:
        return metadata, np.empty(0, np.uint8)
    chunk = folder.read(chunk_key(key, len(metadata["shape"])))
    if chunk is None:
        raise damaged(folder, key, "has lost its chunk")
    actual = crc32c(chunk[:-4]).to_bytes(4, "little").hex()
    if not actual == chunk[-4:].tobytes().hex() == metadata["attributes"]["crc32c"]:
        raise damaged(folder, key, "fails its checksum")
    return metadata, chunk[:-4]


def numpy_crc32c(data: ndarray) -> int:
    """The CRC-32C of some bytes. It runs along all the rows of a square at once."""
    table, bits = np.arange(256, dtype=np.uint32), np.arange(32, dtype=np.uint32)
    for _ in range(8):
        table = (table >> 1) ^ (table & 1) * np.uint32(0x82F63B78)
    width, state = math.isqrt(len(data)) + 1, np.uint32(0xFFFFFFFF)
    head, body = np.split(data, [len(data) % width])
    for byte in head:
        state = table[(state ^ byte) & 255] ^ (state >> 8)
    # The CRC is linear, so 32 rows of zeros show what a row does to each bit of the state.
    rows = np.append(1 << bits, np.zeros(len(body) // width, np.uint32))
    for column in body.reshape(-1, width).T:
        rows[32:] ^= column
        rows = table[rows & 255] ^ (rows >> 8)
    for row in rows[32:]:
        state = np.bitwise_xor.reduce(rows[:32] * (state >> bits & 1)) ^ row
    return int(~state)
