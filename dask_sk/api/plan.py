"""What a job would cost, before it runs."""

from dataclasses import replace

from dask_sk.evaluation.diagnostics import check_lengths
from dask_sk.jobs.forms.costs import Embedding
from dask_sk.jobs.forms.solving import NO_SOLVES
from dask_sk.jobs.planning.plan import estimate, plan_job
from dask_sk.jobs.planning.workload import typical_split, workload_of
from dask_sk.jobs.reading import job_result, read_documents
from dask_sk.jobs.runtime.session import Session
from dask_sk.learn.encoder import find_encoder, load_encoder
from dask_sk.learn.splits import MAX_CLASSES
from dask_sk.options.commands import PlanCommand
from dask_sk.options.paths import Inputs
from dask_sk.results import PlanResult


def plan(session: Session, options: PlanCommand, *inputs: Inputs) -> PlanResult:
    against = options.against
    kernel = replace(options.kernel, gram="tiles") if against else options.planned
    read = read_documents(session, options, inputs, "optional")
    other = read_documents(session, options, against, "optional", True).corpus if against else None
    check_lengths(kernel.span, read.corpus.lengths)
    learning, classes = options.learning, min(max(len(read.report.labels), 2), MAX_CLASSES)
    encoder = learning.embed and load_encoder(find_encoder(learning.embed, learning.embed_pooling))
    dimensions = encoder.dimensions if encoder else 0
    split, folds = typical_split(options.reading.task, classes), options.folds or 0
    work = NO_SOLVES if against else workload_of(split, learning, kernel, folds, bool(dimensions))
    made = plan_job(session, kernel, read.corpus, other, work, Embedding(dimensions, True))
    forms = {form.name: estimate(form) for form in made.candidates}
    return {
        **job_result(session, read.report),
        "characters": int(read.corpus.lengths.sum()),
        "partitions": len(made.layout.rows),
        "tile_size": made.layout.manifest.tile_size,
        "workers": session.resources.workers,
        "memory_limit": session.resources.memory,
        "gram": made.form.name,
        "reason": made.reason,
        **forms[made.form.name],
        "forms": forms,
    }
