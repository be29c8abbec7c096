"""Storing a corpus's kernel."""

from dataclasses import replace

from dask_sk.evaluation.diagnostics import check_lengths
from dask_sk.inference import show_ngrams
from dask_sk.jobs.forms.solving import NO_SOLVES
from dask_sk.jobs.planning.plan import plan_append, plan_job
from dask_sk.jobs.reading import job_result, read_documents
from dask_sk.jobs.runtime.session import Session
from dask_sk.messages import counted
from dask_sk.options.commands import KernelCommand
from dask_sk.options.paths import Inputs
from dask_sk.options.presets import with_kernel_of
from dask_sk.options.registry import FORMS
from dask_sk.results import KernelResult
from dask_sk.storage.manifest import find_manifest


def kernel(session: Session, options: KernelCommand, *inputs: Inputs) -> KernelResult:
    existing, wanted = find_manifest(session.store), replace(options.kernel, gram=options.gram)
    held = existing.kernels if existing and options.append else ()
    if stored := FORMS[options.gram].among(held):
        wanted = with_kernel_of(wanted, stored[0].features)
    if options.ngrams:
        wanted = replace(wanted, ngrams=options.ngrams, given=wanted.given | {"ngrams"})
    wanted = replace(wanted, kernels=options.kernels or wanted.kernels)
    options, ngrams, against = replace(options, kernel=wanted), wanted.span, options.against
    rows = read_documents(session, options, inputs, "optional")
    columns = read_documents(session, options, against, "optional", whole=True) if against else None
    other = columns.corpus if columns else None
    check_lengths(wanted.feature_maps[0], rows.corpus.lengths, *([other.lengths] if other else []))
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
        "kernels": list(dict.fromkeys(each.features.kernel for each in plan.form.stored)),
        "ngrams": show_ngrams(ngrams),
        **work,
    }
