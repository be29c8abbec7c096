"""Looking into a store or a model: what it holds, whether it is sound, and a store's kernel."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from dask_sk.errors import DamagedError
from dask_sk.inference import FeatureMap, Ngrams, show_ngrams
from dask_sk.inference.folding import FOLD_VERSION
from dask_sk.inference.sealed import METADATA
from dask_sk.inference.text import AS_TYPED
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.training.fitting import settings_of
from dask_sk.options.groups import word_settings
from dask_sk.options.paths import Place
from dask_sk.results import KernelStatus, ModelStatus, ModelVerification, StatusResult, VerifyResult
from dask_sk.storage.groups import arrays_among
from dask_sk.storage.manifest import Manifest, read_manifest
from dask_sk.storage.models import SavedModel
from dask_sk.storage.parses import has_only_parses, needed_by_parses, parses_among
from dask_sk.storage.store import WORK, Store
from dask_sk.storage.tiles import counted_ns
from dask_sk.storage.view import KernelView
from dask_sk.storage.work import passes_kept

_CHECKED_AT_ONCE = 32


def describe(store: Store) -> StatusResult:
    """A store's status, from its manifest and its listing alone."""
    manifest, sizes = _manifest(store), store.folder.sizes()
    written = arrays_among(sizes)
    sections = Counter[str]()
    for key, size in sizes.items():
        sections[key.partition("/")[0] if "/" in key else "manifest"] += size
    kernels: list[KernelStatus] = [
        {
            "kernel": each.features.kernel,
            "ngrams": show_ngrams(each.features.ngrams),
            "form": each.form,
            "documents": each.rows[-1].span.stop,
            "arrays": len(keys := list(each.arrays())),
            "arrays_written": sum(key in written for key in keys),
        }
        | word_settings(each.features)
        for each in manifest.kernels
    ]
    return {
        "kind": "store",
        "documents": manifest.documents,
        "against": sum(partition.documents for partition in manifest.against),
        "partitions": len(manifest.partitions),
        "tile_size": manifest.tile_size,
        "lowercase": manifest.preparation.lowercase,
        "fold": manifest.preparation.fold,
        "pad": manifest.preparation.pad,
        "preset": manifest.preset,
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
        "kind": "store",
        "documents": manifest.documents,
        "arrays": len(keys),
        "damaged": damaged,
        "missing": missing,
        "ok": not damaged and not missing,
    }


def describe_model(model: SavedModel) -> ModelStatus:
    """A model's status, from its header and its listing alone."""
    header, sizes, training = model.header, model.folder.sizes(), model.header.training
    classes = [] if header.rule.task == "regress" else list(map(str, header.classes.tolist()))
    settings, options = settings_of(header), header.feature_map.to_plain() | header.options
    del options["nucleotides"]
    if not settings["fold"] or options["fold_version"] == FOLD_VERSION:
        del options["fold_version"]
    return {
        "kind": "model",
        "model": str(model.folder),
        **settings,
        "quantised": header.is_quantised,
        "options": {name: value for name, value in options.items() if name not in settings},
        "classes": classes,
        "class_documents": dict(zip(classes, training["documents"], strict=False)),
        "documents": training.get("rows") or round(sum(training["documents"])),
        "training_sha256": training.get("sha256"),
        "features": model.features,
        "features_before_pruning": training["features"],
        "date": model.document.get("date"),
        "version": model.document.get("version"),
        "format_version": model.document["format_version"],
        "complete": arrays_among(sizes).issuperset(model.arrays),
        "files": len(sizes),
        "bytes": sum(sizes.values()),
    }


def check_model(session: Session, model: SavedModel) -> ModelVerification:
    """Read every array of a model, in this process, where a model is most often used."""
    written = arrays_among(model.folder.sizes())
    keys, missing = ([k for k in model.arrays if (k in written) == is_] for is_ in (True, False))
    task, runs = partial(_damaged, Store(model.folder)), [[key] for key in keys]
    damaged = list(chain(*session.here().stage("verify", task, runs)))
    return {
        **describe_model(model),
        "arrays": len(keys),
        "damaged": damaged,
        "missing": missing,
        "ok": not damaged and not missing,
    }


def _manifest(store: Store) -> Manifest:
    """A store's manifest, or an empty one for a store that holds only parses."""
    return Manifest(AS_TYPED, 0, ()) if has_only_parses(store) else read_manifest(store)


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


def as_dask_array(store: Place, kernel: str | None, ngrams: Ngrams | None, normalize: bool) -> Any:
    """A stored kernel, with a chunk for each pair of partitions that is read on demand.

    By default it is presence if the store has that, and otherwise the first.
    """
    import dask.array

    opened, usual = Store.at(store), FeatureMap.kernel
    if not kernel and counted_ns(read_manifest(opened).kernels, usual):
        kernel = usual
    view = KernelView.open(opened, kernel, ngrams, normalize)
    sides = (view.manifest.partitions, view.manifest.columns)
    return dask.array.map_blocks(
        lambda block_id: view.block(*block_id),
        chunks=tuple(tuple(partition.documents for partition in side) for side in sides),
        dtype=view.dtype,
        meta=np.empty((0, 0), view.dtype),
        token="kernel",
    )
