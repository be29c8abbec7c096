"""Documents as the kernels see them."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .errors import InputError
from .folding import FOLD_VERSION, folded
from .nucleotides import as_nucleotides
from .sealed import check_version

MAX_DOCUMENT_LENGTH = 20_000_000
# Past this a partition ends early, so that long documents shrink only their own tiles.
PARTITION_CHARACTERS = 1 << 22


class CodePoints(NamedTuple):
    """Prepared documents: document ``d`` is ``codes[starts[d]:starts[d + 1] - 1]``."""

    codes: np.ndarray  # uint32 code points, with a line feed after each document
    starts: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts) - 1

    def each(self) -> Iterator[np.ndarray]:
        """Each document's code points."""
        return (self.codes[start : stop - 1] for start, stop in pairwise(self.starts))


@dataclass(frozen=True)
class Preparation:
    """How a text becomes a document. A field's default is what files that lack the field meant."""

    lowercase: bool = True
    fold: bool = False
    pad: bool = False
    fold_version: int = 1
    nucleotides: bool = False  # in place of all the others

    def __post_init__(self) -> None:
        if not self.fold:  # so that preparations which do the same are equal
            object.__setattr__(self, "fold_version", 1)
        check_version(vars(self), "fold_version", FOLD_VERSION, "The model or store")

    def __call__(self, text: str) -> str:
        """NFC, lower case or `folded`, one space for each run of white space, and trimmed ends.

        With ``pad``, a document that is not empty then gets a space at each end.
        """
        text = _within_limit(text)
        if self.nucleotides:
            return as_nucleotides(text)
        if self.fold:
            text = _within_limit(folded(text, self.fold_version))
        else:
            text = unicodedata.normalize("NFC", text)
            text = text.lower() if self.lowercase else text
        # The space is the only printable white space, so most texts need no splitting.
        is_spaced = "  " not in text and text.isprintable()
        text = text.strip() if is_spaced else " ".join(text.split())
        return f" {text} " if self.pad and text else text

    @property
    def padding(self) -> int:
        """The characters that it adds to a document that is not empty."""
        return 2 * self.pad

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "Preparation":
        """Pick its fields out of a mapping that may hold others too."""
        return cls(**{each.name: plain[each.name] for each in fields(cls) if each.name in plain})


AS_TYPED = Preparation(lowercase=False)


def _within_limit(text: str) -> str:
    if len(text) > MAX_DOCUMENT_LENGTH:
        raise InputError(
            f"The document that starts {text[:30]!r} has {len(text):,} characters, and the limit "
            f"is {MAX_DOCUMENT_LENGTH:,}. Split it into shorter documents."
        )
    return text


def pack(prepared: Iterable[str]) -> bytes:
    """Prepared texts as UTF-8 lines; preparation leaves no line feed inside them."""
    return "\n".join([*prepared, ""]).encode("utf-8", "surrogatepass")


def unpack(lines: bytes) -> list[str]:
    """The inverse of `pack`."""
    return str(lines, "utf-8", "surrogatepass").split("\n")[:-1]


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def decode(lines: bytes) -> CodePoints:
    """The code points of packed texts."""
    codes = code_points(str(lines, "utf-8", "surrogatepass"))
    return CodePoints(codes, np.append(0, np.flatnonzero(codes == ord("\n")) + 1))


def batches(texts: Iterable[str], documents: int, characters: int) -> Iterator[list[str]]:
    """Consecutive texts within both caps; a text longer than ``characters`` is alone."""
    batch: list[str] = []
    size = 0
    for text in texts:
        if batch and (len(batch) == documents or size + len(text) > characters):
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += len(text)
    if batch:
        yield batch


def bounds(
    lengths: np.ndarray, documents: int, start: int = 0, characters: int = PARTITION_CHARACTERS
) -> Iterator[tuple[int, int]]:
    """Runs of documents, capped by their number and by their characters."""
    while start < len(lengths):
        sizes = np.cumsum(lengths[start : start + documents])
        stop = start + max(int(np.searchsorted(sizes, characters, "right")), 1)
        yield start, stop
        start = stop
