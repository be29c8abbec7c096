"""What a job would cost, before it runs."""

from dataclasses import replace
from functools import partial

from dask_sk.evaluation.diagnostics import check_lengths
from dask_sk.inference import show_ngrams
from dask_sk.jobs.forms.costs import Embedding
from dask_sk.jobs.forms.solving import NO_SOLVES
from dask_sk.jobs.planning.plan import estimate, plan_job
from dask_sk.jobs.planning.workload import typical_split, workload_of
from dask_sk.jobs.reading import job_result, read_documents
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.training.fitting import as_fixed
from dask_sk.learn.encoder import find_encoder, load_encoder
from dask_sk.learn.splits import MAX_CLASSES
from dask_sk.options.commands import PlanCommand
from dask_sk.options.groups import PAPER, KernelOptions, LearningOptions
from dask_sk.options.paths import Inputs
from dask_sk.results import Planned, PlanResult


def plan(session: Session, options: PlanCommand, *inputs: Inputs) -> PlanResult:
    # A plan describes the workers, and starts none.
    read_in, against = partial(read_documents, session.here(), options), options.against
    read = read_in(inputs, "optional")
    other = read_in(against, "optional", whole=True).corpus if against else None
    options = options.for_corpus(lengths := read.corpus.lengths, read.weights)
    kernel = replace(options.kernel, gram="tiles") if against else options.planned
    check_lengths(kernel.feature_maps[0], lengths)
    learning, classes = options.learning, min(max(len(read.report.labels), 2), MAX_CLASSES)
    encoder = learning.embed and load_encoder(find_encoder(learning.embed, learning.embed_pooling))
    dimensions = encoder.dimensions if encoder else 0
    split, folds = typical_split(options.reading.task, classes, len(lengths)), options.folds or 0
    work = NO_SOLVES if against else workload_of(split, learning, kernel, folds, bool(dimensions))
    made = plan_job(session, kernel, read.corpus, other, work, Embedding(dimensions, True))
    forms = {form.name: estimate(form) for form in made.candidates}
    return {
        **job_result(session, read.report),
        **_settings(kernel, learning, options.reading.task),
        "characters": int((lengths - kernel.preparation.padding).clip(0).sum()),
        "partitions": len(made.layout.rows),
        "tile_size": made.layout.manifest.tile_size,
        "workers": session.resources.workers,
        "memory_limit": session.resources.memory,
        "gram": made.form.name,
        "reason": made.reason,
        **forms[made.form.name],
        "forms": forms,
    }


def _settings(kernel: KernelOptions, learning: LearningOptions, task: str) -> Planned:
    is_open = learning.auto
    return {
        "preset": kernel.preset or PAPER,
        "task": task,
        "kernel": ", ".join(kernel.kernels),
        "ngrams": "auto" if kernel.ngrams == "auto" else show_ngrams(kernel.ngrams),
        "weighting": "auto" if is_open and "weighting" not in kernel.given else kernel.weighting,
        "learner": learning.learner or ("auto" if is_open else learning.learners(task)[0]),
        "rule": learning.rule,
        "alpha": "auto" if is_open and "alpha" not in learning.given else learning.alpha,
        **as_fixed(kernel.feature_maps[0], learning.calibrate),
    }
