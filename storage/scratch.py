"""The unfinished work of a job, from which it continues: checkpoints and model weights."""

from collections.abc import Iterator
from contextlib import contextmanager

from dask_sk.leftovers import partial_name
from dask_sk.storage.sealed import checksum
from dask_sk.storage.store import WORK, Store


class Scratch:
    """One job's part of the store's ``work`` folder, kept until the job has ended well."""

    def __init__(self, store: Store) -> None:
        self._store, self._keys = store, list[str]()

    def reserve(self, kind: str, *problem: str) -> str:
        """The key of a folder, which is the same whenever the problem is."""
        self._keys.append(f"{WORK}/{kind}-{checksum(problem)}")
        return self._keys[-1]

    def discard(self) -> None:
        for key in self._keys:
            self._store.folder.remove(key)


@contextmanager
def passing(store: Store) -> Iterator[Store]:
    """A hidden part of a store, for what no later run could use."""
    store.folder.remove_abandoned()
    part = Store(store.folder.child(partial_name(WORK)))
    try:
        yield part
    finally:
        part.folder.remove()
