"""A seeded, stratified sample of a stream whose strata have been counted."""

import random
from collections.abc import Iterable, Iterator, Mapping

from dask_sk.readers.batches import Batch

Stratum = tuple[str | None, str | None]


def strata(batch: Batch) -> Iterator[Stratum]:
    """Each label and domain. Numbers and sets of labels are too many to stratify by."""
    labels = (label if isinstance(label, str) else None for label in batch.labels)
    return zip(labels, batch.domains, strict=True)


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
    batches: Iterable[Batch], sizes: Mapping[Stratum, int], wanted: int, seed: int
) -> Iterator[Batch]:
    """Selection sampling: each is taken with the chance (still needed) / (still to come)."""
    needed, left = share_out(sizes, wanted), dict(sizes)
    # random() is the one method whose sequence Python keeps the same from version to version.
    draw = random.Random(int(seed)).random

    def takes(key: Stratum) -> bool:
        if is_taken := bool(needed.get(key)) and draw() * left[key] < needed[key]:
            needed[key] -= 1
        left[key] = left.get(key, 0) - 1
        return is_taken

    return (batch.where(list(map(takes, strata(batch)))) for batch in batches)
