"""How far a store has come, and whether all of it is sound."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from dask_sk.core.settings import show_ngrams
from dask_sk.errors import DamagedError
from dask_sk.jobs.runner import Runner
from dask_sk.storage.arrays import METADATA
from dask_sk.storage.manifest import Manifest
from dask_sk.storage.store import WORK, Store, expected_keys, text_key

_CHECKED_AT_ONCE = 32


def describe(store: Store) -> dict[str, Any]:
    """From the manifest and the listing alone."""
    manifest, sizes = store.manifest(), store.folder.sizes()
    written = _arrays(sizes)
    sections = Counter[str]()
    for key, size in sizes.items():
        sections[key.partition("/")[0] if "/" in key else "manifest"] += size
    kernels = []
    for request in manifest.requests:
        keys = list(expected_keys(manifest, request))
        kernels.append(
            {
                "kernel": request.kernel,
                "ngrams": show_ngrams(request.ngrams),
                "form": request.form,
                "documents": manifest.partitions[request.partitions - 1].span.stop,
                "arrays": len(keys),
                "arrays_written": sum(key in written for key in keys),
            }
        )
    solves = (key for key in written if key.startswith(f"{WORK}/solve-"))
    return {
        "documents": manifest.documents,
        "against": sum(partition.documents for partition in manifest.against),
        "partitions": len(manifest.partitions),
        "tile_size": manifest.tile_size,
        "lowercase": manifest.lowercase,
        "kernels": kernels,
        "complete": _expected(manifest) <= written,
        "unfinished_passes": sum(1 for _ in solves),
        "files": len(sizes),
        "bytes": sum(sizes.values()),
        "sections": dict(sections),
    }


def check(runner: Runner, store: Store) -> dict[str, Any]:
    """Read every array. One that no job has written yet is missing, not damaged."""
    manifest = store.manifest()
    written = {key for key in _arrays(store.folder.sizes()) if not key.startswith(f"{WORK}/")}
    keys, missing = sorted(written), sorted(_expected(manifest) - written)
    starts = range(0, len(keys), _CHECKED_AT_ONCE)
    tasks = (partial(_damaged, store, keys[at : at + _CHECKED_AT_ONCE]) for at in starts)
    damaged = [key for some in runner.stage("verify", tasks, len(starts)) for key in some]
    return {
        "documents": manifest.documents,
        "arrays": len(keys),
        "damaged": damaged,
        "missing": missing,
        "ok": not damaged and not missing,
    }


def _arrays(files: Iterable[str]) -> set[str]:
    return {key.removesuffix(f"/{METADATA}") for key in files if key.endswith(f"/{METADATA}")}


def _expected(manifest: Manifest) -> set[str]:
    texts = {text_key(partition) for partition in (*manifest.partitions, *manifest.against)}
    return texts.union(*(expected_keys(manifest, request) for request in manifest.requests))


def _damaged(store: Store, keys: Sequence[str]) -> list[str]:
    damaged = []
    for key in keys:
        try:
            store.read(key)
        except DamagedError:
            damaged.append(key)
    return damaged
