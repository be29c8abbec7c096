"""Reading a packaged model: a header, and .npy files that are mapped into memory."""

import zlib
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy import ndarray

from .errors import DamagedError
from .files import LocalFolder, read_header
from .model import Model

_BLOCK_BYTES = 1 << 18


def read_mapped(folder: Path, verify: bool = True) -> Model:
    """The model in a package's folder. Unless it must ``verify`` the weights, it reads none yet."""
    header, document = read_header(LocalFolder(folder))
    arrays = {
        name: _mapped(folder / f"{name}.npy", checksum if verify else None)
        for name, checksum in document["arrays"].items()
    }
    return Model.from_arrays(header, arrays)


def _mapped(path: Path, checksum: int | None) -> ndarray:
    remedy = "Install the package again."
    try:
        with path.open("rb") as file:
            if checksum is None or checksum == quick_checksum(file):
                # A memmap would run Python code for each array that is taken from it.
                return np.asarray(np.lib.format.open_memmap(path, "r"))
    except (FileNotFoundError, ValueError) as error:
        raise DamagedError(f"{path} is missing or cut short. {remedy}") from error
    raise DamagedError(f"{path} fails its checksum. {remedy}")


def quick_checksum(file: IO[bytes]) -> int:
    """The CRC-32 of each block's length and sum of words, at a tenth of the cost of the bytes'.

    It changes with any one word. The file is read, since mapped pages would stay resident.
    """
    checksum = 0
    for block in iter(partial(file.read, _BLOCK_BYTES), b""):
        words = np.frombuffer(block + bytes(-len(block) % 8), "<u8")
        checksum = zlib.crc32(b"%d %d " % (len(block), words.sum()), checksum)
    return checksum
