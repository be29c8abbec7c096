"""Where a store keeps the patterns that a parser found.

The parser reads letter case, which a store's partitions may have lost, and it is so slow that its
tasks must be far smaller than a tile's. So parses have partitions of their own, named by content:

    partitions/parsed-NAME    the packed documents
    parses/PARSER/NAME        their patterns, as `subsumption.parser.parse` gives them

PARSER names the spaCy model, its version and the format of the rows.
"""

from collections import Counter
from collections.abc import Collection, Iterable

from dask_sk.storage.store import Store

PARSES, PARSED_TEXTS = "parses", "partitions/parsed-"


def has_only_parses(store: Store) -> bool:
    """Whether a store holds parses and nothing else, and so needs no manifest."""
    if not (names := store.folder.names()) or names - {"partitions", PARSES}:
        return False
    texts = store.folder.child("partitions").names()
    return bool(texts or PARSES in names) and all(each.startswith("parsed-") for each in texts)


def parses_among(arrays: Iterable[str]) -> dict[str, int]:
    """How many partitions each parser has done."""
    return dict(Counter(key.split("/")[1] for key in arrays if key.startswith(f"{PARSES}/")))


def needed_by_parses(arrays: Collection[str]) -> set[str]:
    """The arrays that these imply: every parse's texts, and a parse of every stored text."""
    parsed = {key.rpartition("/")[2] for key in arrays if key.startswith(f"{PARSES}/")}
    texts = {key.removeprefix(PARSED_TEXTS) for key in arrays if key.startswith(PARSED_TEXTS)}
    unparsed = {f"{PARSES}/*/{name}" for name in texts - parsed}
    return {PARSED_TEXTS + name for name in parsed} | unparsed
