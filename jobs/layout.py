"""How a corpus lies in a store, worked out before anything is written, and then written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from dask_sk.errors import InputError
from dask_sk.jobs.progress import Progress
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.manifest import Manifest, Partition, Request
from dask_sk.storage.store import Store, text_key

# Past this a partition ends early, so that long documents shrink only their own tiles.
PARTITION_CHARACTERS = 1 << 22


@dataclass(frozen=True)
class Layout:
    """The manifest that a job will leave, and where its corpora's partitions are in it."""

    manifest: Manifest
    sources: tuple[tuple[Partition, Corpus, int], ...]  # with the first document in that corpus
    partitions: int  # how many of the manifest's partitions the job covers
    is_new: bool

    def partitions_of(self, corpus: Corpus) -> list[Partition]:
        return [partition for partition, source, _ in self.sources if source is corpus]

    @property
    def own(self) -> tuple[Partition, ...]:
        return self.manifest.partitions[: self.partitions]


def lay_out(
    store: Store,
    existing: Manifest | None,
    corpus: Corpus,
    tile_size: int,
    against: Corpus | None = None,
) -> Layout:
    """A new store's partitions, or else the existing ones that hold exactly this corpus."""
    if existing is None:
        columns = () if against is None else cut(against, tile_size)
        manifest = Manifest(corpus.lowercase, tile_size, cut(corpus, tile_size), columns)
        own = manifest.partitions
    else:
        manifest = existing
        _check_kind(store, manifest, corpus, against)
        own = _leading(manifest.partitions, len(corpus))
        if not _holds(own, corpus, len(corpus)):
            raise _another_corpus(store, manifest.documents, len(corpus))
    sources = _sources(own, corpus) + _sources(manifest.against, against)
    return Layout(manifest, sources, len(own), existing is None)


def lay_out_append(
    store: Store, manifest: Manifest, corpus: Corpus, against: Corpus | None, progress: Progress
) -> Layout:
    """The store's partitions, followed by those of the documents that it does not yet hold."""
    _check_kind(store, manifest, corpus, against if manifest.against else None)
    if against is not None and not manifest.against:
        raise InputError(f"{store} holds a square kernel. Leave out --against, or use a new store.")
    held = _already_held(manifest, corpus)
    start = sum(partition.documents for partition in held)
    if held:
        progress.say(f"The store already holds the first {start:,} of these documents.")
    new = cut(corpus, manifest.tile_size, start, manifest.partitions[-1])
    grown = replace(manifest, partitions=manifest.partitions + new)
    sources = _sources(held + new, corpus) + _sources(manifest.against, against)
    return Layout(grown, sources, len(grown.partitions), False)


def cut(
    corpus: Corpus, tile_size: int, start: int = 0, after: Partition | None = None
) -> tuple[Partition, ...]:
    """Partitions of the documents from ``start``, as a batch that follows ``after``."""
    batch, position = (after.batch + 1, after.position + 1) if after else (0, 0)
    shift = (after.span.stop if after else 0) - start
    return tuple(
        Partition(at, batch, a + shift, b - a, int(corpus.lengths[a:b].sum()), corpus.digest(a, b))
        for at, (a, b) in enumerate(bounds(corpus.lengths, tile_size, start), position)
    )


def bounds(
    lengths: np.ndarray, documents: int, start: int = 0, characters: int = PARTITION_CHARACTERS
) -> Iterator[tuple[int, int]]:
    """Runs of documents, capped by their number and by their characters."""
    while start < len(lengths):
        sizes = np.cumsum(lengths[start : start + documents])
        stop = start + max(int(np.searchsorted(sizes, characters, "right")), 1)
        yield start, stop
        start = stop


def _batches(partitions: Sequence[Partition]) -> list[tuple[Partition, ...]]:
    return [tuple(batch) for _, batch in groupby(partitions, lambda each: each.batch)]


def _leading(partitions: Sequence[Partition], documents: int) -> tuple[Partition, ...]:
    """The first whole batches that hold no more than ``documents`` documents."""
    first = partitions[0].first
    fitting = (batch for batch in _batches(partitions) if batch[-1].span.stop - first <= documents)
    return tuple(partition for batch in fitting for partition in batch)


def _holds(partitions: Sequence[Partition], corpus: Corpus, documents: int) -> bool:
    """Whether the partitions are exactly the corpus's first ``documents`` documents."""
    return sum(each.documents for each in partitions) == documents <= len(corpus) and all(
        corpus.digest(start, start + each.documents) == each.digest
        for each, _, start in _sources(partitions, corpus)
    )


def _already_held(manifest: Manifest, corpus: Corpus) -> tuple[Partition, ...]:
    """The partitions of a corpus that was added before, or that is the whole store and more."""
    for batch in _batches(manifest.partitions):
        run = _leading(manifest.partitions[batch[0].position :], len(corpus))
        if _holds(run, corpus, len(corpus)):
            return run
    return manifest.partitions if _holds(manifest.partitions, corpus, manifest.documents) else ()


def _sources(
    partitions: Sequence[Partition], corpus: Corpus | None
) -> tuple[tuple[Partition, Corpus, int], ...]:
    if corpus is None:
        return ()
    return tuple((each, corpus, each.first - partitions[0].first) for each in partitions)


def _check_kind(store: Store, manifest: Manifest, corpus: Corpus, against: Corpus | None) -> None:
    if manifest.lowercase != corpus.lowercase:
        how = "without" if manifest.lowercase else "with"
        raise InputError(f"{store} was made {how} --no-lowercase. Do the same, or use a new store.")
    if bool(manifest.against) != (against is not None):
        how = "with" if manifest.against else "without"
        raise InputError(f"{store} was made {how} --against. Do the same, or use a new store.")
    if against is not None and not _holds(manifest.against, against, len(against)):
        raise _another_corpus(store, manifest.against[-1].span.stop, len(against))


def _another_corpus(store: Store, stored: int, given: int) -> InputError:
    how = f"it holds {stored:,} documents, and the input has {given:,}"
    if stored == given:
        how = f"both have {given:,} documents, but some differ or are in another order"
    return InputError(
        f"{store} was made from another corpus, or the input was edited since: {how}. "
        "Use a new store, or add documents with `dask-sk kernel --append`."
    )


def ingest(store: Store, layout: Layout, requests: Sequence[Request], progress: Progress) -> None:
    """Write the partitions that are missing or damaged, and enter the job in the manifest."""

    def enter(current: Manifest | None) -> Manifest:
        return _merge(store, current or layout.manifest, layout.manifest).asking(requests)

    # A new store is claimed first, and an old one grows only once its new partitions are there.
    if layout.is_new:
        store.change_manifest(enter)
    with progress.stage("partitions", len(layout.sources)):
        for partition, corpus, start in layout.sources:
            if not store.has(text_key(partition)):
                lines = corpus.read(start, start + partition.documents)
                store.write(text_key(partition), np.frombuffer(lines, np.uint8))
            progress.advance()
    if not layout.is_new:
        store.change_manifest(enter)


def _merge(store: Store, current: Manifest, ours: Manifest) -> Manifest:
    shorter, longer = sorted((current.partitions, ours.partitions), key=len)
    same_kind = (current.lowercase, current.against) == (ours.lowercase, ours.against)
    if not same_kind or longer[: len(shorter)] != shorter:
        raise InputError(
            f"Another job has just put other partitions in {store}. Run this one again, "
            "or use a new store."
        )
    return replace(current, partitions=longer)
