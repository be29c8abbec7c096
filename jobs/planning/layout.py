"""How a corpus lies in a store, worked out before anything is written, and then written."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from dask_sk.errors import InputError, MissingFileError
from dask_sk.inference.text import bounds
from dask_sk.jobs.runtime.session import Session
from dask_sk.messages import counted
from dask_sk.options.declaring import flag_of
from dask_sk.options.groups import PAPER, KernelOptions
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.groups import add_missing_groups
from dask_sk.storage.manifest import Manifest, change_manifest, find_manifest
from dask_sk.storage.store import Partition, Partitions, Store, StoredKernel


@dataclass(frozen=True)
class Layout:
    """The manifest that a job will leave, and where its corpora's partitions are in it."""

    manifest: Manifest
    rows: Partitions  # the first ones of the manifest, which the job covers
    sources: list[tuple[Any, Partitions]]  # the rows' `Corpus`, then the columns' or None
    is_new: bool


def lay_out(
    store: Store, corpus: Corpus, against: Corpus | None, tile_size: int, preset: str | None
) -> Layout:
    """A new store's partitions, or else the existing ones that hold exactly this corpus."""
    if (existing := find_manifest(store)) is None:
        columns = () if against is None else cut(against, tile_size)
        rows = cut(corpus, tile_size)
        manifest = Manifest(corpus.preparation, tile_size, rows, columns, preset=preset or PAPER)
    else:
        manifest = existing
        # Whichever version folded them, the texts' digests show if they are the same.
        as_ours = replace(manifest.preparation, fold_version=corpus.preparation.fold_version)
        _check_kind(store, replace(manifest, preparation=as_ours), corpus, against)
        rows = _leading(manifest.partitions, len(corpus))
        if not _holds(rows, corpus, len(corpus)):
            raise _another_corpus(store, manifest.documents, len(corpus))
    return Layout(manifest, rows, [(corpus, rows), (against, manifest.against)], existing is None)


def lay_out_append(session: Session, corpus: Corpus, against: Corpus | None) -> Layout:
    """The store's partitions, followed by those of the documents that it does not yet hold."""
    if (manifest := find_manifest(store := session.store)) is None:
        raise MissingFileError(f"There is no store at {store}. Leave out --append.")
    _check_kind(store, manifest, corpus, against if manifest.against else None)
    if against is not None and not manifest.against:
        raise InputError(f"{store} holds a square kernel. Leave out --against, or use a new store.")
    held = _already_held(manifest, corpus)
    start = sum(partition.documents for partition in held)
    if held:
        session.progress.say(f"The store already holds the first {start:,} of these documents.")
    new = cut(corpus, manifest.tile_size, start, manifest.partitions[-1])
    grown = replace(manifest, partitions=manifest.partitions + new)
    sources = [(corpus, held + new), (against, manifest.against)]
    return Layout(grown, grown.partitions, sources, False)


def lay_out_longer(session: Session, corpus: Corpus) -> Layout:
    """The layout of a corpus that starts with the store's, and may go on with new documents."""
    if (manifest := find_manifest(store := session.store)) is None:
        raise MissingFileError(f"There is no store at {store}. Leave out --append the first time.")
    _check_kind(store, manifest, corpus, None)
    rows = _leading(manifest.partitions, len(corpus))
    if _holds(rows, corpus, len(corpus)):
        return Layout(manifest, rows, [(corpus, rows)], False)
    if not _holds(manifest.partitions, corpus, manifest.documents):
        raise InputError(
            f"The input does not start with the {counted(manifest.documents, 'document')} of "
            f"{store}. With --append, give the old inputs first, in their order and with their "
            "texts unchanged, and then the new ones. Otherwise use a new store."
        )
    return lay_out_append(session, corpus, None)


def cut(corpus: Corpus, size: int, start: int = 0, after: Partition | None = None) -> Partitions:
    """Partitions of the documents from ``start``, as a batch that follows ``after``."""
    batch, position = (after.batch + 1, after.position + 1) if after else (0, 0)
    shift = (after.span.stop if after else 0) - start
    return tuple(
        Partition(at, batch, a + shift, b - a, int(corpus.lengths[a:b].sum()), corpus.digest(a, b))
        for at, (a, b) in enumerate(bounds(corpus.lengths, size, start), position)
    )


def _batches(partitions: Sequence[Partition]) -> list[Partitions]:
    return [tuple(batch) for _, batch in groupby(partitions, lambda each: each.batch)]


