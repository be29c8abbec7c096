"""The plan that every job makes first: its partitions, its form and whether it fits."""

from collections.abc import Sequence
from dataclasses import dataclass

from dask_sk.errors import PlanError
from dask_sk.jobs.forms.base import KernelForm
from dask_sk.jobs.forms.costs import NO_EMBEDDING, Embedding, Sample
from dask_sk.jobs.forms.solving import NO_SOLVES, Workload
from dask_sk.jobs.forms.tiles import choose_tile_size
from dask_sk.jobs.planning.layout import Layout, ingest, lay_out, lay_out_append, lay_out_longer
from dask_sk.jobs.runtime.session import Session
from dask_sk.messages import show_bytes, show_seconds
from dask_sk.options.groups import KernelOptions
from dask_sk.options.registry import FORMS
from dask_sk.results import Estimate, Work
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.labels import Labels, write_labels


@dataclass(frozen=True)
class Plan:
    layout: Layout
    candidates: Sequence[KernelForm]
    form: KernelForm
    reason: str  # why "auto" chose it
    refusal: str | None

    def check(self) -> None:
        if self.refusal:
            raise PlanError(self.refusal)

    def prepare(self, rows: Labels = (), columns: Labels = ()) -> Work:
        """Store the corpora, with these labels, and compute what is missing of the kernels."""
        self.check()
        form, session, figures = self.form, self.form.session, estimate(self.form)
        if self.reason:
            session.progress.say(f"Using {form.title}: {self.reason}.")
        session.progress.say(
            f"Plan: {show_bytes(figures['disk_bytes'])} of disk, "
            f"{show_bytes(figures['memory_bytes'])} a worker, "
            f"about {show_seconds(figures['total_seconds'])}."
        )
        if not session.named_store and figures["total_seconds"] > 60:
            session.progress.say("With --store DIR, this job could continue after an interruption.")
        if not session.store.folder.is_local:
            session.store.folder.check_writable()
        session.check_workers_see(session.store.folder)
        ingest(session, self.layout, form.stored)
        work: Work = {"gram": form.name, **form.prepare()}
        for at, (side, labels) in enumerate({"rows": rows, "columns": columns}.items()):
            # A run without labels leaves the earlier ones.
            if form.keeps_labels and session.named_store and any(labels):
                write_labels(session.store, side, self.layout.sources[at][1], labels)
        return work


def estimate(form: KernelForm) -> Estimate:
    costs = form.costs
    return {
        "tiles": costs.tiles,
        "shards": costs.shards,
        "files": costs.files,
        "disk_bytes": costs.peak_disk,
        "store_bytes": costs.disk,
        "model_bytes": costs.model_bytes,
        "build_memory_bytes": form.build_memory,
        "memory_bytes": max(form.build_memory, costs.solve_memory),
        "build_seconds": round(costs.build_seconds, 1),
        "total_seconds": round(costs.build_seconds + costs.solve_seconds, 1),
        "refusal": form.refusal(),
    }


def plan_job(
    session: Session,
    options: KernelOptions,
    corpus: Corpus,
    against: Corpus | None = None,
    workload: Workload = NO_SOLVES,
    embedding: Embedding = NO_EMBEDDING,
    appends: bool = False,
) -> Plan:
    """Plan a job, and write nothing. If it ``appends``, the corpus may go past the store's."""
    with session.progress.stage("plan"):
        tile_size = options.tile_size or choose_tile_size(corpus.lengths, session.resources)
        if appends:
            layout = lay_out_longer(session, corpus)
        else:
            layout = lay_out(session.store, corpus, against, tile_size, options.preset)
        _say_if_tile_size_differs(session, options, layout)
        job = (session, options, layout.manifest, layout.rows, Sample(corpus), workload)
        kinds = FORMS.values() if options.gram == "auto" else [FORMS[options.gram]]
        forms = [kind(*job, embedding) for kind in kinds if not kind.incompatibility(options)]
        reason = "weighted n-grams need it" if len(forms) < len(kinds) else ""
        form, reason = _choose(forms, reason)
        return Plan(layout, forms, form, reason, form.refusal())


def _choose(forms: Sequence[KernelForm], reason: str) -> tuple[KernelForm, str]:
    """The first form that the store has or that the workers can hold, or else the last."""
    for form in forms[:-1]:
        if form.is_stored:
            return form, "the store already has them"
        size, held = form.costs.pass_bytes, form.costs.cache_bytes * form.session.resources.workers
        reason = f"the kernel takes {show_bytes(size)}, and the workers can hold {show_bytes(held)}"
        if size <= held:
            if not form.refusal():
                return form, reason
            reason = f"the {form.title} would not fit the store or a worker"
    return forms[-1], reason


def plan_append(
    session: Session, options: KernelOptions, corpus: Corpus, against: Corpus | None, adds: bool
) -> Plan:
    """Plan to grow the store's tiles or index. With ``adds``, the options' kernels are added."""
    layout = lay_out_append(session, corpus, against)
    _say_if_tile_size_differs(session, options, layout)
    job = (session, options, layout.manifest, layout.rows, Sample(corpus))
    form = FORMS[options.gram](*job, NO_SOLVES).after_append(adds)
    return Plan(layout, [form], form, "", form.refusal())


def _say_if_tile_size_differs(session: Session, options: KernelOptions, layout: Layout) -> None:
    if options.tile_size not in (None, layout.manifest.tile_size):
        session.progress.say(f"The store keeps its tile size of {layout.manifest.tile_size:,}.")
