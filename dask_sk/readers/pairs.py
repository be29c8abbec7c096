"""Checking that two corpora can be paired by order."""

from collections.abc import Iterator
from itertools import chain, zip_longest

from dask_sk.errors import InputError
from dask_sk.messages import counted, quoted
from dask_sk.readers.reading import Reading

_ENDED = object()


def check_pairs(references: Reading, alternatives: Reading) -> int:
    """Read both, and count the pairs whose documents have ids of their own that differ."""
    differing, balance, example = 0, 0, ""
    both = zip_longest(_given_ids(references), _given_ids(alternatives), fillvalue=_ENDED)
    for number, (ours, theirs) in enumerate(both, 1):
        if isinstance(ours, str) and isinstance(theirs, str) and ours != theirs:
            # Sums of hashes are equal for the same ids in any order, and take no memory.
            differing, balance = differing + 1, balance + hash(ours) - hash(theirs)
            example = example or f"pair {number:,} would be {quoted(ours)} and {quoted(theirs)}"
    if (count := references.report.documents) != (other := alternatives.report.documents):
        raise InputError(
            f"The input has {counted(count, 'document')} and --against has {other:,}, but they "
            "are paired by order. Give one alternative for each."
        )
    if differing and not balance:
        raise InputError(
            f"The input and --against have the same ids in another order: {example}. They are "
            "paired by order, so sort both by id."
        )
    return differing


def _given_ids(reading: Reading) -> Iterator[str | None]:
    return chain.from_iterable(batch.given_ids for batch in reading.batches())
