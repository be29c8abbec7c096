"""A seeded, stratified sample of a stream whose strata have been counted."""

import random
from collections.abc import Iterable, Iterator, Mapping

from dask_sk.readers.records import Record

Stratum = tuple[str | None, str | None]


def stratum(record: Record) -> Stratum:
    """A record's label and domain. Numbers and sets of labels are too many to stratify by."""
    return record.label if isinstance(record.label, str) else None, record.domain


def share_out(sizes: Mapping[Stratum, int], wanted: int) -> dict[Stratum, int]:
    """Shares in proportion to size, by largest remainder, with no stratum left out if possible."""
    total = sum(sizes.values())
    wanted = min(wanted, total)
    shares = {key: size * wanted // total for key, size in sizes.items()}
    by_remainder = sorted(sizes, key=lambda key: -(sizes[key] * wanted % total))
    for key in by_remainder[: wanted - sum(shares.values())]:
        shares[key] += 1
    if wanted >= len(sizes):
        for key in [key for key in shares if not shares[key]]:
            shares[max(shares, key=shares.__getitem__)] -= 1
            shares[key] = 1
    return shares


def sampled(
    records: Iterable[Record], sizes: Mapping[Stratum, int], wanted: int, seed: int
) -> Iterator[Record]:
    """Selection sampling: each record is taken with the chance (still needed) / (still to come)."""
    needed, left = share_out(sizes, wanted), dict(sizes)
    # random() is the one method whose sequence Python keeps the same from version to version.
    draw = random.Random(int(seed)).random
    for record in records:
        key = stratum(record)
        if needed.get(key) and draw() * left[key] < needed[key]:
            needed[key] -= 1
            yield record
        left[key] = left.get(key, 0) - 1
