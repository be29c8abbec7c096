"""A corpus read once into a temporary file, so that a job can be planned before it is stored."""

import hashlib
import mmap
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property
from itertools import chain

import numpy as np

from dask_sk.inference.kernels import HASH_VERSION
from dask_sk.inference.sealed import checksum
from dask_sk.inference.text import Preparation, batches, bounds, pack, unpack
from dask_sk.storage.faults import storage_errors

_BATCH = (4096, 1 << 20)

# Documents as `pack` gives them, and the length of each.
Packed = tuple[bytes, list[int]]


def packed(documents: list[str]) -> Packed:
    return pack(documents), list(map(len, documents))


class Corpus(ExitStack):
    """Prepared texts on disk, and 4 bytes a document in memory. Close it when done."""

    def __init__(self, texts: Iterable[str], preparation: Preparation) -> None:
        super().__init__()
        self.preparation, self._lengths = preparation, array("i")
        with ExitStack() as unfinished:
            self._file = unfinished.enter_context(tempfile.TemporaryFile())
            self._ends = unfinished.enter_context(tempfile.TemporaryFile())
            for batch in batches(map(preparation, texts), *_BATCH):
                self.extend(*packed(batch))
            self.push(unfinished.pop_all())

    def extend(self, lines: bytes, lengths: list[int]) -> None:
        """Add prepared documents, before any is read."""
        self._lengths.fromlist(lengths)
        breaks = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n"))
        ends = (breaks + 1 + self._file.tell()).astype("<i8").tobytes()
        with storage_errors(tempfile.gettempdir()):
            for file, data in ((self._file, lines), (self._ends, ends)):
                file.write(data)
                file.flush()

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.frombuffer(self._lengths, np.intc)

    def __len__(self) -> int:
        return len(self._lengths)

    def __iter__(self) -> Iterator[str]:
        for span in bounds(self.lengths, _BATCH[0]):
            yield from unpack(self.read(*span))

    def read(self, start: int, stop: int) -> bytes:
        """The packed documents from ``start`` to before ``stop``."""
        return self._file.read(self._seek(start, stop))

    def take(self, documents: np.ndarray) -> bytes:
        """These packed documents, in this order."""
        if not len(documents):
            return b""
        ends = np.memmap(self._ends, "<i8", "r")
        starts, stops = np.where(documents, ends[documents - 1], 0), ends[documents]
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as lines:
            return b"".join(
                [lines[a:b] for a, b in zip(starts.tolist(), stops.tolist(), strict=True)]
            )

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """Numbers that are equal for equal texts. Their values and order differ between runs."""
        runs = (self.read(*span).split(b"\n")[:-1] for span in bounds(self.lengths, _BATCH[0]))
        return np.fromiter(map(hash, chain.from_iterable(runs)), np.int64, len(self))

    @property
    def identity(self) -> str:
        """A name for these texts in this order, as they were prepared and will be hashed."""
        how = self.preparation
        # Stores keep these names. Any other preparation shows in the texts' digest.
        named = [how.lowercase, "folded"] if how.fold else how.lowercase
        return checksum([self.digest(0, len(self)), named, HASH_VERSION])[:20]

    def text(self, document: int) -> str:
        return unpack(self.read(document, document + 1))[0]

    def digest(self, start: int, stop: int) -> str:
        """The SHA-256 of what `read` gives."""
        digest, left = hashlib.sha256(), self._seek(start, stop)
        while left:
            block = self._file.read(min(left, 1 << 20))
            digest.update(block)
            left -= len(block)
        return digest.hexdigest()

    def _seek(self, start: int, stop: int) -> int:
        """Go to these documents, and give their bytes."""
        return self._offset(stop) - self._file.seek(self._offset(start))

    def _offset(self, document: int) -> int:
        if not document:
            return 0
        self._ends.seek(8 * (int(document) - 1))
        return int.from_bytes(self._ends.read(8), "little")