def _leading(partitions: Sequence[Partition], documents: int) -> Partitions:
    """The first whole batches that hold no more than ``documents`` documents."""
    first = partitions[0].first
    fitting = (batch for batch in _batches(partitions) if batch[-1].span.stop - first <= documents)
    return tuple(partition for batch in fitting for partition in batch)


def _holds(partitions: Sequence[Partition], corpus: Corpus, documents: int) -> bool:
    """Whether the partitions are exactly the corpus's first ``documents`` documents."""
    is_as_long = sum(each.documents for each in partitions) == documents <= len(corpus)
    return is_as_long and all(corpus.digest(*_ends(p, partitions)) == p.digest for p in partitions)


def _already_held(manifest: Manifest, corpus: Corpus) -> Partitions:
    """The partitions of a corpus that was added before, or that is the whole store and more."""
    for batch in _batches(manifest.partitions):
        run = _leading(manifest.partitions[batch[0].position :], len(corpus))
        if _holds(run, corpus, len(corpus)):
            return run
    return manifest.partitions if _holds(manifest.partitions, corpus, manifest.documents) else ()


def _ends(partition: Partition, among: Sequence[Partition]) -> tuple[int, int]:
    """Where a partition starts and stops in the corpus that ``among`` were cut from."""
    return partition.first - among[0].first, partition.span.stop - among[0].first


def _check_kind(store: Store, manifest: Manifest, corpus: Corpus, against: Corpus | None) -> None:
    if manifest.preparation.nucleotides != corpus.preparation.nucleotides:
        held = "sequences of nucleotides" if manifest.preparation.nucleotides else "texts"
        raise InputError(f"{store} was made for a kernel of {held}. Use a new store.")
    for name, value in asdict(manifest.preparation).items():
        if value != getattr(corpus.preparation, name):
            raise InputError(
                f"{store} was made {_how(name, value)}. Do the same, or use a new store."
            )
    if bool(manifest.against) != (against is not None):
        how = "with" if manifest.against else "without"
        raise InputError(f"{store} was made {how} --against. Do the same, or use a new store.")
    if against is not None and not _holds(manifest.against, against, len(against)):
        raise _another_corpus(store, manifest.against[-1].span.stop, len(against))


def _how(name: str, value: bool | int) -> str:
    """An option's value, by the flag that changes the paper's setting."""
    if not isinstance(value, bool):
        return f"with {flag_of(name)} {value}"
    usual = getattr(KernelOptions, name)
    return f"{'without' if value == usual else 'with'} {flag_of(f'no_{name}' if usual else name)}"


def _another_corpus(store: Store, stored: int, given: int) -> InputError:
    how = f"it holds {counted(stored, 'document')}, and the input has {given:,}"
    if stored == given:
        how = f"both have {given:,} documents, but some differ or are in another order"
    return InputError(
        f"{store} was made from another corpus, or the input was edited since: {how}. "
        "Use a new store, or add documents with `train --append` or `kernel --append`."
    )


def ingest(session: Session, layout: Layout, kernels: Sequence[StoredKernel]) -> None:
    """Write the partitions that are missing or damaged, and enter the job in the manifest."""
    store, progress = session.store, session.progress

    def enter(current: Manifest | None) -> Manifest:
        return _merge(store, current or layout.manifest, layout.manifest).asking(kernels)

    # A new store is claimed first, and an old one grows only once its new partitions are there.
    if layout.is_new:
        change_manifest(store, enter)
    else:
        add_missing_groups(store.folder)
    store.folder.remove_abandoned()
    with progress.stage("partitions", sum(len(some) for _, some in layout.sources)):
        for corpus, partitions in layout.sources:
            for each in partitions:
                if not store.has(each.text_key):
                    lines = corpus.read(*_ends(each, partitions))
                    store.write(each.text_key, np.frombuffer(lines, np.uint8))
                progress.advance()
    if not layout.is_new:
        change_manifest(store, enter)


def _merge(store: Store, current: Manifest, ours: Manifest) -> Manifest:
    shorter, longer = sorted((current.partitions, ours.partitions), key=len)
    same_kind = (current.preparation, current.against) == (ours.preparation, ours.against)
    if not same_kind or longer[: len(shorter)] != shorter:
        raise InputError(
            f"Another job has just put other partitions in {store}. Run this one again, "
            "or use a new store."
        )
    return replace(current, partitions=longer)
