"""Looking into a store: how far it has come, whether it is sound, and its kernel."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from dask_sk.errors import DamagedError
from dask_sk.jobs.runtime.session import Session
from dask_sk.results import KernelStatus, StatusResult, VerifyResult
from dask_sk.storage.checkpoints import passes_kept
from dask_sk.storage.folder import METADATA
from dask_sk.storage.groups import arrays_among
from dask_sk.storage.manifest import Manifest, read_manifest
from dask_sk.storage.parses import has_only_parses, needed_by_parses, parses_among
from dask_sk.storage.store import WORK, Store
from dask_sk.storage.view import KernelView
from dask_sk.units import show_ngrams

_CHECKED_AT_ONCE = 32


def describe(store: Store) -> StatusResult:
    """From the manifest and the listing alone."""
    manifest, sizes = _manifest(store), store.folder.sizes()
    written = arrays_among(sizes)
    sections = Counter[str]()
    for key, size in sizes.items():
        sections[key.partition("/")[0] if "/" in key else "manifest"] += size
    kernels: list[KernelStatus] = [
        {
            "kernel": each.kernel,
            "ngrams": show_ngrams(each.ngrams),
            "form": each.form,
            "documents": each.rows[-1].span.stop,
            "arrays": len(keys := list(each.arrays())),
            "arrays_written": sum(key in written for key in keys),
        }
        for each in manifest.kernels
    ]
    return {
        "documents": manifest.documents,
        "against": sum(partition.documents for partition in manifest.against),
        "partitions": len(manifest.partitions),
        "tile_size": manifest.tile_size,
        "lowercase": manifest.lowercase,
        "fold": manifest.fold,
        "kernels": kernels,
        "parses": parses_among(written),
        "complete": _expected(manifest, written) <= written,
        "unfinished_passes": passes_kept(written),
        "files": len(sizes),
        "bytes": sum(sizes.values()),
        "sections": dict(sections),
    }


def check(session: Session, store: Store) -> VerifyResult:
    """Read every array. One that no job has written yet is missing, not damaged."""
    manifest, found = _manifest(store), arrays_among(store.folder.sizes())
    written = {key for key in found if not key.startswith(f"{WORK}/")}
    keys, missing = sorted(written), sorted(_expected(manifest, written) - written)
    if keys:
        session.check_workers_see(store.folder, f"{keys[0]}/{METADATA}")
    runs = [keys[at : at + _CHECKED_AT_ONCE] for at in range(0, len(keys), _CHECKED_AT_ONCE)]
    damaged = list(chain(*session.stage("verify", partial(_damaged, store), runs)))
    return {
        "documents": manifest.documents,
        "arrays": len(keys),
        "damaged": damaged,
        "missing": missing,
        "ok": not damaged and not missing,
    }


def _manifest(store: Store) -> Manifest:
    """A store of parses alone has none, and so no documents."""
    return Manifest(False, 0, ()) if has_only_parses(store) else read_manifest(store)


def _expected(manifest: Manifest, written: set[str]) -> set[str]:
    texts = {partition.text_key for partition in (*manifest.partitions, *manifest.against)}
    return texts.union(*(each.arrays() for each in manifest.kernels), needed_by_parses(written))


def _damaged(store: Store, keys: Sequence[str]) -> list[str]:
    damaged = []
    for key in keys:
        try:
            store.read(key)
        except DamagedError:
            damaged.append(key)
    return damaged


def as_dask_array(view: KernelView) -> Any:
    """A chunk for each pair of partitions, read and checked when it is computed."""
    import dask.array

    sides = (view.manifest.partitions, view.manifest.columns)
    return dask.array.map_blocks(
        lambda block_id: view.block(*block_id),
        chunks=tuple(tuple(partition.documents for partition in side) for side in sides),
        dtype=view.dtype,
        meta=np.empty((0, 0), view.dtype),
        token="kernel",
    )
