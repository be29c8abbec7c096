"""Kernels: stored as tiles, opened from a store, or computed in memory."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from dask_sk.api import command
from dask_sk.errors import PlanError
from dask_sk.evaluation.cautions import check_lengths
from dask_sk.jobs.forms.dense import DenseForm
from dask_sk.jobs.forms.solving import NO_SOLVES
from dask_sk.jobs.planning.plan import plan_append, plan_job
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.stages.inspection import as_dask_array
from dask_sk.jobs.stages.reading import job_result, read_documents
from dask_sk.ngrams.text import checked_texts, prepare
from dask_sk.options import checks
from dask_sk.options.faces import KernelCommand
from dask_sk.options.groups import DEFAULT_NGRAMS, KernelOptions
from dask_sk.paths import Inputs, Place
from dask_sk.registry import FORMS, KERNELS
from dask_sk.results import KernelResult
from dask_sk.storage.manifest import find_manifest
from dask_sk.storage.store import Store
from dask_sk.storage.view import KernelView
from dask_sk.units import Ngrams, counted, show_ngrams


@command(KernelCommand)
def kernel(session: Session, options: KernelCommand, *inputs: Inputs) -> KernelResult:
    """Store a corpus's count tiles and its normalised kernel, as ``dask-sk kernel`` does.

    With ``append``, ``kernel`` and ``ngrams`` default to what the store holds.
    """
    existing, wanted = find_manifest(session.store), replace(options.kernel, gram=options.gram)
    held = existing.kernels if existing and options.append else ()
    if stored := FORMS[options.gram].among(held):
        wanted = replace(wanted, kernels=(stored[0].kernel,), ngrams=stored[0].ngrams)
    kernels, ngrams = options.kernels or wanted.kernels, options.ngrams or wanted.span
    wanted, against = replace(wanted, kernels=kernels, ngrams=ngrams), options.against
    rows = read_documents(session, options, inputs, "optional")
    columns = read_documents(session, options, against, "optional", whole=True) if against else None
    other = columns.corpus if columns else None
    check_lengths(ngrams, rows.corpus.lengths, *([other.lengths] if other else []))
    if options.append:
        adds = bool(options.kernels or options.ngrams or not stored)
        plan = plan_append(session, wanted, rows.corpus, other, adds)
    else:
        plan = plan_job(session, wanted, rows.corpus, other, NO_SOLVES)
    work = plan.prepare(rows.exported, columns.exported if columns else ())
    unlabelled = rows.labels.count(None)
    if 0 < unlabelled < len(rows.labels) and not columns:
        session.progress.say(
            f"The kernel includes {counted(unlabelled, 'document')} without a label. train and "
            "evaluate skip those, so they will need a store of their own."
        )
    size = plan.layout.rows[-1].span.stop
    return {
        **job_result(session, rows.report),
        "documents": size,
        "shape": [size, len(other) if other else size],
        "store": str(session.store),
        "kernels": list(dict.fromkeys(each.kernel for each in plan.form.stored)),
        "ngrams": show_ngrams(ngrams),
        **work,
    }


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
    kernel = checks.choice("kernel", kernel, KERNELS)
    ngrams = checks.optional(checks.ngrams)("ngram_range", ngram_range)
    return as_dask_array(KernelView.open(Store.at(store), kernel, ngrams, bool(normalize)))


def string_kernel(
    X: Iterable[str],
    Y: Iterable[str] | None = None,
    *,
    kernel: str = "presence",
    ngram_range: Ngrams = DEFAULT_NGRAMS,
    normalize: bool = True,
    lowercase: bool = True,
    fold: bool = False,
) -> np.ndarray:
    """The (len(X), len(Y)) kernel in memory: float64 if normalised, and otherwise int64 counts.

    It needs no store and no cluster, and serves as ``SVC(kernel=string_kernel)``.
    """
    kernel, ngrams = checks.choice("kernel", kernel, KERNELS), checks.ngrams("", ngram_range)
    given = {"X": X} if Y is None or Y is X else {"X": X, "Y": Y}
    sides = [[prepare(text, lowercase, fold) for text in checked_texts(given[k], k)] for k in given]
    with Session() as session:
        form = DenseForm(session, KernelOptions(kernels=(kernel,), ngrams=ngrams), sides)
        if refusal := form.refusal():
            raise PlanError(refusal)
        form.prepare()
        return form.matrix(kernel, ngrams, bool(normalize))
