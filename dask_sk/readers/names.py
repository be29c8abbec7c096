"""What the names of files and folders say about labels."""

import posixpath
import re
from collections.abc import Sequence

from dask_sk.readers.fasta import FASTA
from dask_sk.readers.sources import Source

SPLITS = frozenset({"train", "training", "test", "testing", "dev", "val", "valid", "validation"})
_UNLABELLED = frozenset({"unsup", "unlabeled", "unlabelled"})
_USUAL_LABELS = frozenset(
    {"pos", "neg", "positive", "negative", "neutral", "subjective", "objective", "spam", "ham"}
)
_TEXT_SUFFIXES = (".txt", ".text", *FASTA.suffixes)


def is_usual_label(name: str) -> bool:
    return name.lower() in _USUAL_LABELS | _UNLABELLED


def label_named(name: str) -> str | None:
    """The label that a file or folder of this name gives."""
    return None if not name or name.lower() in _UNLABELLED else name


def _words(file_name: str) -> list[str]:
    """The words of a name and the marks after them, without the words that name a split."""
    stem, suffix = posixpath.splitext(file_name)
    name = stem if suffix.lower() in _TEXT_SUFFIXES else file_name
    words = re.findall(r"[^._\- ]+[._\- ]*", name)
    return [word for word in words if _bare(word).lower() not in SPLITS]


def _bare(word: str) -> str:
    return word.rstrip("._- ")


def distinguishing_parts(files: Sequence[Source]) -> list[str]:
    """What is left of each name without the words that all share: `pos` of `rt-polarity.pos`."""
    names = [_words(file.file_name) for file in files]
    if len({_bare("".join(words)) for words in names}) == 1:
        return [_usual_label_in(words) for words in names]
    for end in (0, -1):
        while min(map(len, names)) > 1 and len({_bare(words[end]) for words in names}) == 1:
            for words in names:
                del words[end]
    return [_bare("".join(words)) for words in names]


def _usual_label_in(words: list[str]) -> str:
    """The usual label that ends a name, if any. A lone file has no others to be compared with."""
    return _bare(words[-1]) if words and is_usual_label(_bare(words[-1])) else ""
