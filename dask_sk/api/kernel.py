"""Kernels: stored as tiles, opened from a store, or computed in memory."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from dask_sk.api.checks import check_lengths
from dask_sk.api.job import Inputs, Job, Place, Result
from dask_sk.core.settings import (
    DEFAULT_NGRAMS,
    KERNELS,
    Ngrams,
    choice,
    parse_kernels,
    parse_ngrams,
    show_ngrams,
)
from dask_sk.core.text import checked_texts, prepare
from dask_sk.jobs.dense import dense_kernel
from dask_sk.jobs.lazy import as_dask_array
from dask_sk.jobs.plan import Order, parse_tile_size
from dask_sk.storage.store import Store
from dask_sk.storage.view import KernelView


def kernel(
    *inputs: Inputs,
    store: Place,
    kernel: str | Sequence[str] | None = None,
    ngrams: Ngrams | str | None = None,
    tile_size: int | None = None,
    lowercase: bool = True,
    against: Inputs | None = None,
    append: bool = False,
    **options: Any,
) -> Result:
    """Store a corpus's count tiles and its normalised kernel, as ``dask-sk kernel`` does.

    ``kernel`` and ``ngrams`` default to "presence" and 5-8 or, with ``append``, to what the store
    holds. ``options`` are the reading and cluster keywords. Returns what ``--json`` prints.
    """
    kernels = parse_kernels(kernel) if kernel else None
    span = None if ngrams is None else parse_ngrams(ngrams)
    tile_size = parse_tile_size(tile_size)
    with Job(options) as job:
        workspace = job.workspace(store)
        existing = workspace.store.find_manifest()
        stored = existing.tiled if existing and append else []
        order = Order(
            kernels or (stored[0].kernel if stored else KERNELS[0],),
            span or (stored[0].ngrams if stored else DEFAULT_NGRAMS),
            tile_size=tile_size,
            reduced=not stored or bool(kernels or span) or stored[0].form == "kernel",
        )
        rows = job.read(inputs, "optional", lowercase)
        columns = job.read_other(against, "optional", lowercase) if against else None
        other = columns.corpus if columns else None
        check_lengths(order.ngrams, rows.corpus.lengths, *([other.lengths] if other else []))
        plan = (workspace.plan_append if append else workspace.plan)(rows.corpus, order, other)
        work = workspace.build(plan)
        workspace.keep_labels(plan, "rows", rows.corpus, rows.labels)
        if columns:
            workspace.keep_labels(plan, "columns", columns.corpus, columns.labels)
        unlabelled = rows.labels.count(None)
        if 0 < unlabelled < len(rows.labels) and not columns:
            job.progress.say(
                f"The kernel includes {unlabelled:,} documents without a label. train and evaluate "
                "skip those, so they will need a store of their own."
            )
        size = plan.layout.own[-1].span.stop
        return job.result(
            rows.report,
            documents=size,
            shape=[size, len(other) if other else size],
            store=str(workspace.store),
            kernels=list(dict.fromkeys(request.kernel for request in plan.requests)),
            ngrams=show_ngrams(order.ngrams),
            **work,
        )


def open_kernel(
    store: Place,
    *,
    kernel: str = "presence",
    ngram_range: Ngrams | None = None,
    normalize: bool = True,
) -> Any:
    """A stored kernel as a lazy dask array: float32 if normalised, and otherwise int64 counts.

    ``ngram_range`` may be any range of the stored n, and defaults to all of them. Computing a
    chunk whose tile is missing or damaged raises `DamagedError`.
    """
    return as_dask_array(KernelView.open(Store.at(store), kernel, ngram_range, normalize))


def string_kernel(
    X: Iterable[str],
    Y: Iterable[str] | None = None,
    *,
    kernel: str = "presence",
    ngram_range: Ngrams = DEFAULT_NGRAMS,
    normalize: bool = True,
    lowercase: bool = True,
) -> np.ndarray:
    """The (len(X), len(Y)) kernel in memory: float64 if normalised, and otherwise int64 counts.

    It needs no store and no cluster, and serves as ``SVC(kernel=string_kernel)``.
    """
    kernel, ngrams = choice("kernel", kernel, KERNELS), parse_ngrams(ngram_range)
    rows = [prepare(text, lowercase) for text in checked_texts(X)]
    columns = None
    if Y is not None and Y is not X:
        columns = [prepare(text, lowercase) for text in checked_texts(Y, "Y")]
    return dense_kernel(rows, columns, kernel, ngrams, bool(normalize))
