"""A text as a sequence of nucleotides."""

import re

from .errors import InputError

_FOREIGN, _AMBIGUOUS = re.compile("[^ACGTNRYSWKMBDHV]"), re.compile("[RYSWKMBDHV]")
# Many words and proteins are spelt with IUPAC's letters alone, but real sequences have few of them.
_MOST_AMBIGUOUS = 0.25


def as_nucleotides(text: str) -> str:
    """In upper case, with T for U and no white space."""
    bases = "".join(text.split()).upper().replace("U", "T")
    if bases.isascii() and not bases.encode().translate(None, b"ACGTN"):
        return bases
    if foreign := _FOREIGN.search(bases):
        remedy = "Remove an alignment's gaps." if foreign[0] in "-." else ""
        raise _refusal(text, f"it has {foreign[0]!r}", remedy)
    if len(_AMBIGUOUS.findall(bases)) > _MOST_AMBIGUOUS * len(bases):
        raise _refusal(text, "over a quarter of its letters are not A, C, G, T, U or N", "")
    return bases


def _refusal(text: str, reason: str, remedy: str) -> InputError:
    return InputError(
        f"The document that starts {text[:30]!r} is not a sequence of nucleotides: {reason}. "
        + (
            remedy
            or "Check the text column or, for text and proteins, train with another --kernel."
        )
    )
