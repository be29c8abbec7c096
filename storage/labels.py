"""The labels that came with a store's documents. They are no part of its identity.

A side is "rows" or, for the other corpus of a rectangular kernel, "columns".
"""

import json
from collections.abc import Sequence

import numpy as np

from dask_sk.storage.store import Partition, Store

Labels = Sequence[str | None]


def write_labels(store: Store, side: str, partitions: Sequence[Partition], labels: Labels) -> None:
    """Store the labels of consecutive partitions' documents, in place of any earlier ones."""
    for partition in partitions:
        start = partition.first - partitions[0].first
        text = json.dumps(labels[start : start + partition.documents])
        data = np.frombuffer(text.encode(), np.uint8)
        store.write(f"labels/{side}/{partition.name}", data, compress=True)


def read_labels(store: Store, side: str, partitions: Sequence[Partition]) -> list[str | None]:
    """Each document's label, or None where it came without one."""
    stored, labels = store.folder.child(f"labels/{side}").names(), []
    for partition in partitions:
        if partition.name in stored:
            labels += json.loads(store.read(f"labels/{side}/{partition.name}").tobytes())
        else:
            labels += [None] * partition.documents
    return labels
