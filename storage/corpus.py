"""A corpus read once into a temporary file, so that a job can be planned before it is stored."""

import hashlib
import tempfile
from array import array
from collections.abc import Iterable
from contextlib import ExitStack

import numpy as np

from dask_sk.ngrams.features import HASH_VERSION
from dask_sk.ngrams.text import batches, pack, prepare, unpack
from dask_sk.storage.folder import storage_errors
from dask_sk.storage.sealed import checksum

_BATCH = (4096, 1 << 20)


class Corpus(ExitStack):
    """Prepared texts on disk, and 24 bytes a document in memory. Close it when done."""

    def __init__(self, texts: Iterable[str], lowercase: bool = True) -> None:
        super().__init__()
        self.lowercase = lowercase
        lengths, ends, fingerprints = array("q"), array("q", [0]), array("q")
        with ExitStack() as unfinished:
            self._file = unfinished.enter_context(tempfile.TemporaryFile())
            for batch in batches((prepare(text, lowercase) for text in texts), *_BATCH):
                lines = pack(batch)
                lengths.extend(map(len, batch))
                fingerprints.extend(map(hash, batch))
                breaks = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n"))
                ends.extend((breaks + 1 + ends[-1]).tolist())
                with storage_errors(tempfile.gettempdir()):
                    self._file.write(lines)
                    self._file.flush()
            self.push(unfinished.pop_all())
        self.lengths = np.array(lengths, np.int64)
        self.fingerprints = np.array(fingerprints, np.int64)  # equal for equal texts
        self._ends = np.array(ends, np.int64)

    def __len__(self) -> int:
        return len(self.lengths)

    def read(self, start: int, stop: int) -> bytes:
        """The packed documents from ``start`` to before ``stop``."""
        self._file.seek(self._ends[start])
        return self._file.read(self._ends[stop] - self._ends[start])

    @property
    def identity(self) -> str:
        """A name for these texts in this order, as they were prepared and will be hashed."""
        return checksum([self.digest(0, len(self)), self.lowercase, HASH_VERSION])[:20]

    def text(self, document: int) -> str:
        return unpack(self.read(document, document + 1))[0]

    def digest(self, start: int, stop: int) -> str:
        """The SHA-256 of what `read` gives."""
        digest, left = hashlib.sha256(), int(self._ends[stop] - self._ends[start])
        self._file.seek(self._ends[start])
        while left:
            block = self._file.read(min(left, 1 << 20))
            digest.update(block)
            left -= len(block)
        return digest.hexdigest()
